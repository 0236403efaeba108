"""Whether a shell command reaches a path that a deny rule covers."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from spine_tui.policy.denied_paths import DeniedPaths
from spine_tui.policy.effects import Effect
from spine_tui.policy.rules import Rules
from spine_tui.policy.shell.analysis import Analysis, Part
from spine_tui.policy.shell.words import UNKNOWN

_MAX_MATCHES = 20_000
_CHANGES = (Effect.WRITE, Effect.DESTRUCTIVE)
# They show or use names, and nothing of what is in a file.
_NAMES_ONLY = re.compile(
    r"ls|tree|find|fd|du|stat|cd|pushd|test|\[|echo|printf|realpath|dirname|basename|mkdir|xargs"
    r"|git (status|ls-files|branch|rev-parse|add|commit|push|fetch|tag|remote)\b.*"
)
_SEARCHES = re.compile(r"rg|ag|ack|git grep")  # these take in the current folder by default
_RECURSIVE = re.compile(r"-[A-Za-z]*[rR][A-Za-z]*|--(dereference-)?recursive|.*recurse")
_LOGS_CONTENT = re.compile(r"-[pucLSGUm].*|--(patch|cc|word-diff|unified|color-words|binary).*")
_IN_CODE = re.compile(r"[^\s\"'`(),;:=<>|&\0]+")


@dataclass(frozen=True)
class Reach:
    rule: str
    part: Part
    certain: bool  # else only running it would tell


def reaches(command: str, analysis: Analysis, root: Path, rules: Rules) -> list[Reach]:
    if not (rules.unreadable or rules.unwritable):
        return []
    hidden, fixed = DeniedPaths(root, rules.unreadable), DeniedPaths(root, rules.unwritable)
    found = []
    for part in analysis.parts:
        guards = [hidden, fixed] if part.effect in _CHANGES else [hidden]
        paths = [*_paths(part, root)]
        rule = _first(guard.rule_for(path) for guard in guards for path in paths)
        if not rule and part.effect is Effect.EXECUTE:
            rule = _named_in(command, hidden, root)
        if rule:
            found.append(Reach(rule, part, certain=True))
        elif not _NAMES_ONLY.fullmatch(part.name):
            folders = paths or ([*part.folders] if _searches(part) else [])
            inside = [p for p in folders if not os.path.relpath(root / p, root).startswith("..")]
            if rule := _first(guard.rule_below(path) for guard in guards for path in inside):
                found.append(Reach(rule, part, certain=_searches(part)))
            elif _reads_unnamed_files(part) and (rule := hidden.rule_below(".")):
                found.append(Reach(rule, part, certain=False))
    return found


def _first(rules: Iterable[str | None]) -> str | None:
    return next(filter(None, rules), None)


def _paths(part: Part, root: Path) -> Iterator[str]:
    for folder in part.folders:
        for word in part.paths:
            word = word.partition(":")[2] or word if part.name.startswith("git ") else word
            path = os.path.expanduser(word if word[0] == "~" else os.path.join(folder, word))  # noqa: PTH111, PTH118
            if UNKNOWN not in path:
                yield path
                yield from islice(glob.iglob(path, root_dir=root), _MAX_MATCHES)  # noqa: PTH207


def _named_in(code: str, hidden: DeniedPaths, root: Path) -> str | None:
    """As in `python -c "print(open('.env').read())"`."""
    files = (word for word in set(_IN_CODE.findall(code)) if os.path.isfile(root / word))  # noqa: PTH113
    return _first(map(hidden.rule_for, files))


def _searches(part: Part) -> bool:
    recurses = part.name == "grep" and any(map(_RECURSIVE.fullmatch, part.words))
    return recurses or _SEARCHES.fullmatch(part.name) is not None


def _reads_unnamed_files(part: Part) -> bool:
    if part.name == "git log":
        return any(map(_LOGS_CONTENT.fullmatch, part.words))
    unknown = any(UNKNOWN in path for path in (*part.paths, *part.folders))
    runs_code = part.effect in (Effect.EXECUTE, Effect.SPAWN)
    return unknown or runs_code or part.name.startswith("git ")
