"""pytest. Its printed output is read only when a wrapper keeps our hook from loading."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from spine_tui.checks.explain import Output
from spine_tui.checks.runner import Report, Runner, passes_in
from spine_tui.checks.runners.python_records import has_begun, last_exception

_SUMMARY = re.compile(
    r"^(?:=+ )?((?:\d+ [a-z ]+, )*\d+ [a-z ]+|no tests ran) in \d+\.\d+s", re.MULTILINE
)
_OUTCOME = re.compile(r"^(PASSED|FAILED|ERROR) ([^\s\[]+(?:\[.*?\])?)(?: - (.*))?$", re.MULTILINE)
_HEADING = re.compile(r"^_+ (?:ERROR (?:collecting|at \w+ of) )?([^_ ].*|_\w.*) _+$", re.MULTILINE)


class Pytest(Runner):
    rank = 1
    command = r"pytest|py\.test|(python|pypy)[\d.]*( -\w+)* -m pytest"
    readers, tries_versions = ("python", "pytest"), True
    cannot_start = "pytest: error: unrecognized|^ERROR: file or directory not found"

    def select(self, words: list[str], root: Path, only: Sequence[str]) -> list[str]:
        files = {test_id.partition("::")[0] for test_id in only}
        exist = all(os.path.isfile(root / file) for file in files)  # noqa: PTH113
        return sorted(f"./{file}" for file in files) if words[-1:] == ["pytest"] and exist else []

    def read(self, output: Output) -> Report | None:
        summaries = _SUMMARY.findall(output.text)
        if has_begun(output) or not (summaries or "= test session starts =" in output.text):
            return None
        report = Report(
            finished=bool(summaries) and not re.search(r"^!{3,} ", output.text, re.MULTILINE)
        )
        report.passed_count = passes_in(summaries)
        body, _, outcomes = output.text.partition(" short test summary info ")
        parts = _HEADING.split(body)
        sections = dict(zip(parts[1::2], parts[2::2], strict=True))
        for outcome, test_id, message in _OUTCOME.findall(outcomes):
            if outcome == "PASSED":
                report.passed_ids.append(test_id)
                continue
            section = sections.get(test_id.split("::", 1)[-1].replace("::", "."), "")
            section = re.split(r"^-+ Captured|^=+ ", section, flags=re.MULTILINE)[0]
            error, frames = last_exception(section) or message, output.frames_in(section)
            report.failures.append(output.failure(test_id, error, frames, is_test="::" in test_id))
        return report
