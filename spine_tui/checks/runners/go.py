"""`go test -json`. A `go` of ours on `PATH` adds the flag, so it also works behind `make test`."""

import os
import re
import shlex
import shutil
import signal
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from spine_tui.checks.explain import CUT_SHORT, HANG, Output
from spine_tui.checks.project_files import json_object, read_end, read_start
from spine_tui.checks.results import Failure
from spine_tui.checks.runner import Hits, Launch, Place, Report, Runner

_SHIM = """#!/bin/sh
[ "$1" = test ] && [ -z "$SPINE_CHECK_NESTED" ] || exec {go} "$@"
shift
SPINE_CHECK_NESTED=1 exec {go} test {options} "$@" >> {events}
"""
_CRASH = re.compile(r"^(?:panic: |fatal error: |SIGQUIT: |runtime: goroutine stack exc)", re.M)
_FRAMING = re.compile(r"\s*(=== [A-Z]+ |--- [A-Z]+: |(PASS|FAIL|ok)\s|exit status |coverage: )")
_UNBUILT = re.compile(r"^FAIL\t(\S+) \[(?:build|setup) failed\]", re.MULTILINE)
_BLOCK = re.compile(r"^(.+):(\d+)\.\d+,(\d+)\.\d+ \d+ ([1-9]\d*)$", re.MULTILINE)
_NO_MODULE = re.compile(r"(?:dial tcp|proxy\.golang|module lookup disabled|missing go\.sum entry)")


@dataclass
class _Package:
    states: dict[str, str] = field(default_factory=dict)  # each test's last action
    logs: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    printed: list[str] = field(default_factory=list)
    verdict: str = ""


class Go(Runner):
    manifests, usual_command = ("go.mod",), "go test ./..."
    leaves_out_nested = True
    command, readers = "go test", ("go",)
    no_tests = "matched no packages|^no packages to test"
    cannot_start = "go.mod file not found|does not contain main module"

    def package_name(self, folder: Path) -> str:
        module = re.search(r'^module +"?([^\s"]+)', read_start(folder / "go.mod"), re.MULTILINE)
        return module[1] if module else ""

    def lacks(self, error: str, place: Place) -> str:
        if not (_NO_MODULE.search(error) and (manifest := place.nearest("go.mod"))):
            return ""
        advice = place.run_in(manifest.parent, "go mod download")
        return f"a module that it needs has not been downloaded. {advice}."

    def environment(self, launch: Launch) -> dict[str, str]:
        if (go := shutil.which("go")) is None:
            return {}
        options = ["-json", "-count=1", f"-timeout={launch.timeout:.0f}s"]
        tests = [test_id.partition("::")[2].partition("/") for test_id in launch.only]
        if tests and all(test for test, _, _ in tests):
            options.append(f"-run={'|'.join(sorted({_pattern(''.join(each)) for each in tests}))}")
        if launch.trace and launch.only:
            profile = f"-coverprofile={launch.scratch}/go.cover"
            options += ["-covermode=count", "-coverpkg=./...", profile]
        events = shlex.quote(f"{launch.scratch}/go.json")
        (shim := launch.scratch / "bin/go").parent.mkdir()
        shim.write_text(
            _SHIM.format(go=shlex.quote(go), options=shlex.join(options), events=events)
        )
        shim.chmod(0o700)
        return {"PATH": str(shim.parent)}

    def silence(self, printed: str, launch: Launch) -> float | None:
        states = _packages(read_end(launch.scratch / "go.json", 50_000)).values()
        return 1 if any(not p.verdict and "run" in p.states.values() for p in states) else None

    def interrupt(self, pid: int) -> bool:
        """Go answers this signal with the stack, and goes on to the next package."""
        with suppress(psutil.Error):
            children = psutil.Process(pid).children(recursive=True)
            tests = [child for child in children if "".join(child.cmdline()[:1]).endswith(".test")]
            for test in tests:
                test.send_signal(signal.SIGQUIT)
            return bool(tests)
        return False

    def read(self, output: Output) -> Report | None:
        events = output.recorded("go.json")
        packages, report = _packages(events), Report()
        rest = "".join(line + "\n" for line in events.splitlines() if not line.startswith("{"))
        report.printed = "".join([*(x for p in packages.values() for x in p.printed), rest])
        text, module = report.printed + output.text, self.package_name(output.root / output.folder)
        for name in (unbuilt := dict.fromkeys(_UNBUILT.findall(text))):
            report.failures.append(_build_failure(name, text, output))
        for name, package in packages.items():
            if name and name not in unbuilt:
                _read_package(name, name.removeprefix(module).lstrip("/"), package, report, output)
        return report if events else None

    def has_coverage(self, launch: Launch) -> bool:
        return True

    def hits(self, output: Output) -> Hits:
        module, blocks = self.package_name(output.root / output.folder), Hits()
        for name, first, last, count in _BLOCK.findall(output.recorded("go.cover")):
            if path := output.resolve(os.path.relpath(name, module)):
                blocks.update({(path, n): int(count) for n in range(int(first), int(last) + 1)})
        return blocks


