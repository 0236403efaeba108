"""What the user has allowed in each project. Kept with the user, where no clone can write it."""

from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from spine_tui.settings.preferences import Preference, user_folder


class Approved(BaseModel):
    trusted_config: str | None = None  # the hash of the file that was trusted
    trusted_files: dict[str, str] = {}  # likewise for skills, commands and .mcp.json, by path
    checks: list[str] = []
    patterns: list[str] = []
    unconfined: bool = False  # its checks may run with no sandbox


_BY_PROJECT = TypeAdapter(dict[str, Approved])
_FILE = Preference[dict[str, Approved]](
    lambda: user_folder() / "approvals.json",
    _BY_PROJECT.validate_json,
    lambda projects: _BY_PROJECT.dump_json(projects, indent=2),
    if_damaged="Delete it; you will be asked for approvals again.",
)


class Approvals:
    def __init__(self, root: Path) -> None:
        self._key = str(root)

    def current(self) -> Approved:
        return _FILE.read().get(self._key, Approved())

    def add(
        self,
        *,
        checks: tuple[str, ...] = (),
        patterns: tuple[str, ...] = (),
        trusted_config: str | None = None,
        trusted_files: dict[str, str] | None = None,
        unconfined: bool = False,
    ) -> None:
        def added(projects: dict[str, Approved]) -> dict[str, Approved]:
            approved = projects.setdefault(self._key, Approved())
            approved.checks += [new for new in checks if new not in approved.checks]
            approved.patterns += [new for new in patterns if new not in approved.patterns]
            approved.trusted_config = trusted_config or approved.trusted_config
            approved.trusted_files |= trusted_files or {}
            approved.unconfined |= unconfined
            return projects

        _FILE.update(added)

    def revoke(self) -> None:
        _FILE.update(lambda projects: {key: v for key, v in projects.items() if key != self._key})
