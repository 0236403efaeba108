"""What defines a check besides its tests: the scripts that it runs, and its runners' settings."""

import re
from collections.abc import Collection
from pathlib import Path

from spine_tui.checks.linters import lint_settings
from spine_tui.checks.runner import Check, runners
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
    wrapped = "\n".join(runner.starts(check, sources.root) for runner in runners())
    direct, behind = (
        {word.removeprefix("./") for word in _RUN_DIRECTLY.findall(text)} & sources.paths.keys()
        for text in (check.command, wrapped)
    )
    checks = filter(_SOUNDS_LIKE_A_CHECK.search, direct | behind)
    return frozenset(direct.difference(named).union(checks))


def settings_in(path: str, content: bytes, check: Check, root: Path) -> list[object]:
    """Equal for two versions of a file that configure the check alike."""
    text = content.decode("utf-8-sig", errors="replace")
    found = [runner.settings(path, text, check, root) for runner in runners()]
    return [part for part in (*found, lint_settings(path, text, check.linters)) if part]
