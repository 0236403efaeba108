"""Finds the skills, commands and MCP servers that were set up for other agents.

The user's own are in force at once, and a project's when trusted. A bad file stops only itself.
"""

import io
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

from spine_tui.errors import SpineError
from spine_tui.settings.commands import CustomCommand, parse_command
from spine_tui.settings.mcp_json import parse_servers
from spine_tui.settings.schema import McpServer
from spine_tui.settings.skills import Skill, parse_skill
from spine_tui.workspace.files import fingerprint, read_file
from spine_tui.workspace.lines import require_utf8

MAX_FILES = 500  # of one folder of skills or commands
MAX_BYTES = 96 * 1024  # so that a command fits a request
_FOLDERS = (".claude", ".agents")  # of two with one name, the later wins


@dataclass
class AgentFiles:
    skills: dict[str, Skill] = field(default_factory=dict)
    commands: dict[str, CustomCommand] = field(default_factory=dict)
    servers: dict[str, McpServer] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)  # of the project's, by path
    untrusted: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    unusable: dict[str, str] = field(default_factory=dict)  # a command's name, and why


def home_folder() -> Path:
    return Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111 - pathlib's can raise


def find_agent_files(root: Path, trusted: Mapping[str, str]) -> AgentFiles:
    """Where the project and the user have the same name, the user's own is used."""
    found, home = AgentFiles(), home_folder()
    project = _Reader(found, root, trusted)
    project.read(root / ".mcp.json", "", project.add_servers)
    for reader in [*[project] * (root != home), _Reader(found, home, None)]:
        for folder in _FOLDERS:
            reader.read_commands(reader.top / folder / "commands")
        for folder in _FOLDERS:
            reader.read_skills(reader.top / folder / "skills")
    return found


@dataclass
class _Reader:
    found: AgentFiles
    top: Path
    trusted: Mapping[str, str] | None  # None: they are the user's own

    def read_commands(self, folder: Path) -> None:
        for path in self._bounded(folder, _files(folder, depth=3)):
            if path.suffix.lower() == ".md":
                name = ":".join(path.relative_to(folder).with_suffix("").parts)
                self.read(path, name, partial(self._add_command, name))

    def read_skills(self, folder: Path) -> None:
        for skill in self._bounded(folder, iter(_entries(folder))):
            for path in _entries(skill):
                if path.name.lower() == "skill.md":
                    self.read(path, skill.name, partial(self._add_skill, skill))

    def read(self, path: Path, name: str, add: Callable[[str], None]) -> None:
        shown = self._shown(path)
        try:
            if (content := read_file(path)) is None:
                return
            if len(content) > MAX_BYTES:
                raise ValueError(f"it is over the limit of {MAX_BYTES // 1024} KB")
            if self.trusted is not None:
                self.found.versions[shown] = version = fingerprint(content) or ""
                if self.trusted.get(shown) != version:
                    self.found.untrusted.append(shown)
                    why = f"{shown} came with the project. Read it, then run `spine-tui trust`."
                    self.found.unusable[name.lower()] = why
                    return
            require_utf8("it", content)
            add(io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read())
        except (ValueError, SpineError, OSError) as error:
            self.found.problems.append(why := f"Ignoring {shown}: {str(error).rstrip('.')}.")
            self.found.unusable[name.lower()] = why

    def add_servers(self, text: str) -> None:
        self.found.servers, problems = parse_servers(text)
        self.found.problems += [f"Ignoring, in .mcp.json, {problem}." for problem in problems]

    def _add_command(self, name: str, text: str) -> None:
        command = parse_command(name, text)
        self.found.commands[command.name] = command

    def _add_skill(self, folder: Path, text: str) -> None:
        skill = parse_skill(folder, self._shown(folder), text)
        if skill.for_model:
            self.found.skills[skill.name] = skill
        if skill.for_user:
            self.found.commands[skill.name] = skill.command

    def _shown(self, path: Path) -> str:
        return str(path if self.trusted is None else path.relative_to(self.top))

    def _bounded(self, folder: Path, paths: Iterator[Path]) -> list[Path]:
        kept = [*islice(paths, MAX_FILES)]
        if next(paths, None):
            text = f"Ignoring all but the first {MAX_FILES} entries of {self._shown(folder)}."
            self.found.problems.append(text)
        return kept


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError:
        return []


def _files(folder: Path, depth: int) -> Iterator[Path]:
    """With the folders on the way, so that empty ones count towards the caller's bound."""
    for path in _entries(folder):
        yield path
        if depth > 1:
            yield from _files(path, depth - 1)
