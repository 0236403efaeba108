"""`cargo test`."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from spine_tui.checks.explain import CUT_SHORT, HANG, Output
from spine_tui.checks.project_files import toml_values
from spine_tui.checks.results import WHOLE_CHECK, Failure
from spine_tui.checks.runner import Check, Launch, Report, Runner

_TARGET = re.compile(
    r"^ +(?:Running (?:unittests )?(?:\S+ \()?\S*?([\w-]+)-[0-9a-f]+\)?|Doc-tests (\S+))$",
    re.MULTILINE,
)
_TEST = re.compile(r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. ", re.MULTILINE)
_COMPILE_ERROR = re.compile(r"^(error(?:\[\w+\])?: .*)\n +--> (.*)\n((?:.+\n)*)", re.MULTILINE)


class Cargo(Runner):
    manifests, usual_command = ("Cargo.toml",), "cargo test"
    command = r"cargo( \+\S+)? test"
    cannot_start = "could not find `Cargo.toml`"

    def settings(self, path: str, text: str, check: Check, root: Path) -> object:
        if Path(path).name == "Cargo.toml":
            keys = "test lib.test lib.doctest lib.harness package.autotests profile.test"
            return toml_values(text, f"{keys} workspace.default-members workspace.exclude")
        is_config = re.search(r"(^|/)\.cargo/config(\.toml)?$", path)
        return text.split() if is_config else None

    def select(self, words: list[str], root: Path, only: Sequence[str]) -> list[str]:
        names = [test_id.partition("::")[2] for test_id in only]
        exact = bool(names) and all(re.fullmatch(r"[\w:]+", name) for name in names)
        options = ["--no-fail-fast", *["--", "--exact", *names] * exact]
        return options if words == ["cargo", "test"] else []

    def environment(self, launch: Launch, scratch: Path) -> dict[str, str]:
        return {"RUST_BACKTRACE": "1", "RUST_TEST_THREADS": os.getenv("RUST_TEST_THREADS", "1")}

    def is_stuck(self, printed: str, quiet_seconds: float, launch: Launch, scratch: Path) -> bool:
        """With one thread, a test's name is printed before it runs and its result after."""
        running = _TEST.fullmatch(printed[-1_000:].rpartition("\n")[2])
        # A doc test's time includes compiling it.
        return bool(running and "(line " not in running[1]) and quiet_seconds > launch.test_timeout

    def read(self, output: Output) -> Report | None:
        text = output.text
        if "error: could not compile `" in text and (error := _COMPILE_ERROR.search(text)):
            labels = re.findall(r"^ +\|[ |_]*[\^-]+ (\w.*)", error[3], re.MULTILINE)
            said, frames = "\n".join([error[1], *labels]), output.frames_in(error[2])
            return Report([output.failure(WHOLE_CHECK, said, frames)], finished=False)
        if not re.search(r"^running \d+ tests?$", text, re.MULTILINE):
            return None
        counts = re.findall(r"^test result: \w+\. (\d+) passed", text, re.MULTILINE)
        # Without --no-fail-fast cargo stops at the first target that fails.
        stopped = "error: test failed" in text and not re.search(
            r"error: \d+ targets? failed", text
        )
        report = Report(passed_count=sum(map(int, counts)), finished=not stopped)
        parts = ["", "", *_TARGET.split(text)]
        for binary, documented, own in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            _read_target(f"{binary or documented}::".lstrip(":"), own, report, output)
        return report


def _read_target(prefix: str, text: str, report: Report, output: Output) -> None:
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
            error = (
                HANG if output.timed_out else f"{CUT_SHORT}\n{after.partition('error: test')[0]}"
            )
            report.failures.append(output.failure(test_id, error, timed_out=output.timed_out))
        elif outcome[1] == "ok":
            report.passed_ids.append(test_id)
        elif outcome[1] == "FAILED":
            report.failures.append(_panic(test_id, name, printed.get(name, after), output))


def _panic(test_id: str, name: str, text: str, output: Output) -> Failure:
    place, _, message = text.partition(" panicked at ")[2].partition("\n")
    error = re.split(r"^(?:stack backtrace:|note: run with)", message, flags=re.MULTILINE)[0]
    if not place.endswith(":"):  # before Rust 1.73 the message came first
        error = f"{place}\n{error}"
    # A closure's frame is only the line that declares the test.
    stack = re.sub(r"\{\{closure\}\}\n.*", "", text)
    example = re.sub(r" - .*\(line (\d+)\)", r":\1", name)
    frames = output.frames_in(f"{stack}\n{example}")[::-1]
    return output.failure(test_id, error.strip() or text, frames)