def _pattern(test: str) -> str:
    names = (re.sub(r"[\\.+*?()|[\]{}^$]", r"\\\g<0>", name) for name in test.split("/"))
    return "/".join(f"^{name}$" for name in names)


def _packages(events: str) -> dict[str, _Package]:
    packages = defaultdict[str, _Package](_Package)
    for event in filter(None, map(json_object, events.splitlines())):
        package, action = packages[event.get("Package", "")], event.get("Action", "")
        test = event.get("Test", "")
        if action.endswith("output"):
            package.printed.append(event["Output"])
            package.logs[test].append(event["Output"])
        elif test:
            package.states[test] = "run" if action == "cont" else action
        elif action in ("pass", "fail", "skip"):
            package.verdict = action
    return packages


def _build_failure(package: str, text: str, output: Output) -> Failure:
    """The errors are under the package's own name, or under that of one which it imports."""
    own = re.search(rf"^# {re.escape(package)}\b.*\n", text, re.MULTILINE)
    errors = re.search(r"(?m)^\S+\.go:\d+.*(\n\t.*)*", text[own.end() if own else 0 :])
    said = errors[0] if errors else output.text
    return output.failure(package, said, output.frames_in(said)[-1:], is_test=False)


def _read_package(
    name: str, folder: str, package: _Package, report: Report, output: Output
) -> None:
    printed, states = "".join(package.printed), package.states
    trace = printed[crash.start() :] if (crash := _CRASH.search(printed)) else ""
    is_cut = output.timed_out and not package.verdict
    timed_out = is_cut or trace.startswith(("panic: test timed out", "SIGQUIT"))
    # A test that never ended is marked as failed by some releases, with no line to say so.
    bad = [test for test, state in states.items() if state in ("run", "fail")]
    parents = {test[:at] for test in bad for at, mark in enumerate(test) if mark == "/"}
    for test in (test for test in bad if test not in parents):  # they add nothing to their subtests
        log = _CRASH.split("".join(package.logs[test]))[0]
        log = "".join(line for line in log.splitlines(True) if not _FRAMING.match(line))
        if f"--- FAIL: {test} " not in printed or (trace and not log.strip()):
            report.failures.append(_crash(f"{name}::{test}", trace, timed_out, output))
        else:
            error = re.sub(r"^ +\S+\.go:\d+: ?", "", log, flags=re.MULTILINE)
            frames = output.frames_in(log, folder)[-1:]
            report.failures.append(output.failure(f"{name}::{test}", error, frames))
    if package.verdict == "fail" and not bad:
        report.failures.append(_crash(name, trace or printed, timed_out, output))
    report.passed_ids += [f"{name}::{test}" for test, state in states.items() if state == "pass"]
    if (trace and package.verdict != "pass") or not package.verdict or "run" in states.values():
        report.finished = False


def _crash(test_id: str, trace: str, timed_out: bool, output: Output) -> Failure:
    frames = max(map(output.frames_in, trace.split("\ngoroutine ")[1:]), key=len, default=())
    reason = re.search(r"^(panic|fatal error): .*?(?= \[recovered|$)", trace, re.MULTILINE)
    error = HANG if timed_out else reason[0] if reason else f"{CUT_SHORT}\n{trace[-200:]}"
    return output.failure(test_id, error, frames, timed_out=timed_out, is_test="::" in test_id)
