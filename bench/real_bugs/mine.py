"""Finds real fixes between consecutive releases, and proves each with the package's tests.

    python -m bench.real_bugs.mine [PACKAGE ...] > FILE

It wrote `tasks.jsonl`, which is frozen: a later run would see later releases.
"""

import json
import sys
from collections.abc import Callable, Iterator
from itertools import chain, islice

from bench.real_bugs import checks, folders, releases, rule
from bench.real_bugs.packages import PACKAGES, Package
from bench.real_bugs.syntax import Span
from bench.real_bugs.tasks import digest

TEST_SECONDS = 60
MAX_SKIPPED = 8


class RejectedError(Exception):
    pass


def _require(condition: object, reason: str) -> None:
    if not condition:
        raise RejectedError(reason)


def validate(package: Package, older: releases.Files, newer: releases.Files, path: str) -> dict:
    """A task's facts. Tests that fail even with upstream's fix are left out, if pytest can."""
    files = folders.compose(package, older, newer, path, new_tests=True)
    buggy, fixed, skipped = files[path], newer[path], ()
    with folders.laid_out(package, files) as folder:

        def run(source: bytes) -> checks.Run:
            (folder / path).write_bytes(source)
            return checks.run(checks.command_for(package, files, skipped), folder, TEST_SECONDS)

        before = run(buggy)
        _require(before.failing, "no test fails by name")
        after = run(fixed)
        if not after.passed and not package.runner and 0 < len(after.failing) <= MAX_SKIPPED:
            skipped = after.failing
            _require(set(before.failing) - set(skipped), "the change fixes no test")
            before, after = run(buggy), run(fixed)
        _require(after.passed, "the tests fail with the fix")
        _require(before.failing, "no test fails by name")
        _require(package.runner or all("::" in test for test in before.failing), "cannot import")
        places = needed_places(path, buggy, fixed, lambda source: run(source).passed)
    old_files = folders.compose(package, older, newer, path, new_tests=False)
    with folders.laid_out(package, old_files) as folder:
        old_run = checks.run(checks.command_for(package, old_files, skipped), folder, TEST_SECONDS)
    _require(old_run.passed, "the older tests fail before the fix")
    return {
        "path": path,
        "lines": rule.size_of(buggy, fixed),
        "places": places,
        "failing": before.failing,
        "skipped": skipped,
        "passes": after.passes,
        "digest": digest(buggy, fixed),
    }


def needed_places(
    path: str, buggy: bytes, fixed: bytes, passes: Callable[[bytes], bool]
) -> list[Span]:
    """The functions or statements that upstream changed, less those that the tests do not need."""
    places: dict[Span, list[rule.Hunk]] = {}
    for hunk in rule.hunks_between(buggy, fixed):
        places.setdefault(rule.place_of(path, buggy, hunk), []).append(hunk)
    for place in [*places][::-1]:
        rest = {other: hunks for other, hunks in places.items() if other != place}
        if rest and passes(rule.apply(buggy, chain(*rest.values()))):
            places = rest
    at_fault = [place for place, hunks in places.items() if not rule.only_declares(hunks)]
    merged: list[Span] = []
    for first, last in sorted(at_fault or places):
        if merged and first <= merged[-1][1]:
            first, last = merged[-1][0], max(last, merged.pop()[1])
        merged.append((first, last))
    return merged


def mine(package: Package) -> Iterator[dict]:
    """At most one task from a release: that of its first file which holds up."""
    pairs = rule.patch_releases(releases.versions_of(package))
    releases.fetch(package, chain(*pairs))
    for old, new in pairs:
        older, newer = releases.files_of(package, old), releases.files_of(package, new)
        for path in rule.candidates(package, older, newer):
            try:
                facts = validate(package, older, newer, path)
            except RejectedError as reason:
                print(package.name, new, path, reason, file=sys.stderr)
            else:
                yield {"package": package.name, "older": old, "newer": new, **facts}
                break


def main() -> None:
    for name in sys.argv[1:] or PACKAGES:
        for task in islice(mine(PACKAGES[name]), rule.TASKS_PER_PACKAGE):
            print(json.dumps(task), flush=True)


if __name__ == "__main__":
    main()
