"""Reads pytest's and unittest's own output, for when a wrapper keeps our hook from loading."""

import re

from spine_tui.checks.explain import Explainer
from spine_tui.checks.runners.report import Report

_PYTEST_SUMMARY = re.compile(
    r"^(?:=+ )?((?:\d+ [a-z ]+, )*\d+ [a-z ]+|no tests ran) in \d+\.\d+s", re.MULTILINE
)
_PYTEST_OUTCOME = re.compile(
    r"^(PASSED|FAILED|ERROR) ([^\s\[]+(?:\[.*?\])?)(?: - (.*))?$", re.MULTILINE
)
_PYTEST_HEADING = re.compile(
    r"^_+ (?:ERROR (?:collecting|at \w+ of) )?([^_ ].*|_\w.*) _+$", re.MULTILINE
)
_UNITTEST_BLOCK = re.compile(
    r"^={70}\n(?:FAIL|ERROR): (\S+) \((\S+)\).*\n(?:.*\n)??-{70}\n((?:(?![=-]{70}$).*\n)*)",
    re.MULTILINE,
)
_UNITTEST_SUMMARY = re.compile(r"^Ran (\d+) tests? in \S+\n\n(.*)", re.MULTILINE)


def last_exception(text: str) -> str:
    """The exception that ends the last traceback in the text, or nothing."""
    if marked := re.findall(r"^E {3,}(.*)", text, re.MULTILINE):
        return last_exception("\n".join(marked)) or "\n".join(marked)
    places = list(re.finditer(r'^ *File ".*", line \d+.*\n(?:[ \t].*\n)*', text, re.MULTILINE))
    return text[places[-1].end() :].strip() if places else ""


def parse_pytest(output: str, explainer: Explainer) -> Report | None:
    summaries = _PYTEST_SUMMARY.findall(output)
    if not summaries and "= test session starts =" not in output:
        return None
    report = Report(finished=bool(summaries) and not re.search(r"^!{3,} ", output, re.MULTILINE))
    report.passed_count = sum(map(int, re.findall(r"(\d+) passed", " ".join(summaries))))
    body, _, outcomes = output.partition(" short test summary info ")
    parts = _PYTEST_HEADING.split(body)
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    for outcome, test_id, message in _PYTEST_OUTCOME.findall(outcomes):
        if outcome == "PASSED":
            report.passed_ids.append(test_id)
            continue
        section = sections.get(test_id.split("::", 1)[-1].replace("::", "."), "")
        section = re.split(r"^-+ Captured|^=+ ", section, flags=re.MULTILINE)[0]
        error, frames = last_exception(section) or message, explainer.frames_in(section)
        report.failures.append(explainer.failure(test_id, error, frames, is_test="::" in test_id))
    return report


def parse_unittest(output: str, explainer: Explainer) -> Report | None:
    summaries = _UNITTEST_SUMMARY.findall(output)
    if not summaries:
        return None
    report = Report()
    for name, owner, text in _UNITTEST_BLOCK.findall(output):
        test_id = owner if owner.endswith(f".{name}") else f"{owner}.{name}"  # before Python 3.11
        is_test = "_FailedTest" not in owner and not name.startswith(("setUp", "tearDown"))
        report.failures.append(
            explainer.failure(
                test_id.rpartition("_FailedTest.")[2],
                last_exception(text) or text,
                explainer.frames_in(text),
                is_test=is_test,
            )
        )
    idle = re.findall(r"(?:skipped|expected failures)=(\d+)", " ".join(v for _, v in summaries))
    ran = sum(int(count) for count, _ in summaries)
    failed = len({failure.test_id for failure in report.failures})
    report.passed_count = max(0, ran - sum(map(int, idle)) - failed)
    return report
