import pytest

from spine_tui.llm.native.drafting import draft
from spine_tui.llm.registry import open_provider
from tests.llm.driving import ask, ignore

CODE = "def mean(values):\n    total = sum(values)\n    return total / len(values)\n"


@pytest.mark.parametrize(
    ("tokens", "guesses"),
    [
        ([7], []),
        ([1, 2, 3, 4, 9, 2, 3], []),
        ([1, 2, 3, 4, 5, 6, 7, 1, 2, 3], [4, 5, 6]),
        ([0, 1, 2, 3, 4, 5, 6, 9, 1, 2, 3, 8, 8, 8, 0, 1, 2, 3], [4, 5, 6]),
        ([5, 5, 5, 5], [5]),
        ([*range(60), *range(30)], [*range(30, 45)]),
    ],
)
def test_a_draft_goes_on_from_the_longest_match(tokens, guesses):
    assert draft(tokens) == guesses


@pytest.mark.real_model
async def test_a_drafted_reply_is_the_one_written_token_by_token(tiny_gguf):
    model = open_provider(str(tiny_gguf))
    question, begun = f"Repeat this exactly:\n```python\n{CODE}```", "```python\ndef mean("
    try:
        whole = await model.generate(ask(question, 20, prefill=begun), ignore)
        again = await model.generate(ask(question, 1, prefill=begun + whole.text), ignore)
        assert again.usage.cached == again.usage.prompt - 1  # the cache holds what was kept
        text = ""
        while len(text) < len(whole.text):
            text += (await model.generate(ask(question, 1, prefill=begun + text), ignore)).text
    finally:
        await model.close()
    assert text == whole.text and "total = sum(values)" in text
