"""Reads the output of `cargo test`."""

import re
from collections import Counter

from spine_tui.checks.explain import CUT_SHORT, HANG, Explainer
from spine_tui.checks.results import WHOLE_CHECK, Failure
from spine_tui.checks.runners.report import Report

_TARGET = re.compile(
    r"^ +(?:Running (?:unittests )?(?:(\S+) \()?\S*?([\w-]+)-[0-9a-f]+\)?|Doc-tests (\S+))$",
    re.MULTILINE,
)
_TEST = re.compile(r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. ", re.MULTILINE)
_COMPILE_ERROR = re.compile(r"^(error(?:\[\w+\])?: .*)\n +--> (.*)\n((?:.+\n)*)", re.MULTILINE)


def running_test(output: str) -> str | None:
    """With one thread, a test's name is printed before it runs and its result after."""
    last = _TEST.fullmatch(output[-1_000:].rpartition("\n")[2])
    return last[1] if last else None


def parse_cargo(output: str, explainer: Explainer, *, timed_out: bool) -> Report | None:
    if "error: could not compile `" in output and (error := _COMPILE_ERROR.search(output)):
        labels = re.findall(r"^ +\|[ |_]*[\^-]+ (\w.*)", error[3], re.MULTILINE)
        text = "\n".join([error[1], *labels])
        return Report(
            [explainer.failure(WHOLE_CHECK, text, explainer.frames_in(error[2]))], finished=False
        )
    if not re.search(r"^running \d+ tests?$", output, re.MULTILINE):
        return None
    counts = re.findall(r"^test result: \w+\. (\d+) passed", output, re.MULTILINE)
    # Without --no-fail-fast cargo stops at the first target that fails.
    stopped = "error: test failed" in output and not re.search(
        r"error: \d+ targets? failed", output
    )
    report = Report(passed_count=sum(map(int, counts)), finished=not stopped)
    first, *parts = _TARGET.split(output)
    _read_target("", first, report, explainer, timed_out)
    for index in range(0, len(parts), 4):
        _, binary, documented, text = parts[index : index + 4]
        _read_target(f"{binary or documented}::", text, report, explainer, timed_out)
    return report


def _read_target(
    prefix: str, text: str, report: Report, explainer: Explainer, timed_out: bool
) -> None:
    listing, _, rest = text.partition("\nfailures:\n")
    parts = re.split(
        r"^---- (.+) stdout ----$", rest.partition("\nfailures:\n")[0], flags=re.MULTILINE
    )
    printed = dict(zip(parts[1::2], parts[2::2], strict=True))
    if len(re.findall(r"^running \d+ test", text, re.MULTILINE)) > text.count("test result: "):
        report.finished = False
    seen: Counter[str] = Counter()
    parts = _TEST.split(listing)
    for name, after in zip(parts[1::2], parts[2::2], strict=True):
        # A doc test is named by its line, which moves with every edit above it.
        test_id = prefix + re.sub(r" \(line \d+\)", "", name)
        seen[test_id] += 1
        test_id += f" #{seen[test_id]}" if seen[test_id] > 1 else ""
        outcome = re.search(r"^(ok$|FAILED$|ignored\b)", after, re.MULTILINE)
        if outcome is None:
            error = HANG if timed_out else f"{CUT_SHORT}\n{after.partition('error: test')[0]}"
            report.failures.append(explainer.failure(test_id, error, timed_out=timed_out))
        elif outcome[1] == "ok":
            report.passed_ids.append(test_id)
        elif outcome[1] == "FAILED":
            report.failures.append(_panic(test_id, name, printed.get(name, after), explainer))


def _panic(test_id: str, name: str, text: str, explainer: Explainer) -> Failure:
    place, _, message = text.partition(" panicked at ")[2].partition("\n")
    error = re.split(r"^(?:stack backtrace:|note: run with)", message, flags=re.MULTILINE)[0]
    if not place.endswith(":"):  # before Rust 1.73 the message came first
        error = f"{place}\n{error}"
    # A closure's frame is only the line that declares the test.
    stack = re.sub(r"\{\{closure\}\}\n.*", "", text)
    example = re.sub(r" - .*\(line (\d+)\)", r":\1", name)
    frames = explainer.frames_in(f"{stack}\n{example}")[::-1]
    return explainer.failure(test_id, error.strip() or text, frames)
