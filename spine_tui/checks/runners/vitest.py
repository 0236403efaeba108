"""Vitest."""

import re

from spine_tui.checks.explain import Output
from spine_tui.checks.runner import Report, Runner, passes_in
from spine_tui.checks.runners.node import javascript_failure

_SUMMARY = re.compile(r"^ +Tests  (.*)$", re.MULTILINE)
_PASS = re.compile(r"^ ✓ (.+? > .*?)(?: \(?\d+(?:\.\d+)? ?m?s\)?)?$", re.MULTILINE)


class Vitest(Runner):
    no_tests = "^No test files found"

    def read(self, output: Output) -> Report | None:
        if not re.search(r"^ (RUN|DEV)  v\d", output.text, re.MULTILINE):
            return None
        summaries = _SUMMARY.findall(output.text)
        report = Report([], _PASS.findall(output.text), passes_in(summaries), bool(summaries))
        for block in re.split(r"^⎯+.*$", output.text, flags=re.MULTILINE)[1:]:
            # Tests that failed in the same way share one block.
            error = re.sub(r"^ FAIL  .*\n", "", block, flags=re.MULTILINE)
            for title, file in re.findall(r"^ FAIL  (.*?)( \[ .* \])?$", block, re.MULTILINE):
                report.failures.append(javascript_failure(title, error, output, is_test=not file))
        return report
