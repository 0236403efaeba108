"""Reads JUnit XML, the report that most test runners can write."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from junitparser import JUnitXml, JUnitXmlError, Skipped, TestCase

from spine_tui.checks.explain import Output
from spine_tui.checks.results import Failure
from spine_tui.checks.runner import Report

_MAX_BYTES = 200_000_000
_TIMED_OUT = re.compile(r"timed out after|TimeoutException|TestTimedOut|^Timeout|TimeoutError")
_STACK_LINE = re.compile(r"^\s+(at \S|\.\.\. \d+ more).*\n?", re.MULTILINE)

Naming = Callable[[Element], str]  # gives a `testcase` its id


def dotted(case: Element) -> str:
    owner, name = case.get("classname", ""), case.get("name", "")
    return name if owner in ("", name) else f"{owner}.{name}" if name else owner


def read_junit(files: Iterable[Path], output: Output, naming: Naming = dotted) -> Report | None:
    """None if there is no such file. One that is cut short leaves the run unfinished."""
    report = None
    for file in filter(Path.is_file, files):
        report = report or Report()
        try:
            if file.stat().st_size > _MAX_BYTES:
                raise JUnitXmlError
            with file.open("rb") as stream:
                cases = [case for suite in JUnitXml.fromfile(stream) for case in suite]
        except (OSError, ParseError, JUnitXmlError, LookupError, ValueError, RecursionError):
            report.finished = False
            continue
        for case in cases:
            test_id = naming(case._elem)
            if any(not isinstance(outcome, Skipped) for outcome in case.result):
                report.failures.append(_failure(test_id, case, output))
            elif not case.result and case._elem.get("status") not in ("notrun", "disabled"):
                report.passed_ids.append(test_id)
    return report


def _failure(test_id: str, case: TestCase, output: Output) -> Failure:
    outcome = next(each for each in case.result if not isinstance(each, Skipped))
    message, trace = outcome.message or "", (outcome.text or "").strip()
    if not trace:  # CTest and Bun keep the cause in what the test printed
        trace = "\n".join(filter(None, [case.system_out, case.system_err]))[-20_000:].strip()
        marked = [line for line in trace.splitlines() if re.search("(?i)fail|error|assert", line)]
        error = "\n".join(marked[:6] or trace.splitlines()[-6:]) or message
    elif message and message.partition("\n")[0] not in trace.partition("\n")[0]:
        error = message
    else:
        error = _STACK_LINE.sub("", trace)
    error = re.sub(r"^(?:[a-z]\w*\.){2,}(?=[A-Z])", "", error or outcome.type or "")
    frames = output.frames_in(trace)
    if not frames and (file := case._elem.get("file")) and case._elem.get("line", "").isdigit():
        frames = output.frames([(file, int(case._elem.get("line", "")))])
    timed_out = bool(_TIMED_OUT.search(f"{message} {outcome.type}"))
    # A class that could not be set up, or a file that could not be loaded, stands for its tests.
    is_test = case.name not in (None, "", "initializationError") and message != "collection failure"
    return output.failure(test_id, error, frames, timed_out=timed_out, is_test=is_test)
