"""The hook's second stage: reads the arguments of a call that another agent is about to make."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from spine_tui.policy.effects import Disposition, Effect, Posture
from spine_tui.policy.errors import HookError
from spine_tui.policy.paths import Place, locate, locate_word
from spine_tui.policy.permissions import find_hazard
from spine_tui.policy.receipt import Receipt
from spine_tui.policy.shell.powershell import as_posix

_PATH_KEYS = ("file_path", "filePath", "notebook_path", "path")
# Here the host keeps the hook's own entry, so a write could switch the hook off.
_HOST_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
_NOT_PLAIN = "the PowerShell command is not plain enough to be read with certainty"


def inspect_call(
    receipt: Receipt, *, root: Path, folder: str, manifest_path: str
) -> tuple[Disposition, str] | None:
    """A stricter disposition and its reason, if the arguments call for one."""
    ask = Disposition.ESCALATE if receipt.posture is Posture.INTERACTIVE else Disposition.DENY
    guarded = [Path(manifest_path), *(root / name for name in _HOST_SETTINGS)]
    objection = None
    for path in _texts(receipt.arguments, _PATH_KEYS):
        target = root / folder / os.path.expanduser(path)  # noqa: PTH111
        place = locate(str(target), root)
        if place is Place.UNKNOWN:
            return Disposition.DENY, f"{path!r} is not a valid path"
        if receipt.most_restrictive is not Effect.READ and (
            place is Place.PROTECTED or any(_is_same(target, file) for file in guarded)
        ):
            return Disposition.DENY, f"file tools may not change {path}"
        if place is Place.OUTSIDE:
            objection = f"{path} leads outside the project"
    for pattern in _texts(receipt.arguments, ("pattern",) if receipt.tool == "Glob" else ()):
        if Place.OUTSIDE in locate_word(pattern.partition("*")[0], folder, root):
            objection = f"{pattern} leads outside the project"
    for command in _texts(receipt.arguments, ("command",)):
        posix = as_posix(command) if receipt.tool == "PowerShell" else command
        hazard = _NOT_PLAIN if posix is None else find_hazard(posix, root=root, folder=folder)
        objection = hazard or objection
    return None if objection is None else (ask, objection)


def _texts(arguments: Mapping[str, Any], keys: tuple[str, ...]) -> list[str]:
    given = {key: arguments[key] for key in keys if arguments.get(key) is not None}
    for key, value in given.items():
        if not isinstance(value, str):
            raise HookError(f"the argument {key!r} must be a string to be inspected")
    return list(given.values())


def _is_same(one: Path, other: Path) -> bool:
    # Many file systems ignore letter case.
    return os.path.realpath(one).casefold() == os.path.realpath(other).casefold()
