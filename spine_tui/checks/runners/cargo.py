"""`cargo test`, read from what it prints: stable Rust has no other report."""

import os
import re
import shutil
from collections import Counter
from pathlib import Path

from spine_tui.checks.coverage import lcov_hits
from spine_tui.checks.explain import CUT_SHORT, HANG, Output
from spine_tui.checks.project_files import read_start, toml_values
from spine_tui.checks.results import WHOLE_CHECK, Failure
from spine_tui.checks.runner import Hits, Launch, Place, Report, Runner, plain_words, with_options

_TARGET = re.compile(
    r"^ +(?:Running (?:unittests )?(?:\S+ \()?\S*?([\w-]+)-[0-9a-f]+\)?|Doc-tests (\S+))$",
    re.MULTILINE,
)
_TEST = re.compile(r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. ", re.MULTILINE)
_COMPILE_ERROR = re.compile(r"^(error(?:\[\w+\])?: .*)\n +--> (.*)\n((?:.+\n)*)", re.MULTILINE)
_NOT_FETCHED = re.compile(
    r"^error: (failed to (download|get `)|no matching package named|failed to select a version)",
    re.MULTILINE,
)


class Cargo(Runner):
    manifests = ("Cargo.toml",)
    leaves_out_nested = True
    command, readers = r"cargo( \+\S+)? test", ("cargo",)
    cannot_start = "could not find `Cargo.toml`"

    def detect(self, place: Place) -> str | None:
        """Each member of a workspace is a suite of its own."""
        text = read_start(place.folder / "Cargo.toml")
        if toml_values(text, "workspace") and not toml_values(text, "package"):
            return None if place.nested else "cargo test --workspace"
        return "cargo test" if self.has_manifest(place.folder) else None

    def package_name(self, folder: Path) -> str:
        return "".join(
            str(name) for _, name in toml_values(read_start(folder / "Cargo.toml"), "package.name")
        )

    def lacks(self, error: str, place: Place) -> str:
        if not _NOT_FETCHED.search(error):
            return ""
        advice = place.run_in(place.folder, "cargo fetch")
        return f"a crate that it needs has not been downloaded. {advice}."

    def settings(self, path: str, text: str, command: str) -> object:
        if Path(path).name == "Cargo.toml":
            keys = "test lib.test lib.doctest lib.harness package.autotests profile.test"
            return toml_values(text, f"{keys} workspace.default-members workspace.exclude")
        is_config = re.search(r"(^|/)\.cargo/config(\.toml)?$", path)
        return text.split() if is_config else None

    def adapt(self, command: str, launch: Launch) -> str:
        words = plain_words(command)
        if "--" in words or any(word[0] != "-" for word in words[2:]):
            return command
        names = [test_id.partition("::")[2] for test_id in launch.only]
        exact = bool(names) and all(re.fullmatch(r"[\w:]+", name) for name in names)
        options = ["--no-fail-fast"] * ("--no-fail-fast" not in words)
        if launch.trace:
            command = command.replace(" test", " llvm-cov test", 1)
            options = ["--ignore-run-fail", "--lcov", f"--output-path={launch.scratch}/rust.lcov"]
        return with_options(command, *options, *["--", "--exact", *names] * exact)

    def environment(self, launch: Launch) -> dict[str, str]:
        env = {"RUST_BACKTRACE": "1", "RUST_TEST_THREADS": os.getenv("RUST_TEST_THREADS", "1")}
        return env | ({"CARGO_NET_OFFLINE": "true"} if launch.is_offline else {})

    def silence(self, printed: str, launch: Launch) -> float | None:
        """With one thread, a test's name is printed before it runs and its result after."""
        running = _TEST.fullmatch(printed[-1_000:].rpartition("\n")[2])
        # A doc test's time includes compiling it.
        return 1 if running and "(line " not in running[1] else None

    def has_coverage(self, launch: Launch) -> bool:
        return launch.suite.runner == self.name and bool(shutil.which("cargo-llvm-cov"))

    def hits(self, output: Output) -> Hits:
        return lcov_hits([output.recorded("rust.lcov")], output)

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
    frames = output.frames_in(f"{stack}\n{example}")
    return output.failure(test_id, error.strip() or text, frames)
