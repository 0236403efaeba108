"""Reads Jest's and Vitest's output."""

import re

from spine_tui.checks.explain import Explainer
from spine_tui.checks.results import Failure, Frame
from spine_tui.checks.runners.report import Report

_STACK_LINE = re.compile(r"^\s*(at .*(:\d+|<anonymous>|index \d+|native)\)?( \{)?$|❯ )")
_SOURCE_LINE = re.compile(r"^\s*(>? *\d+ *\||\||Plugin: |File: )")
_ERROR_LINE = re.compile(r"^\s*\w*Error\b.*:")
_TIMED_OUT = re.compile(r"Exceeded timeout of|(Test|Hook|test) timed out (in|after)")
_DURATION = r"(?: \(?\d+(?:\.\d+)? ?m?s\)?)?"
_JEST_FILE = re.compile(r"^ ?(?:PASS|FAIL) +(\S.*?\.\w+)(?: \([\d.]+ m?s.*\))?$", re.MULTILINE)
_JEST_MARK = re.compile(rf"([✓√✕×○✎]) (.*?){_DURATION}")
_JEST_SUMMARY = re.compile(r"^Tests: +(.*\d+ total)$", re.MULTILINE)
_VITEST_SUMMARY = re.compile(r"^ +Tests  (.*)$", re.MULTILINE)
_VITEST_PASS = re.compile(rf"^ ✓ (.+? > .*?){_DURATION}$", re.MULTILINE)


def javascript_error(text: str, explainer: Explainer) -> tuple[str, tuple[Frame, ...]]:
    """An error's own words and its frames, from text that also has a stack and quoted source."""
    lines = text.strip("\n").splitlines()
    start = next((index for index, line in enumerate(lines) if _ERROR_LINE.match(line)), 0)
    stack = next((index for index, line in enumerate(lines) if _STACK_LINE.match(line)), len(lines))
    words = [
        line
        for line in lines[start if start < stack else 0 : stack]
        if not _SOURCE_LINE.match(line)
    ]
    # Babel puts a syntax error's position at the end of its message.
    text = re.sub(r"(\.\w+): .*\((\d+):\d+\)$", r"\1:\2", text, flags=re.MULTILINE)
    return "\n".join(words), explainer.frames_in(text)[::-1]


def javascript_failure(test_id: str, text: str, explainer: Explainer, *, is_test: bool) -> Failure:
    error, frames = javascript_error(text, explainer)
    timed_out = bool(_TIMED_OUT.search(error))
    return explainer.failure(test_id, error, frames, timed_out=timed_out, is_test=is_test)


def _passed_count(summaries: list[str]) -> int:
    return sum(map(int, re.findall(r"(\d+) passed", " ".join(summaries))))


def parse_jest(output: str, explainer: Explainer) -> Report | None:
    summaries = _JEST_SUMMARY.findall(output)
    if not summaries and not re.search(
        r"^> jest\b|^(PASS|FAIL) \S+\.[cm]?[jt]sx?\b", output, re.MULTILINE
    ):
        return None
    report = Report(passed_count=_passed_count(summaries), finished=bool(summaries))
    parts = _JEST_FILE.split(output)
    for file, text in zip(parts[1::2], parts[2::2], strict=True):
        text = re.split(r"^(?:Test Suites:|Summary of all)", text, flags=re.MULTILINE)[0]
        tree, *blocks = re.split(r"^  ● ", text, flags=re.MULTILINE)
        report.passed_ids += _jest_passes(file, tree)
        for block in blocks:
            title, _, error = block.partition("\n")
            if title == "Console":
                continue
            is_test = title != "Test suite failed to run"
            test_id = f"{file} > {title.replace(' › ', ' > ')}" if is_test else file
            error = re.split(r"^  console\.\w+$", error, flags=re.MULTILINE)[0]
            report.failures.append(javascript_failure(test_id, error, explainer, is_test=is_test))
    return report


def _jest_passes(file: str, tree: str) -> list[str]:
    passes: list[str] = []
    groups: list[str] = []
    for line in tree.strip("\n").partition("\n\n")[0].splitlines():
        depth = (len(line) - len(line.lstrip())) // 2
        groups = groups[: max(depth - 1, 0)]
        if not (mark := _JEST_MARK.fullmatch(line.strip())):
            groups.append(line.strip())
        elif mark[1] in "✓√":
            passes.append(" > ".join([file, *groups, mark[2]]))
    return passes


def parse_vitest(output: str, explainer: Explainer) -> Report | None:
    if not re.search(r"^ (RUN|DEV)  v\d", output, re.MULTILINE):
        return None
    summaries = _VITEST_SUMMARY.findall(output)
    report = Report([], _VITEST_PASS.findall(output), _passed_count(summaries), bool(summaries))
    for block in re.split(r"^⎯+.*$", output, flags=re.MULTILINE)[1:]:
        # Tests that failed in the same way share one block.
        error = re.sub(r"^ FAIL  .*\n", "", block, flags=re.MULTILINE)
        for title, file in re.findall(r"^ FAIL  (.*?)( \[ .* \])?$", block, re.MULTILINE):
            report.failures.append(javascript_failure(title, error, explainer, is_test=not file))
    return report
