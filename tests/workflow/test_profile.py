"""Which models plan and use tools, and which get one small job at a time."""

import pytest

from spine_tui.llm.profile import PROFILES, profile_of
from spine_tui.llm.provider import Abilities
from tests.capable import call, edit
from tests.cli.driver import configure, run, spine


class Named:
    def __init__(self, name, *, in_process=False, tools=True):
        self.name = name
        self.abilities = Abilities(True, True, in_process, tools, exact_token_counts=in_process)


@pytest.mark.parametrize(
    ("provider", "expected"),
    [
        (Named("ollama:granite3.3:2b"), False),
        (Named("/models/SmolLM3-Q4_K_M.gguf", in_process=True), False),
        (Named("openai:MiniCPM5-2B"), True),
        (Named("ollama:unheard-of:0.5b", tools=False), True),
        (Named("unheard-of-1B.gguf", in_process=True), True),
        (Named("unheard-of-70B.gguf", in_process=True, tools=False), False),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_the_catalog_and_the_template_decide_and_size_does_not(provider, expected):
    assert profile_of(provider) is PROFILES["capable" if expected else "small"]


def notices(result):
    return [event["text"] for event in result.all("notice") if "small job" in event["text"]]


def test_a_model_that_never_calls_a_tool_is_demoted_and_still_answers(shop, capable):
    capable.works("<tool_call>garbled")
    capable.on("You explain", "It adds a share.")
    result = spine("ask", "--json", "How does discount work?")
    assert (result.all("answered")[0]["text"], len(notices(result))) == ("It adds a share.", 1)


def test_the_users_profile_is_never_overruled(shop, capable):
    configure("profile: capable")
    capable.works("<tool_call>garbled")
    result = spine("ask", "--json", "How does discount work?")
    assert (notices(result), capable.asked("You explain")) == ([], [])


def test_a_model_that_uses_tools_and_fails_stays_capable(shop, capable):
    capable.works(call("read_file", file_path="cart.py"), edit("cart.py", "/ 100", "/ 10"), "Done.")
    result = run()
    assert (result.outcome[0], notices(result)) == (3, [])
