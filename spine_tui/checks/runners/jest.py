"""Jest."""

import re

from spine_tui.checks.explain import Output
from spine_tui.checks.runner import Report, Runner, passes_in
from spine_tui.checks.runners.node import javascript_failure

_FILE = re.compile(r"^ ?(?:PASS|FAIL) +(\S.*?\.\w+)(?: \([\d.]+ m?s.*\))?$", re.MULTILINE)
_MARK = re.compile(r"([✓√✕×○✎]) (.*?)(?: \(?\d+(?:\.\d+)? ?m?s\)?)?")
_SUMMARY = re.compile(r"^Tests: +(.*\d+ total)$", re.MULTILINE)


class Jest(Runner):
    no_tests = "^No tests found"

    def read(self, output: Output) -> Report | None:
        summaries = _SUMMARY.findall(output.text)
        if not summaries and not re.search(
            r"^> jest\b|^(PASS|FAIL) \S+\.[cm]?[jt]sx?\b", output.text, re.MULTILINE
        ):
            return None
        report = Report(passed_count=passes_in(summaries), finished=bool(summaries))
        parts = _FILE.split(output.text)
        for file, text in zip(parts[1::2], parts[2::2], strict=True):
            text = re.split(r"^(?:Test Suites:|Summary of all)", text, flags=re.MULTILINE)[0]
            tree, *blocks = re.split(r"^  ● ", text, flags=re.MULTILINE)
            report.passed_ids += _passes(file, tree)
            for block in blocks:
                title, _, error = block.partition("\n")
                if title == "Console":
                    continue
                is_test = title != "Test suite failed to run"
                test_id = f"{file} > {title.replace(' › ', ' > ')}" if is_test else file
                error = re.split(r"^  console\.\w+$", error, flags=re.MULTILINE)[0]
                report.failures.append(javascript_failure(test_id, error, output, is_test=is_test))
        return report


def _passes(file: str, tree: str) -> list[str]:
    passes: list[str] = []
    groups: list[str] = []
    for line in tree.strip("\n").partition("\n\n")[0].splitlines():
        depth = (len(line) - len(line.lstrip())) // 2
        groups = groups[: max(depth - 1, 0)]
        if not (mark := _MARK.fullmatch(line.strip())):
            groups.append(line.strip())
        elif mark[1] in "✓√":
            passes.append(" > ".join([file, *groups, mark[2]]))
    return passes
