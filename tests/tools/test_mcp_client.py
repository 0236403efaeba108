"""Tools from real MCP servers, ruled on like any other effect."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.capable import call, edit, results
from tests.cli.driver import configure, run, spine, wait_until
from tests.real_models import free_port

ABACUS = Path(__file__).with_name("abacus.py")
MEND = edit("cart.py", "amount + amount", "amount - amount")


@pytest.fixture(params=["stdio", "http"])
def address(request):
    if request.param == "stdio":
        yield f"command: '{sys.executable}', args: ['{ABACUS}']"
        return
    port = free_port()

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([sys.executable, ABACUS, str(port)]) as server:
        try:
            wait_until(is_up)
            yield f"url: 'http://127.0.0.1:{port}/mcp'"
        finally:
            server.kill()


def test_a_declared_read_runs_and_an_undeclared_tool_asks(shop, capable, address):
    declared = "tools: {add: {effects: [read]}}"
    configure(f"window: 32768\nmcp_servers:\n  abacus: {{{address}, {declared}}}")
    capable.works(call("abacus__add", a="2", b=3) + call("abacus__wipe"), MEND, "Done.")
    result = run()
    added, wiped, _ = results(capable.requests[-1])
    assert (result.outcome, added) == ((0, "completed"), "5")
    assert "not declared" in wiped
    ours = [r for r in result.all("receipt_written") if r["subject"].startswith("mcp abacus")]
    assert [(r["effect"], r["disposition"]) for r in ours] == [
        ("read", "allow"),
        ("execute", "escalate"),
    ]
    assert spine("policy", "replay", ours[0]["hash"]).code == 0


def test_a_server_that_does_not_start_is_named_and_the_work_goes_on(shop, capable):
    configure("mcp_servers:\n  gone: {command: no-such-program}")
    capable.works(MEND, "Done.")
    result = run()
    assert result.outcome == (0, "completed")
    assert "without the MCP server gone" in result.all("notice")[0]["text"]
