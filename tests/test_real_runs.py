"""The main job with the reference model, as a user runs it."""

import json
import shutil
import subprocess
import sys

import pytest

from spine_tui.bundled import bundled_path
from tests.projects import TASK, Folder
from tests.tui.user import CHECK, using

pytestmark = pytest.mark.real_model
MAX_EVALUATED_TOKENS = 700


@pytest.fixture
def demo(tmp_path, monkeypatch):
    shutil.copytree(bundled_path("casebooks", "demo"), tmp_path / "shop")
    monkeypatch.chdir(tmp_path / "shop")
    return Folder(tmp_path / "shop")


def report_of(*arguments):
    command = [sys.executable, "-m", "spine_tui", *arguments, "--json", "--budget", "900"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=1000)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def passes(folder):
    return (
        subprocess.run([sys.executable, "-Bm", "unittest", "-q"], cwd=folder.root).returncode == 0
    )


def test_the_demo_is_fixed_in_process_within_its_token_budget(
    reference_gguf, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    report = report_of("demo")
    assert (report["status"], report["files_changed"]) == ("completed", ["cart.py"])
    assert 0 < report["tokens"]["prompt"] - report["tokens"]["cached"] <= MAX_EVALUATED_TOKENS
    assert passes(Folder(next(tmp_path.glob("spine-demo-*/shop"))))


async def test_the_app_fixes_it_through_a_real_ollama(
    reference_gguf, ollama_server, demo, monkeypatch
):
    monkeypatch.setattr("tests.tui.user.PATIENCE", 900)
    monkeypatch.setenv("OLLAMA_HOST", ollama_server.url)
    ollama_server.create("reference", reference_gguf)
    assert not passes(demo)
    async with using(model="ollama:reference", check=CHECK, budget=900) as user:
        await user.send(TASK)
        await user.answer("Run the project's checks?", "y")
        await user.answer("Approve the plan?", "y")
        await user.answer("Keep this change?", "y")
        await user.sees("✓ completed")
    assert passes(demo)
