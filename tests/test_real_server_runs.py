"""The reference model at work behind a real llama-server and a real Ollama."""

import json
import re
import shutil
import time
from itertools import pairwise

import pytest

from spine_tui.bundled import bundled_path
from spine_tui.llm.provider import DEFAULT_WINDOW, Usage
from tests.cli.driver import spine
from tests.projects import TASK, Folder
from tests.real_models import SERVERS, running
from tests.test_real_runs import passes
from tests.tui.user import CHECK, using

pytestmark = pytest.mark.real_server

# The form of Granite's own template, which also has no word on calls beside a system message.
GRANITE = """\
<|start_of_role|>system<|end_of_role|>
{{- if .System }}{{ .System }}{{ else }}You are Granite, developed by IBM.
{{- if .Tools }} You have the tools below. When you need one, respond only with <|tool_call|> \
followed by a JSON list of the tools used.{{ end }}{{ end }}<|end_of_text|>
{{ if .Tools }}<|start_of_role|>available_tools<|end_of_role|>{{ .Tools }}<|end_of_text|>
{{ end }}
{{- range .Messages }}{{ if ne .Role "system" -}}
<|start_of_role|>{{ .Role }}<|end_of_role|>{{ .Content }}
{{- if .ToolCalls }}<|tool_call|>[{{ range $n, $call := .ToolCalls }}{{ if $n }}, {{ end -}}
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}{{ end }}]{{ end -}}
<|end_of_text|>
{{ end }}{{ end }}<|start_of_role|>assistant<|end_of_role|>"""
OLLAMAS_READING = re.compile(r"loading cache slot.* prompt=(\d+) used=(\d+)")


@pytest.fixture(scope="module", params=SERVERS)
def server(request, reference_gguf, tmp_path_factory):
    home, name = tmp_path_factory.mktemp("server"), "granite3.3:2b"
    with running(request.param, home, reference_gguf, DEFAULT_WINDOW, name, GRANITE) as server:
        yield server


@pytest.fixture
def demo(server, tmp_path, monkeypatch):
    shutil.copytree(bundled_path("casebooks", "demo"), tmp_path / "shop")
    monkeypatch.chdir(tmp_path / "shop")
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    return Folder(tmp_path / "shop")


@pytest.fixture
def usages(server, tmp_path, monkeypatch):
    """Gives each request's tokens so far, and prints them for docs/benchmarks.md."""
    monkeypatch.setenv("SPINE_DEBUG_LLM", str(log := tmp_path / "llm.jsonl"))
    started, earlier = time.monotonic(), server.log.stat().st_size

    def so_far():
        lines = map(json.loads, log.read_text().splitlines())
        used = [Usage(**line["reply"]["usage"]) for line in lines if line["llm"] == "reply"]
        if server.spec.startswith("ollama:"):
            read = OLLAMAS_READING.findall(
                server.log.read_bytes()[earlier:].decode(errors="replace")
            )
            pairs = zip(read, used, strict=True)
            return [Usage(int(prompt), int(cached), own.output) for (prompt, cached), own in pairs]
        return used

    yield so_far
    print(f"\n{time.monotonic() - started:.0f} s, {len(so_far())} requests:", *so_far())


def test_a_question_is_answered_by_reading_a_file_and_nothing_is_read_twice(server, demo, usages):
    filler = "Staff may park behind the building.\n" * 25  # so that the answer is not in the prompt
    demo.write({"opening.txt": f"{filler}The shop opens at 07:43.\n{filler}"})
    question = "Read the file opening.txt. At what time does the shop open?"
    result = spine("ask", question, "--json", "--budget", "900", "--model", server.spec)
    assert result.all("tools_called")[0]["calls"][0]["name"] == "read_file"
    assert "7:43" in result.all("tool_answered")[0]["output"]
    assert "7:43" in result.all("answered")[0]["text"]
    rounds = usages()
    assert len(rounds) > 1
    for before, after in pairwise(rounds):
        assert after.cached >= 0.95 * before.prompt


async def test_the_app_repairs_the_demo(server, demo, usages, monkeypatch):
    monkeypatch.setattr("tests.tui.user.PATIENCE", 900)
    assert not passes(demo)
    async with using(model=server.spec, check=CHECK, budget=900) as user:
        await user.send(TASK)
        await user.answer("Run the project's checks?", "y")
        await user.answer("Approve the plan?", "y")
        await user.answer("Keep this change?", "y")
        await user.sees("✓ completed")
    assert passes(demo)
    assert usages()
