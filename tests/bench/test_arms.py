import signal
import sys

from bench.attempts import strategy_of
from bench.real_bugs.arms import child

SAVES_WHEN_STOPPED = """
import time
try:
    print("ready", flush=True)
    time.sleep(60)
except KeyboardInterrupt:
    print("saved")
"""


def test_an_arm_can_be_interrupted_when_the_benchmark_runs_in_the_background(tmp_path):
    before, out = signal.signal(signal.SIGINT, signal.SIG_IGN), tmp_path / "log.out"
    try:
        command = [sys.executable, "-c", SAVES_WHEN_STOPPED]
        with child.started(command, tmp_path, {}, tmp_path / "log") as process:
            while not (child.ended(process, 0.05) or out.read_text()):
                pass
    finally:
        signal.signal(signal.SIGINT, before)
    assert out.read_text() == "ready\nsaved\n"


def test_a_held_patch_is_credited_to_the_strategy_that_wrote_it():
    events = [
        {"event": "attempt_started", "strategy": "direct patch"},
        {"event": "candidate_judged", "verdict": "failed", "diff": "a"},
        {"event": "attempt_started", "strategy": "edit sampling"},
        {"event": "candidate_judged", "verdict": "failed", "diff": "b"},
        {"event": "attempt_started", "strategy": "resampling"},
        {"event": "candidate_judged", "verdict": "passed", "diff": "b"},
    ]
    assert strategy_of(events) == "edit sampling"
    assert strategy_of(events[:-1]) == ""
