"""The main job with the reference model, as a user runs it."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from spine_tui.llm.call_formats import written_calls
from spine_tui.llm.profile import PROFILES
from spine_tui.llm.provider import Message, Request
from spine_tui.llm.registry import open_provider
from spine_tui.tools import specs
from spine_tui.tools.read_tools import ls, read_file
from spine_tui.workflow.agent.editing import ROLE
from tests.cli.driver import spine
from tests.llm.driving import ignore
from tests.projects import FIXED_CART, TEST_CART, Folder

pytestmark = pytest.mark.real_model
MAX_EVALUATED_TOKENS = 700
SMALL_TOOLS = (
    *(tool.spec for tool in specs.TOOLS.values() if tool.category == "core"),
    specs.more_tools(["search", "edit", "files", "shell", "notes"]),
    specs.FINISH,
)


def report_of(*arguments):
    command = [sys.executable, "-m", "spine_tui", *arguments, "--json", "--budget", "900"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=1000)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def passes(folder):
    return (
        subprocess.run([sys.executable, "-Bm", "unittest", "-q"], cwd=folder.root).returncode == 0
    )


@pytest.mark.cold
def test_the_demo_is_fixed_in_process_within_its_token_budget(
    reference_gguf, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    report = report_of("demo")
    assert (report["status"], report["files_changed"]) == ("completed", ["cart.py"])
    assert 0 < report["tokens"]["prompt"] - report["tokens"]["cached"] <= MAX_EVALUATED_TOKENS
    assert passes(Folder(next(tmp_path.glob("spine-demo-*/shop"))))


def test_a_reported_bug_that_needs_new_lines_is_fixed_by_a_sampled_edit(
    reference_gguf, tmp_path, monkeypatch
):
    small = replace(PROFILES["small"], for_a_report=("edit sampling", "more edits"))
    monkeypatch.setitem(PROFILES, "small", small)
    test = "import unittest\nfrom stats import mean\n\n\nclass T(unittest.TestCase):\n"
    test += "    def test_none(self):\n        self.assertEqual(mean([]), 0)\n\n"
    test += "    def test_some(self):\n        self.assertEqual(mean([1, 4]), 2.5)\n"
    code = "def mean(values):\n    # Keep the fraction.\n    return sum(values) / len(values)\n"
    folder = Folder(tmp_path / "stats", {"stats.py": code, "test_stats.py": test})
    monkeypatch.chdir(folder.root)
    report = "mean([]) raises ZeroDivisionError when a day has no sales, where I expected to get 0."
    options = ("--kind", "repair", "--posture", "autonomous", "--json", "--budget", "900")
    result = spine("run", report, *options, "--model", str(reference_gguf))
    assert result.report["status"] == "completed" and passes(folder)
    assert {each["strategy"] for each in result.all("attempt_started")} == {"edit sampling"}
    assert "# Keep the fraction." in folder.read("stats.py")
    assert "At the start: values = []" in str(result.all("model_replied"))


def apply_test_for(report, reference_gguf):
    options = ("--kind", "repair", "--type", "reviewed_task", "--posture", "autonomous", "--json")
    result = spine("run", report, *options, "--budget", "900", "--model", str(reference_gguf))
    [test] = result.all("test_written")
    subprocess.run(["git", "apply", "-"], input=test["diff"], text=True, check=True)
    return test


def test_a_reports_example_becomes_a_test_in_the_projects_own_file(reference_gguf, shop):
    shop.write({"test_cart.py": TEST_CART.replace("(200, 10), 180", "(0, 10), 0")})
    report = "`discount(80, 25)` returns 100.0, and it should return 60."
    test = apply_test_for(report, reference_gguf)
    assert (test["path"], passes(shop)) == ("test_cart.py", False)
    shop.write({"cart.py": FIXED_CART})
    assert passes(shop)


def test_a_missing_error_becomes_a_test_that_its_fix_passes(reference_gguf, shop):
    shop.write({"cart.py": FIXED_CART})
    report = "`discount(80, 150)` returns -40.0. It should raise ValueError."
    apply_test_for(report, reference_gguf)
    assert not passes(shop)
    guard = "\n    if percent > 100:\n        raise ValueError\n    return amount"
    shop.write({"cart.py": FIXED_CART.replace("\n    return amount", guard, 1)})
    assert passes(shop)


def test_it_deletes_a_file_through_its_own_tool_call(reference_gguf, shop):
    shop.write({"old.py": "x = 1\n"})
    model = ("--json", "--budget", "900", "--model", str(reference_gguf))
    result = spine("run", "Delete old.py", "--posture", "autonomous", *model)
    assert result.all("tools_called")[0]["calls"][0]["name"] == "delete_file"
    assert (result.report["files_changed"], (shop / "old.py").exists()) == (["old.py"], False)


@pytest.mark.cold
def test_a_second_question_reads_no_token_twice(reference_gguf, shop):
    shop.write({"opening.txt": "The shop opens at 07:43, and closes at 18:12.\n"})
    model = ("--json", "--budget", "900", "--model", str(reference_gguf))
    first = spine("ask", "According to opening.txt, when does the shop open?", *model)
    second = spine("ask", "--follow", "When does it close?", *model)
    assert "7:43" in first.all("answered")[0]["text"]
    before, after = (run.all("model_replied")[-1]["usage"] for run in (first, second))
    assert after["cached"] >= before["prompt"] + before["output"] - 1


async def test_the_small_profiles_tools_are_short_and_constrain_a_real_model(tiny_gguf):
    model = open_provider(str(tiny_gguf))
    system, tools = Message("system", ROLE), (read_file.spec, ls.spec)
    try:
        everything = Request((system, Message("user", "")), 1, tools=SMALL_TOOLS)
        assert await model.count_tokens(everything) < 600
        request = Request((system, Message("user", "Read a.py")), 80, tools=tools, must_call=True)
        assert written_calls((await model.generate(request, ignore)).text, ["read_file", "ls"])
    finally:
        await model.close()
