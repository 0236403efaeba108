"""Rules and instructions, as the model and the user meet them."""

import json

import pytest

from tests.capable import call, edit, results, write
from tests.cli.driver import configure, patch, run, spine
from tests.projects import CART, FIXED_CART, PYTHON, TASK

PRIVATE = 'def payroll():\n    return "zebra wages"\n'


def test_no_tool_shows_or_changes_a_denied_file(shop, capable):
    shop.write({"private/pay.py": PRIVATE})
    before = shop.read("README.md")
    assert "private/pay.py" in spine("recall", "payroll").out
    configure(
        "window: 32768\nposture: autonomous\n"
        "permissions: {allow: '*', deny: ['Read(private/**)', 'Edit(*.md)']}"
    )
    capable.works(
        call("read_file", file_path="private/pay.py") + call("grep", pattern="ze.ra"),
        call("glob", pattern="**/pay*") + call("recall", query="payroll"),
        call("bash", command="grep -r return .") + edit("private/pay.py", "wages", "fees"),
        write("NEW.md", "a") + call("bash", command=f"{PYTHON} -c \"open('README.md', 'w')\""),
        edit("cart.py", "amount + amount", "amount - amount"),
        "Done.",
    )
    result = run(task=f"{TASK} See @private/pay.py and @payroll.")
    assert (result.outcome, shop.read("cart.py")) == ((0, "completed"), FIXED_CART)
    assert "zebra" not in json.dumps(capable.requests) + result.out
    told = results(capable.asked("code with tools")[-1])
    assert ["deny rule" in text for text in told[:8]] == [True, False, False, False] + [True] * 4
    assert told[2].startswith("Nothing matches")
    assert "deny rule" in patch("README.md", "sels", "sells").err
    assert (shop.read("README.md"), shop.read("private/pay.py")) == (before, PRIVATE)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("AGENTS.md", "utf-16"),
        ("AGENTS.md", "utf-16-le"),
        ("AGENTS.md", "cp1252"),
        (".ignore", "utf-16"),
    ],
)
def test_instructions_in_another_encoding_are_refused(shop, capable, name, encoding):
    shop.write({name: "Never touch the café.\n".encode(encoding)})
    result = spine("ask", "What does discount do?")
    assert (result.code, f"{name} is not UTF-8 text" in result.err + result.out) == (1, True)
    assert (capable.requests, shop.read("cart.py")) == ([], CART)
