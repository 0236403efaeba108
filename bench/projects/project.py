"""A project as its file in `data/` describes it."""

import re
import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from bench.sources import CACHE

HOME = CACHE / "projects"
DATA = Path(__file__).with_name("data")


class _Data(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Change(_Data):
    """A departure from the published source."""

    why: str
    run: str


class Bug(_Data):
    path: str
    function: str
    right: str  # as published; the file has it once
    broken: str
    wrong: str  # a patch that the project's own tests refuse
    test: str  # a part of the name of a test that the broken line fails


class Project(_Data):
    name: str
    runner: str
    kind: str  # the language, and what is notable about the set-up
    sources: dict[str, str]  # folder: "REGISTRY NAME VERSION", from pypi, npm or debian
    tools: tuple[str, ...]  # programs, as toolchains.py names them
    libraries: tuple[str, ...] = ()  # Debian's, for Java and Ruby
    changes: tuple[Change, ...] = ()
    ignore: tuple[str, ...] = ()  # added to .gitignore
    setup: tuple[str, ...] = ()
    test: str  # what its developer types
    bug: Bug

    @property
    def version(self) -> str:
        """Upstream's, of the first source."""
        return re.split(r"[-+]", next(iter(self.sources.values())).split()[-1])[0]

    @property
    def folder(self) -> Path:
        return HOME / self.name


def load() -> dict[str, Project]:
    return {
        file.stem: Project(name=file.stem, **tomllib.loads(file.read_text()))
        for file in sorted(DATA.glob("*.toml"))
    }
