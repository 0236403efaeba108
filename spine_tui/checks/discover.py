"""Finds a project's test command by looking at its files. Nothing in the project is run."""

import re
from pathlib import Path

from spine_tui.checks.runner import Check, plain_words, runners

__all__ = ["Check", "find_check", "plain_words"]


def find_check(root: Path, override: str | None) -> Check | None:
    """The user's own command if there is one, else the project's, else None."""
    # A stray test among a project's scripts must not outrank the project's own manifest.
    found = (r.detect(root) for r in sorted(runners(), key=lambda r: not r.has_manifest(root)))
    command = override if override and override.strip() else next(filter(None, found), None)
    if command is None:
        return None
    text = " ".join(word.replace(" ", "_") for word in plain_words(command))
    text = re.sub(r"^(\w+=\S* )*((uv|poetry|pdm|pipenv|hatch) run )?", "", text)
    names = (r.name for r in runners() if re.match(rf"(\S*/)?({r.command})( |$)", text))
    return Check(command, next(names, "generic"))
