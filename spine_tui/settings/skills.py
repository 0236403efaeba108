"""A skill: a folder whose `SKILL.md` says how to do one kind of job, and when."""

import re
from dataclasses import dataclass
from pathlib import Path

from spine_tui.settings.commands import NAME, CustomCommand, checked_name
from spine_tui.settings.front_matter import split_front_matter

_DESCRIPTION_CHARACTERS = 1024  # the format's own limit


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    folder: Path
    place: str  # that folder, as a command run in the project would name it
    has_files: bool  # besides SKILL.md
    hint: str = ""
    for_model: bool = True
    for_user: bool = True

    @property
    def instructions(self) -> str:
        where = f"\n\n(This skill's files are in {self.place})" * self.has_files
        return self.body.replace("${CLAUDE_SKILL_DIR}", self.place) + where

    @property
    def command(self) -> CustomCommand:
        return CustomCommand(self.name, self.description, self.hint, self.instructions)


def parse_skill(folder: Path, place: str, text: str) -> Skill:
    fields, body = split_front_matter(text)
    if not fields.get("description"):
        raise ValueError("it needs a `description:` in a header between `---` lines")
    if not body:
        raise ValueError("it has no instructions below its header")
    name = fields.get("name", "")
    return Skill(
        name=checked_name(name if re.fullmatch(NAME, name) else folder.name),
        description=fields["description"][:_DESCRIPTION_CHARACTERS],
        body=body,
        folder=folder,
        place=place,
        has_files=len([*folder.iterdir()]) > 1,
        hint=fields.get("argument-hint", ""),
        for_model=fields.get("disable-model-invocation", "").lower() not in ("true", "yes"),
        for_user=fields.get("user-invocable", "").lower() not in ("false", "no"),
    )
