"""Which commands cannot do their job in the sandbox, or in a working copy."""

import re
from pathlib import Path

from spine_tui.policy.effects import Effect
from spine_tui.policy.paths import Place, locate_word
from spine_tui.policy.shell.analysis import Analysis, Part

# They need what the sandbox withholds: .git, credentials, a daemon's socket or other processes.
_ACT_ON_THE_MACHINE = frozenset(
    """
    apt apt-get aws az brew dnf docker docker-compose gcloud gh git glab helm kill killall kubectl
    pacman pkill podman scp service sftp ssh systemctl yum
    """.split()  # noqa: SIM905
)
# It works there, and outside it `git clean -x` would take the ledger and the undo copies.
_STAYS_INSIDE = "git clean"
_INSTALLERS = frozenset({"bun", "npm", "pnpm", "poetry", "uv", "yarn"})
_CHANGES = (Effect.WRITE, Effect.DESTRUCTIVE)
_DENIED = re.compile(
    "permission ?(denied|error)|EACCES|EPERM|operation not permitted|access ?(is )?denied"
    "|read-?only (file system|database)|unable to open database",
    re.IGNORECASE,
)


def was_denied(output: str) -> bool:
    return bool(_DENIED.search(output))


def acts_on_the_machine(analysis: Analysis) -> bool:
    return any(
        part.elevated
        or (
            part.effect is not Effect.READ
            and part.name.partition(" ")[0] in _ACT_ON_THE_MACHINE
            and part.name != _STAYS_INSIDE
        )
        for part in analysis.parts
    )


def changes_history(analysis: Analysis) -> bool:
    return any(
        part.effect is not Effect.READ and part.name.partition(" ")[0] in ("git", "gh", "glab")
        for part in analysis.parts
    )


def installs(analysis: Analysis) -> bool:
    return any(p.network and p.name.partition(" ")[0] in _INSTALLERS for p in analysis.parts)


def names_a_withheld_path(analysis: Analysis, root: Path) -> bool:
    def is_withheld(part: Part, place: Place) -> bool:
        return place is Place.OUTSIDE or (place is Place.PROTECTED and part.effect in _CHANGES)

    return any(
        is_withheld(part, place)
        for part in analysis.parts
        for path in part.paths
        for folder in part.folders
        for place in locate_word(path, folder, root)
    )
