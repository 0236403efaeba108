"""`go test`, which we ask to be verbose."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from spine_tui.checks.explain import CUT_SHORT, HANG, Output
from spine_tui.checks.project_files import read_start
from spine_tui.checks.results import Failure
from spine_tui.checks.runner import Launch, Report, Runner

_PACKAGE_END = re.compile(r"^(ok  |FAIL|\?   )\t(\S+)(.*)$", re.MULTILINE)
_EVENT = re.compile(r"(?:=== (RUN|CONT|NAME|PAUSE) +| *--- (PASS|FAIL|SKIP): )(\S*)(?: \(.*\))?$")
_CRASH = re.compile(r"^(?:panic: |fatal error: |runtime: goroutine stack exceeds)", re.MULTILINE)


class Go(Runner):
    manifests, usual_command = ("go.mod",), "go test ./..."
    command = "go test"
    no_tests = "matched no packages"
    cannot_start = "go.mod file not found|does not contain main module"

    def select(self, words: list[str], root: Path, only: Sequence[str]) -> list[str]:
        tests = {test_id.partition("::")[2].partition("/")[0] for test_id in only}
        can_select = words == ["go", "test", "./..."] and tests and all(tests)
        return ["-run", f"^({'|'.join(sorted(tests))})$"] if can_select else []

    def environment(self, launch: Launch, scratch: Path) -> dict[str, str]:
        # Go can limit only a package's whole run, and needs time to compile and to report.
        limit = min(launch.timeout * 0.6, launch.test_timeout * len(launch.only) or launch.timeout)
        # Setting the variable would hide what `go env -w` has saved.
        settings = read_start(platformdirs.user_config_path("go") / "env")
        saved = re.search(r"^GOFLAGS=(.*)", settings, re.MULTILINE)
        own = os.getenv("GOFLAGS") or (saved[1] if saved else "")
        return {"GOFLAGS": f"-v -count=1 -timeout={limit:.1f}s {own}".strip()}

    def read(self, output: Output) -> Report | None:
        *parts, unfinished = _PACKAGE_END.split(output.text)
        if not parts and "=== RUN " not in output.text:
            return None
        module = re.search(r"^module +(\S+)", read_start(output.root / "go.mod"), re.MULTILINE)
        report = Report()
        for index in range(0, len(parts), 4):
            text, verdict, package, note = parts[index : index + 4]
            if "[build failed]" in note or "[setup failed]" in note:
                report.failures.append(_build_failure(package, output))
                continue
            folder = package.removeprefix(module[1] if module else "").lstrip("/")
            _read_package(package, folder, text, verdict, report, output)
        if "=== RUN " in unfinished:
            _read_package("", "", unfinished, "FAIL", report, output)
        return report


def _build_failure(package: str, output: Output) -> Failure:
    """The errors are under the package's own name, or under that of one which it imports."""
    own = re.search(rf"^# {re.escape(package)}\b.*\n", output.text, re.MULTILINE)
    errors = re.search(r"(?m)^\S+\.go:\d+.*(\n\t.*)*", output.text[own.end() if own else 0 :])
    text = errors[0] if errors else output.text
    return output.failure(package, text, output.frames_in(text)[:1], is_test=False)


def _read_package(
    package: str, folder: str, text: str, verdict: str, report: Report, output: Output
) -> None:
    """With no `package`, the text is of one that never ended."""
    end = crash.start() if (crash := _CRASH.search(text)) else len(text)
    (states, logs, last), trace = _read_events(text[:end]), text[end:]
    timed_out = (output.timed_out and not package) or trace.startswith("panic: test timed out")
    prefix = f"{package}::" * bool(package)
    bad = [name for name, state in states.items() if state not in ("PASS", "SKIP", "PAUSE")]
    # A parent fails with its subtests, and adds nothing to them.
    parents = {name.rpartition("/")[0] for name in bad}
    for name in (name for name in bad if name not in parents):
        panicked = trace and not timed_out and name.partition("/")[0] == last
        if states[name] != "FAIL" or (panicked and not logs[name]):
            report.failures.append(_crash(prefix + name, trace, timed_out, output, is_test=True))
        else:
            log = "\n".join(logs[name])
            error = re.sub(r"^ +\S+\.go:\d+: ?", "", log, flags=re.MULTILINE)
            report.failures.append(
                output.failure(prefix + name, error, output.frames_in(log, folder)[:1])
            )
    if verdict == "FAIL" and not bad:
        report.failures.append(_crash(package, trace or text, timed_out, output, is_test=False))
    report.passed_ids += [prefix + name for name, state in states.items() if state == "PASS"]
    if trace or any(states[name] != "FAIL" for name in bad):
        report.finished = False


def _read_events(text: str) -> tuple[dict[str, str], dict[str, list[str]], str]:
    """Each test's state and log, and the last top-level test that was named."""
    states, logs, current = {}, defaultdict(list), ""
    for line in text.splitlines():
        if event := _EVENT.search(line[-1_000:]):
            current = event[3]
            if event[1] != "NAME":
                states[current] = event[1] or event[2]
        elif line not in ("FAIL", "PASS") and not line.startswith("exit status "):
            logs[current].append(line)
    return states, logs, current.partition("/")[0]


def _crash(test_id: str, trace: str, timed_out: bool, output: Output, *, is_test: bool) -> Failure:
    frames = max(map(output.frames_in, trace.split("\ngoroutine ")[1:]), key=len, default=())[::-1]
    reason = re.search(r"^(panic|fatal error): .*?(?= \[recovered|$)", trace, re.MULTILINE)
    error = HANG if timed_out else reason[0] if reason else f"{CUT_SHORT}\n{trace[-200:]}"
    return output.failure(test_id, error, frames, timed_out=timed_out, is_test=is_test)
