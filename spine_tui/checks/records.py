"""Reads what our hooks wrote down inside the project's Python, Node and Ruby processes."""

import contextlib
import json
import os
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from spine_tui.checks.coverage import MAX_LINES
from spine_tui.checks.explain import CUT_SHORT, HANG, Output
from spine_tui.checks.project_files import read_end
from spine_tui.checks.results import Failure, Frame, LineRuns
from spine_tui.checks.runner import Report
from spine_tui.languages.language import is_test_path

STACK_HEADING = "Stack (most recent call first):"
_TIMED_OUT = re.compile(r"Timeout of \d+ms exceeded|test timed out after")


def has_begun(output: Output) -> bool:
    return '\n{"event": "began"' in output.records


def is_in_a_test(records: Path) -> bool:
    text = read_end(records, 20_000)
    return text.rfind('"watching"') > text.rfind('"resting"')


def last_exception(text: str) -> str:
    """The exception that ends the last traceback in the text, or nothing."""
    if marked := re.findall(r"^E {3,}(.*)", text, re.MULTILINE):
        return last_exception("\n".join(marked)) or "\n".join(marked)
    places = list(re.finditer(r'^ *File ".*", line \d+.*\n(?:[ \t].*\n)*', text, re.MULTILINE))
    return text[places[-1].end() :].strip() if places else ""


def last_stack(records: str, output: Output) -> tuple[Frame, ...]:
    """Where the project's code was at the latest alarm."""
    for dump in reversed(records.split(STACK_HEADING)[1:]):
        text = dump.partition('\n{"event"')[0]
        # faulthandler writes only ASCII, and escapes the rest of a path.
        text = re.sub(r"\\(x\w\w|u\w{4}|U\w{8})", lambda code: chr(int(code[1][1:], 16)), text)
        if frames := output.frames_in(text):
            return frames
    return ()


def line_runs(output: Output) -> tuple[LineRuns, ...]:
    root = output.named_root
    failed, passed, last = (Counter[tuple[str, int]]() for _ in range(3))
    counters = {"failing": failed, "passing": passed, "last": last}
    pattern = r'^(\{"event": "(failing|passing|last) lines".*\})$'
    for text, kind in re.findall(pattern, output.records, re.MULTILINE):
        with contextlib.suppress(ValueError, TypeError):
            for path, line, *count in json.loads(text)["lines"]:
                counters[kind][path, int(line or 0)] += sum(count) if count else 1
    names = {
        path: os.path.relpath(os.path.realpath(root / output.folder / path), root)
        for path, _ in failed
    }
    ours = [at for at in sorted(failed) if not is_test_path(names[at[0]])][:MAX_LINES]
    return tuple(LineRuns(names[at[0]], at[1], failed[at], passed[at], last[at]) for at in ours)


class Reader:
    def __init__(self, records: str, output: Output) -> None:
        self._output = output
        self._failures: dict[str, Failure] = {}
        self._passed: dict[str, None] = {}
        self._hangs: dict[str, tuple[Frame, ...]] = {}
        self._declared: dict[str, list[tuple[str, int]]] = {}
        self._running: dict[str, Any] | None = None
        self._unfinished = 0
        self._stack: list[str] = []
        for line in records.split("\n"):
            if not line.startswith('{"event"'):
                self._stack.append(line)
                continue
            with contextlib.suppress(json.JSONDecodeError):  # a kill or a full disk can cut one
                self._read(json.loads(line))

    def _read(self, record: dict[str, Any]) -> None:
        test_id = record["id"]
        match record["event"]:
            case "began":
                self._unfinished += 1
            case "loaded" | "ended":
                self._unfinished -= record.get("whole", True)
            case "watching":
                self._running = record
            case "resting":
                self._running = None
            case "started":  # again, when a plugin retries a flaky test
                self._failures.pop(test_id, None)
                self._declared[test_id] = record.get("declared", [])
            case "passed":
                self._passed[test_id] = None
            case "skipped":
                self._passed.pop(test_id, None)
            case "hung":
                self._hangs.setdefault(test_id, self._stack_frames())
                self._failures.setdefault(test_id, self._hang(self._running or record))
            case "failed":
                self._add_failure(record)
        self._stack = []

    def report(self) -> Report:
        running, timed_out = self._running, self._output.timed_out
        if running and running["id"] not in self._failures:
            if timed_out and not running.get("late"):
                self._hangs[running["id"]] = self._stack_frames()
                self._failures[running["id"]] = self._hang(running)
            elif running["id"] and not timed_out:
                crash = self._output.text.partition("Fatal Python error: ")[2]
                crash = crash.partition("Extension mod")[0]
                self._failures[running["id"]] = self._output.failure(
                    running["id"],
                    f"{CUT_SHORT}\n" + crash.partition("\n")[0],
                    self._output.frames_in(crash),
                    is_test=running["is_test"],
                )
        # With no better place to point at, as when a coroutine waits for ever, point at the test.
        failures = [
            replace(each, frames=each.frames or self._output.frames(self._declared.get(key, [])))
            for key, each in self._failures.items()
        ]
        return Report(failures, list(self._passed), finished=not self._unfinished)

    def _stack_frames(self) -> tuple[Frame, ...]:
        return last_stack("\n".join(self._stack), self._output)

    def _hang(self, record: dict[str, Any]) -> Failure:
        return self._output.failure(
            record["id"],
            HANG,
            self._hangs.get(record["id"]) or self._output.frames(record.get("frames", ())),
            inputs=record.get("inputs", ""),
            timed_out=True,
            is_test=record.get("is_test", True),
        )

    def _add_failure(self, record: dict[str, Any]) -> None:
        test_id, error = record["id"], record["error"]
        if "watch.Timeout" in error:
            self._hangs.setdefault(test_id, self._output.frames_in(error))
            self._failures[test_id] = self._hang(record)
            return
        if "stack" in record or record.get("cut_short"):
            failure = self._output.failure(
                test_id,
                error or CUT_SHORT,
                self._output.frames_in(record.get("stack", "")),
                timed_out=bool(_TIMED_OUT.search(error)),
                is_test=record["is_test"],
            )
            self._failures.setdefault(failure.test_id, failure)
            return
        frames = self._output.frames(record["frames"])
        if not frames:  # unittest gives an import's traceback as text, and so does doctest
            frames = self._output.frames_in(error)
            error = re.sub(r"\nat \S+:\w+$", "", error.strip())
            if error.startswith("ImportError: Failed to import test module"):
                error = last_exception(error)
        failure = self._output.failure(
            test_id, error, frames, inputs=record["inputs"], is_test=record["is_test"]
        )
        self._failures.setdefault(test_id, failure)
