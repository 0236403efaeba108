"""Which lines the failing and the passing tests run, from tools that only count a whole run.

A few failing tests run alone, and the passing ones in groups. A line's count in a group, against
its count in a failing test, then says about how many of the group ran it.
"""

import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from os.path import commonprefix
from typing import TYPE_CHECKING

from spine_tui.checks.compare import is_test
from spine_tui.checks.explain import Output
from spine_tui.checks.results import CheckResult, LineRuns
from spine_tui.checks.runner import Hits, Launch
from spine_tui.errors import SpineError
from spine_tui.languages.language import is_test_path

if TYPE_CHECKING:
    from spine_tui.checks.reading import Reading

LCOV_FILES = tuple(
    folder + name
    for folder in ("", "coverage/", "build/", "target/")
    for name in ("lcov.info", "coverage.info", "*.lcov")
)
MAX_LINES = 20_000
_MAX_FAILING, _MAX_PASSING = 4, 300
_FEWEST_GROUPS, _MOST_GROUPS = 2, 6
_SECONDS = 10  # a run starts only while the earlier ones have taken less, but for the fewest
_Run = Callable[[Launch], Awaitable[list["Reading"]]]


def lcov_hits(reports: Iterable[str], output: Output) -> Hits:
    hits, path = Hits(), None
    for line in (line for report in reports for line in report.splitlines()):
        if line.startswith("SF:"):
            path = output.resolve(line[3:])
        elif path and (counted := re.match(r"DA:(\d+),(\d+)", line)):
            hits[path, int(counted[1])] += int(counted[2])
    return +hits


async def spectrum(launch: Launch, first: "Reading", run: _Run) -> tuple[LineRuns, ...]:
    """Empty where the runner has no coverage. It never decides whether a test passed."""
    result, started = first.result, time.monotonic()
    failing = [f.test_id for f in result.failures if is_test(f) and not f.timed_out]
    if not (failing and (first.has_coverage or first.hits)):
        return _combined([first.hits], [])
    launch = launch._replace(trace=True, timeout=3 * result.seconds + 2 * launch.test_timeout)
    passing = _nearest(result, failing)

    async def traced(only: Sequence[str]) -> "Reading | None":
        try:
            return (await run(launch._replace(only=tuple(only))))[0]
        except SpineError:
            return None

    alone: list[Reading] = []
    for name in failing[:: -(-len(failing) // _MAX_FAILING)]:
        if alone and time.monotonic() - started > _SECONDS:
            break
        reading = await traced([name])
        if reading and reading.result.lines:  # the runner tells its tests apart by itself
            every = await traced([*failing, *passing])
            return (every or reading).result.lines
        if not (reading and reading.hits):
            break
        alone.append(reading)
        if len(reading.result.passed_ids) >= len(result.passed_ids) > 0:
            return _combined([reading.hits], [])  # it runs all or nothing
    if any(reading.result.passed_ids for reading in alone):  # a test brings its siblings along
        parents = {_parent(name) for name in failing}
        passing = [name for name in passing if _parent(name) not in parents]
    quickest = min((reading.result.seconds for reading in alone), default=_SECONDS)
    count = max(_FEWEST_GROUPS, min(_MOST_GROUPS, int(_SECONDS / max(quickest, 0.1))))
    groups = []
    for group in _groups(passing if alone else [], count):
        if (reading := await traced(group)) and reading.result.passed and reading.hits:
            groups.append((len(group), reading.hits))
    return _combined([reading.hits for reading in alone], groups)


def _nearest(result: CheckResult, failing: Sequence[str]) -> list[str]:
    """As many passing tests as there is time for. Neighbours clear the most suspects."""
    affordable = int(2 * _SECONDS * len(result.passed_ids) / max(result.seconds, 0.1))
    by_distance = sorted(
        result.passed_ids,
        key=lambda name: -max(len(commonprefix([name, other])) for other in failing[:20]),  # noqa: RUF071
    )
    chosen = set(by_distance[: min(affordable, _MAX_PASSING)])
    return [name for name in result.passed_ids if name in chosen]


def _parent(test_id: str) -> str:
    return re.split(r" > |/(?!.*::)|\[", test_id)[0]


def _groups(names: Sequence[str], count: int) -> list[Sequence[str]]:
    size = max(1, -(-len(names) // count))
    return [names[start : start + size] for start in range(0, len(names), size)]


def _combined(failing: Sequence[Hits], groups: Sequence[tuple[int, Hits]]) -> tuple[LineRuns, ...]:
    failed = Counter(line for hits in failing for line in hits)
    is_test_file = {path: is_test_path(path) for path in {path for path, _ in failed}}
    lines = []
    for line in [line for line in sorted(failed) if not is_test_file[line[0]]][:MAX_LINES]:
        per_test = sum(hits[line] for hits in failing) / failed[line]
        passed = sum(min(size, -(-hits[line] // per_test)) for size, hits in groups)
        # What runs equally often whatever the tests are runs while the code is loaded.
        if len(groups) > 1 and all(hits[line] == per_test for _, hits in groups):
            passed = sum(size for size, _ in groups)
        lines.append(LineRuns(*line, failed[line], int(passed)))
    return tuple(lines)
