"""What the user has allowed in each project. Kept with the user, where no clone can write it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from platformdirs import user_config_path
from pydantic import BaseModel, TypeAdapter, ValidationError

from spine_tui.settings.schema import SettingsError
from spine_tui.workspace.files import read_file, write_atomically


def user_folder() -> Path:
    return user_config_path("spine-tui")


class Approved(BaseModel):
    trusted_config: str | None = None  # the hash of the file that was trusted
    checks: list[str] = []
    patterns: list[str] = []


_FILE = TypeAdapter(dict[str, Approved])


class Approvals:
    def __init__(self, root: Path) -> None:
        self._key = str(root)
        self._path = user_folder() / "approvals.json"

    def current(self) -> Approved:
        return self._read().get(self._key, Approved())

    def add(
        self,
        *,
        checks: tuple[str, ...] = (),
        patterns: tuple[str, ...] = (),
        trusted_config: str | None = None,
    ) -> None:
        with self._changing() as projects:
            approved = projects.setdefault(self._key, Approved())
            approved.checks += [new for new in checks if new not in approved.checks]
            approved.patterns += [new for new in patterns if new not in approved.patterns]
            approved.trusted_config = trusted_config or approved.trusted_config

    def revoke(self) -> None:
        with self._changing() as projects:
            projects.pop(self._key, None)

    @contextmanager
    def _changing(self) -> Iterator[dict[str, Approved]]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self._path.with_suffix(".lock")):
            projects = self._read()
            yield projects
            write_atomically(self._path, _FILE.dump_json(projects, indent=2), 0o600)

    def _read(self) -> dict[str, Approved]:
        try:
            return _FILE.validate_json(read_file(self._path) or b"{}")
        except ValidationError as error:
            raise SettingsError(
                f"{self._path} is damaged. Delete it; you will be asked for approvals again."
            ) from error
