"""How many candidates for one prompt a llama-server is asked for at once."""

import pytest

from spine_tui.llm.provider import Message, Request, candidates_at_once
from tests.llm.driving import ignore
from tests.llm.serving import HELLO, page, serving, stream

CPU, GPU = (30.0, 11.0), (2500.0, 90.0)


def llama_server(stand_in, speeds, read=400, **options):
    timings = {"prompt_n": read, "predicted_n": 20}
    timings |= zip(("prompt_per_second", "predicted_per_second"), speeds, strict=True)
    stand_in.routes |= {
        "/v1/models": page({"data": [{"id": "m", "owned_by": "llamacpp"}]}),
        "/props": page({"total_slots": 4}),
        "/apply-template": page({"prompt": "Hello"}),
        "/tokenize": page({"tokens": [0]}),
    }
    return serving(stand_in, "openai", stream(HELLO | {"timings": timings}), **options)


async def width_after_a_reply(model):
    await model.generate(Request((Message("user", "Hello"),), 9), ignore)
    return candidates_at_once(model)


@pytest.mark.parametrize(
    ("speeds", "read", "width"), [(CPU, 400, 1), (GPU, 400, 4), (GPU, 1, 1), ((None, None), 0, 1)]
)
async def test_only_a_fast_reader_gets_several(stand_in, speeds, read, width):
    model = llama_server(stand_in, speeds, read)
    assert await width_after_a_reply(model) == width
    assert model.concurrency == 4  # other prompts have to be read anyway


async def test_the_users_own_setting_stands(stand_in):
    model = llama_server(stand_in, CPU, concurrency=2)
    assert await width_after_a_reply(model) == 2
