"""What a run of the project's checks found."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Frame:
    path: str  # relative to the project, with forward slashes
    line: int


@dataclass(frozen=True)
class Failure:
    test_id: str  # stable between runs; `whole_suite` when the output names no test
    message: str  # one line, without positions, addresses or timings
    detail: str = ""  # the few lines that best explain it to a model
    frames: tuple[Frame, ...] = ()  # inside the project, outermost first
    timed_out: bool = False
    is_test: bool = True  # False for a file or package that could not be loaded or built

    @property
    def text(self) -> str:
        return f"{self.message}\n{self.detail}"


WHOLE_CHECK = "the check command"


def whole_suite(label: str) -> str:
    """The id of a failure that is no single test's."""
    return f"{WHOLE_CHECK} of {label}" if label else WHOLE_CHECK


def is_whole(test_id: str) -> bool:
    return test_id.startswith(WHOLE_CHECK)


@dataclass(frozen=True)
class LineRuns:
    """How many tests of each outcome ran a line."""

    path: str
    line: int
    failed: int
    passed: int
    last: int = 0  # failing tests that ran it in their last step


@dataclass(frozen=True)
class Part:
    """One suite's share of a result. Its failures and passed ids are the next so many."""

    suite: str  # its label
    exit_code: int | None
    seconds: float
    failures: int
    passed: int
    complete: bool
    unnamed_passes: int = 0
    problem: str = ""  # what its environment lacks, so that some or all of it could not run
    below_floor: bool = False  # it covers less than the project demands


@dataclass(frozen=True)
class CheckResult:
    command: str
    exit_code: int | None  # None when it was ended at its time limit
    seconds: float
    failures: tuple[Failure, ...]  # never empty unless the run passed
    passed_ids: tuple[str, ...]  # empty when the runner does not name them
    complete: bool  # False when a hang, crash or build error kept tests from running
    output: str
    unnamed_passes: int = 0  # tests that the runner counted as passed without naming them
    lines: tuple[LineRuns, ...] = ()  # those that a failing test ran, where there is coverage
    parts: tuple[Part, ...] = ()
    partial: bool = False  # only some tests were asked for

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def names_tests(self) -> bool:
        """If not, only its exit code says how it went."""
        return bool(self.passes) or not all(is_whole(f.test_id) for f in self.failures)

    @property
    def passes(self) -> int:
        return len(self.passed_ids) + self.unnamed_passes

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(part.problem for part in self.parts if part.problem))

    @property
    def below_floor(self) -> bool:
        return any(part.below_floor for part in self.parts)

    def by_suite(self) -> dict[str, "CheckResult"]:
        if len(self.parts) < 2:
            return {"".join(part.suite for part in self.parts): self}
        results, failed, passed = {}, 0, 0
        for part in self.parts:
            results[part.suite] = CheckResult(
                self.command,
                part.exit_code,
                part.seconds,
                self.failures[failed : (failed := failed + part.failures)],
                self.passed_ids[passed : (passed := passed + part.passed)],
                part.complete,
                "",
                part.unnamed_passes,
                parts=(part,),
                partial=self.partial,
            )
        return results


def joined(results: Iterable[CheckResult]) -> CheckResult:
    """Of different suites."""
    each = [*results]
    codes = [result.exit_code for result in each]
    return CheckResult(
        "; ".join(dict.fromkeys(result.command for result in each)),
        None if None in codes else next(filter(None, codes), 0),
        sum(result.seconds for result in each),
        tuple(failure for result in each for failure in result.failures),
        tuple(test_id for result in each for test_id in result.passed_ids),
        all(result.complete for result in each),
        "\n".join(filter(None, (result.output for result in each))),
        sum(result.unnamed_passes for result in each),
        tuple(line for result in each for line in result.lines),
        tuple(part for result in each for part in result.parts or (part_of(result, ""),)),
        any(result.partial for result in each),
    )


def part_of(result: CheckResult, label: str, problem: str = "", below_floor: bool = False) -> Part:
    counts = len(result.failures), len(result.passed_ids), result.complete, result.unnamed_passes
    return Part(label, result.exit_code, result.seconds, *counts, problem, below_floor)
