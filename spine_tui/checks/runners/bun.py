"""`bun test`, read from its JUnit report."""

import re
from dataclasses import replace
from itertools import islice
from xml.etree.ElementTree import Element

from spine_tui.checks.coverage import lcov_hits
from spine_tui.checks.explain import Output
from spine_tui.checks.junit import read_junit
from spine_tui.checks.results import Failure
from spine_tui.checks.runner import Hits, Launch, Report, Runner, with_options
from spine_tui.checks.runners.node import javascript_failure

_UNHANDLED = "# Unhandled error between tests"


class Bun(Runner):
    rank = 1
    command, readers = "bun test", ("bun",)
    selects_files = True
    no_tests = "^No tests found|did not match any test files|matched 0 tests|0 test files matching"

    def adapt(self, command: str, launch: Launch) -> str:
        options = ["--reporter=junit", f"--reporter-outfile={launch.scratch}/bun.xml"]
        ids = [name.split(" > ") for name in launch.only]
        options += dict.fromkeys(f"./{file}" for file, *_ in ids)
        if ids and all(titles for _, *titles in ids):
            names = ("( | > )".join(map(_escaped, titles)) for _, *titles in ids)
            options += ["-t", f"(^| )({'|'.join(names)})$"]
        if launch.trace:
            options += [
                "--coverage",
                "--coverage-reporter=lcov",
                f"--coverage-dir={launch.scratch}",
            ]
        return with_options(command, *options)

    def environment(self, launch: Launch) -> dict[str, str]:
        return {"CI": "true"} if launch.suite.runner == self.name else {}

    def read(self, output: Output) -> Report | None:
        if report := read_junit([output.scratch / "bun.xml"], output, _name):
            report.failures = [_explained(failure, output) for failure in report.failures]
            report.broke = _UNHANDLED in output.text
        return report

    def has_coverage(self, launch: Launch) -> bool:
        return True

    def hits(self, output: Output) -> Hits:
        return lcov_hits([output.recorded("lcov.info")], output)


def _escaped(title: str) -> str:
    return re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", title)


def _name(case: Element) -> str:
    """Bun gives the groups innermost first, and some releases escape their separator twice."""
    groups = case.get("classname", "").replace(" &gt; ", " > ").split(" > ")[::-1]
    return " > ".join(filter(None, [case.get("file", ""), *groups, case.get("name", "")]))


def _explained(failure: Failure, output: Output) -> Failure:
    """The report leaves the cause out. It is printed just above the test's name."""
    title = failure.test_id.partition(" > ")[2]
    above, found, _ = output.text.partition(f"\n(fail) {title}")
    last = re.split(r"(?m)^\((?:pass|fail|skip|todo)\) .*$", above[-20_000:])[-1]
    lines = (line for line in last.splitlines() if not re.fullmatch(r"\S+:|bun test .*", line))
    said = javascript_failure(failure.test_id, "\n".join(islice(lines, 200)), output, is_test=True)
    return replace(said, frames=said.frames or failure.frames) if found else failure
