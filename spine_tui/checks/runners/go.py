"""Reads the output of `go test`, which we ask to be verbose."""

import re
from collections import defaultdict

from spine_tui.checks.explain import CUT_SHORT, HANG, Explainer
from spine_tui.checks.project_files import read_start
from spine_tui.checks.results import Failure
from spine_tui.checks.runners.report import Report

_PACKAGE_END = re.compile(r"^(ok  |FAIL|\?   )\t(\S+)(.*)$", re.MULTILINE)
_EVENT = re.compile(r"(?:=== (RUN|CONT|NAME|PAUSE) +| *--- (PASS|FAIL|SKIP): )(\S*)(?: \(.*\))?$")
_CRASH = re.compile(r"^(?:panic: |fatal error: |runtime: goroutine stack exceeds)", re.MULTILINE)


def parse_go(output: str, explainer: Explainer, *, timed_out: bool) -> Report | None:
    *parts, unfinished = _PACKAGE_END.split(output)
    if not parts and "=== RUN " not in output:
        return None
    module = re.search(r"^module +(\S+)", read_start(explainer.root / "go.mod"), re.MULTILINE)
    report = Report()
    for index in range(0, len(parts), 4):
        text, verdict, package, note = parts[index : index + 4]
        if "[build failed]" in note or "[setup failed]" in note:
            report.failures.append(_build_failure(package, output, explainer))
            continue
        folder = package.removeprefix(module[1] if module else "").lstrip("/")
        _Package(package, folder, explainer).read(text, report, verdict == "FAIL", timed_out=False)
    if "=== RUN " in unfinished:
        _Package("", "", explainer).read(unfinished, report, True, timed_out=timed_out)
    return report


def _build_failure(package: str, output: str, explainer: Explainer) -> Failure:
    """The errors are under the package's own name, or under that of one which it imports."""
    own = re.search(rf"^# {re.escape(package)}\b.*\n", output, re.MULTILINE)
    errors = re.search(r"^\S+\.go:\d+.*(\n\t.*)*", output[own.end() if own else 0 :], re.MULTILINE)
    text = errors[0] if errors else output
    return explainer.failure(package, text, explainer.frames_in(text)[:1], is_test=False)


class _Package:
    def __init__(self, name: str, folder: str, explainer: Explainer) -> None:
        self._name = name
        self._folder = folder
        self._explainer = explainer
        self._states: dict[str, str] = {}
        self._logs: defaultdict[str, list[str]] = defaultdict(list)

    def read(self, text: str, report: Report, failed: bool, *, timed_out: bool) -> None:
        crash = _CRASH.search(text)
        last = self._read_events(text[: crash.start()] if crash else text)
        trace = text[crash.start() :] if crash else ""
        timed_out = timed_out or trace.startswith("panic: test timed out")
        # A parent fails with its subtests, and adds nothing to them.
        bad = [
            name for name, state in self._states.items() if state not in ("PASS", "SKIP", "PAUSE")
        ]
        parents = {name.rpartition("/")[0] for name in bad}
        failures = []
        for name in (name for name in bad if name not in parents):
            panicked = trace and not timed_out and name.partition("/")[0] == last
            if self._states[name] != "FAIL" or (panicked and not self._logs[name]):
                failures.append(self._crash(name, trace, timed_out))
            else:
                failures.append(self._failure(name))
        if failed and not failures:
            failures = [self._crash("", trace or text, timed_out)]
        report.failures += failures
        report.passed_ids += [
            self._id(name) for name, state in self._states.items() if state == "PASS"
        ]
        if trace or any(self._states[name] != "FAIL" for name in bad):
            report.finished = False

    def _read_events(self, text: str) -> str:
        """Note each test's state and log, and return the last top-level test that was named."""
        current = ""
        for line in text.splitlines():
            if event := _EVENT.search(line[-1_000:]):
                current = event[3]
                if event[1] != "NAME":
                    self._states[current] = event[1] or event[2]
            elif line not in ("FAIL", "PASS") and not line.startswith("exit status "):
                self._logs[current].append(line)
        return current.partition("/")[0]

    def _id(self, name: str) -> str:
        return "::".join(filter(None, [self._name, name]))

    def _failure(self, name: str) -> Failure:
        log = "\n".join(self._logs[name])
        error = re.sub(r"^ +\S+\.go:\d+: ?", "", log, flags=re.MULTILINE)
        frames = self._explainer.frames_in(log, self._folder)[:1]
        return self._explainer.failure(self._id(name), error, frames)

    def _crash(self, name: str, trace: str, timed_out: bool) -> Failure:
        goroutines = [self._explainer.frames_in(each) for each in trace.split("\ngoroutine ")[1:]]
        frames = max(goroutines, key=len, default=())[::-1]
        reason = re.search(r"^(panic|fatal error): .*?(?= \[recovered|$)", trace, re.MULTILINE)
        error = HANG if timed_out else reason[0] if reason else f"{CUT_SHORT}\n{trace[-200:]}"
        return self._explainer.failure(
            self._id(name), error, frames, timed_out=timed_out, is_test=bool(name)
        )
