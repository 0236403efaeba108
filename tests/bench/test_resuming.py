"""The command, with arms that need no model."""

from dataclasses import replace
from pathlib import Path

import pytest

from bench.real_bugs import __main__ as command
from bench.real_bugs import results, tasks
from bench.real_bugs.trial import Outcome
from tests.bench.conftest import CALC, FIXED


class Bench:
    def __init__(self, file):
        self.file, self.ran, self.stop_at = file, [], None

    def arm(self, name):
        def run(trial):
            if len(self.ran) == self.stop_at:
                raise KeyboardInterrupt
            self.ran.append((trial.task.package.name, name))
            if name == "good":
                (trial.folder / "calc.py").write_bytes(FIXED)
            return Outcome("done", claimed=True)

        return run

    def __call__(self, *options):
        command.main(["--results", str(self.file), *options])


@pytest.fixture
def bench(task, tmp_path, monkeypatch):
    bench = Bench(tmp_path / "results.jsonl")
    every = [replace(task, package=replace(CALC, name=name)) for name in "abc"]  # b is reported
    monkeypatch.setattr(tasks, "load", lambda: every)
    monkeypatch.setattr(command, "ARMS", {name: bench.arm(name) for name in ("good", "idle")})
    monkeypatch.setattr(command, "_prepare", lambda *_: Path())
    return bench


def test_a_stopped_run_is_a_fair_comparison_and_goes_on_from_there(bench, capsys):
    bench.stop_at = 3
    with pytest.raises(KeyboardInterrupt):
        bench()
    with bench.file.open("a") as file:
        file.write('{"task": "c-1.0.1", "mo')
    bench("--summary")
    shown = capsys.readouterr().out
    assert "| with-test | good | 1 | 1 | 1 | 1 | 0 | 0 | 0 |" in shown
    assert "| with-test | idle | 1 | 0 | 0 | 0 | 0 | 0 | 1 |" in shown

    bench.stop_at = None
    bench()
    assert bench.ran == [("a", "good"), ("a", "idle"), ("c", "good"), ("c", "idle")]
    assert len(results.read(bench.file)) == 4
    assert "| with-test | good | 2 | 2 | 2 |" in capsys.readouterr().out


@pytest.mark.parametrize("other", ["--seconds=5", "--mode=report-alone", "--model=other.gguf"])
def test_other_conditions_make_another_trial(bench, other):
    for options in ([], [], [other]):
        bench("--tasks", "a-1.0.1", "--arms", "idle", *options)
    assert len(bench.ran) == 2


@pytest.mark.parametrize("options", ["--quick --half reported", "--tasks b-1.0.1", "--seconds 0"])
def test_a_mistaken_option_runs_nothing(bench, options):
    with pytest.raises(SystemExit, match="2"):
        bench(*options.split())
    assert not bench.ran
