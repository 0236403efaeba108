"""What a run of the project's checks found."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Frame:
    path: str  # relative to the project, with forward slashes
    line: int


@dataclass(frozen=True)
class Failure:
    test_id: str  # stable between runs; WHOLE_CHECK when the output names no test
    message: str  # one line, without positions, addresses or timings
    detail: str = ""  # the few lines that best explain it to a model
    frames: tuple[Frame, ...] = ()  # inside the project, outermost first
    timed_out: bool = False
    is_test: bool = True  # False for a file or package that could not be loaded or built


WHOLE_CHECK = "the check command"


@dataclass(frozen=True)
class LineRuns:
    """How many tests of each outcome ran a line."""

    path: str
    line: int
    failed: int
    passed: int
    last: int = 0  # failing tests that ran it in their last step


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
    lines: tuple[LineRuns, ...] = ()  # those that a failing test ran, in a traced Python run

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def names_tests(self) -> bool:
        """If not, only its exit code says how it went."""
        return bool(self.passes) or any(f.test_id != WHOLE_CHECK for f in self.failures)

    @property
    def passes(self) -> int:
        return len(self.passed_ids) + self.unnamed_passes
