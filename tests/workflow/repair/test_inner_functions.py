"""A function inside a long one is rewritten by itself."""

import pytest

from spine_tui.context.excerpt import Excerpt
from spine_tui.events.artifacts import Target
from tests.cli.driver import run
from tests.projects import unittests

INNER = "    def halve(amount):\n        amount = float(amount)\n        return amount / 3\n"
FILLER = "".join(f"    step_{n} = {n}\n" for n in range(60))
OUTER = f"def tools():\n{FILLER}\n{INNER}\n    return halve\n"


@pytest.mark.parametrize(
    ("line", "heading"),
    [
        ("  function abort () {", "  function abort"),
        ("\tasync def stop(self):", "\tasync def stop"),
        ("  self.stop = function (a) {", "  self.stop = function"),
        ("  defaults = {", ""),
        ("  if (functional) {", ""),
    ],
)
def test_only_a_function_has_a_heading(line, heading):
    lines = Target(path="a.js", start_line=2, end_line=4)
    assert Excerpt(lines, line, "code").inner_heading == heading


def test_the_reply_is_begun_with_the_inner_function(shop, model):
    shop.write({"cart.py": OUTER, "test_cart.py": unittests(half="tools()(4) == 2")})
    model.say(INNER.replace("/ 3", "/ 2"))
    result = run("--kind", "repair")
    assert model.requests[-1]["messages"][-1]["content"] == "```python\n    def halve"
    assert result.outcome == (0, "completed")
    assert shop.read("cart.py") == OUTER.replace("/ 3", "/ 2")
