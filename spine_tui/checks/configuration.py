"""What defines a check besides its tests: the scripts that it runs, and its runners' settings."""

import re
from collections.abc import Collection
from posixpath import normpath

from spine_tui.checks.check import Check
from spine_tui.checks.linters import lint_settings
from spine_tui.checks.runner import runners
from spine_tui.languages.sources import Sources

# A file that is only compiled, linted or searched is no check script.
_RUN_DIRECTLY = re.compile(
    r"(?:^|[;&|]|\b(?:python[\d.]*|node|tsx|bash|sh|php|ruby|perl|run)\W?(?: +-[^\sm]\S*)* )"
    r"(?=\W*?([\w./-]+))",
    re.MULTILINE,
)
_SOUNDS_LIKE_A_CHECK = re.compile(r"(?i)(?<![a-z])(tests?|checks?|verify|specs?|smoke|ci)(?![a-z])")


def check_scripts(check: Check, sources: Sources, named: Collection[str]) -> frozenset[str]:
    """The project's own programs are run too: behind a wrapper, or where the task names them."""
    direct, behind = set[str](), set[str]()
    for suite in check.suites:
        folder = sources.root / suite.folder
        wrapped = "\n".join(runner.starts(suite.command, folder) for runner in runners())
        for found, text in ((direct, suite.command), (behind, wrapped)):
            words = _RUN_DIRECTLY.findall(text)
            found |= {normpath(f"./{suite.folder}/{word}") for word in words} & sources.paths.keys()
    checks = filter(_SOUNDS_LIKE_A_CHECK.search, direct | behind)
    return frozenset(direct.difference(named).union(checks))


def settings_in(path: str, content: bytes, check: Check) -> list[object]:
    """Equal for two versions of a file that configure the check alike."""
    text = content.decode("utf-8-sig", errors="replace")
    found = [runner.settings(path, text, check.command) for runner in runners()]
    return [part for part in (*found, lint_settings(path, text, check.linters)) if part]
