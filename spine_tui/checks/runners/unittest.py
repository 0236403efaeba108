"""unittest. Its printed output is read only when a wrapper keeps our hook from loading."""

import re

from spine_tui.checks.explain import Output
from spine_tui.checks.records import has_begun, last_exception
from spine_tui.checks.runner import Report, Runner

_BLOCK = re.compile(
    r"^={70}\n(?:FAIL|ERROR): (\S+) \((\S+)\).*\n(?:.*\n)??-{70}\n((?:(?![=-]{70}$).*\n)*)",
    re.MULTILINE,
)
_SUMMARY = re.compile(r"^Ran (\d+) tests? in \S+\n\n(.*)", re.MULTILINE)


class Unittest(Runner):
    rank = 1
    command = r"(python|pypy)[\d.]*( -\w+)* -m unittest"
    readers, tries_versions = ("python", "unittest"), True
    cannot_start = "^ImportError: Start directory is not"

    def read(self, output: Output) -> Report | None:
        summaries = _SUMMARY.findall(output.text)
        if has_begun(output) or not summaries:
            return None
        report = Report()
        for name, owner, text in _BLOCK.findall(output.text):
            # Before Python 3.11 the owner is only the class.
            test_id = owner if owner.endswith(f".{name}") else f"{owner}.{name}"
            is_test = "_FailedTest" not in owner and not name.startswith(("setUp", "tearDown"))
            test_id, error = test_id.rpartition("_FailedTest.")[2], last_exception(text) or text
            report.failures.append(
                output.failure(test_id, error, output.frames_in(text), is_test=is_test)
            )
        idle = re.findall(r"(?:skipped|expected failures)=(\d+)", " ".join(v for _, v in summaries))
        ran = sum(int(count) for count, _ in summaries)
        failed = len({failure.test_id for failure in report.failures})
        report.passed_count = max(0, ran - sum(map(int, idle)) - failed)
        return report
