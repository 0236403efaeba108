"""A Markdown file that stands for a request, typed as `/name arguments`."""

import re
import shlex
from dataclasses import dataclass

from spine_tui.settings.front_matter import split_front_matter

NAME = r"\w[\w.:-]{0,63}"
_PLACEHOLDER = re.compile(r"\$(?:ARGUMENTS\[(\d{1,2})\]|ARGUMENTS\b|(\d)(?!\d|[.,]\d))", re.ASCII)
_DESCRIPTION_CHARACTERS = 200


@dataclass(frozen=True)
class CustomCommand:
    name: str
    description: str
    hint: str  # of its arguments
    template: str

    def request(self, arguments: str) -> str:
        try:
            words = shlex.split(arguments)
        except ValueError:  # an apostrophe
            words = arguments.split()
        # Claude Code now counts from $0. Its older files, and other agents', count from $1.
        first = int(not any(found[2] == "0" for found in _PLACEHOLDER.finditer(self.template)))
        is_used = False

        def fill(found: re.Match[str]) -> str:
            nonlocal is_used
            index = int(found[1]) if found[1] else int(found[2]) - first if found[2] else None
            if index is not None and index >= len(words):
                return found[0]
            is_used = True
            return arguments if index is None else words[index]

        text = _PLACEHOLDER.sub(fill, self.template)
        return text if is_used else f"{text}\n\n{arguments}".strip()


def checked_name(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise ValueError("its name must be one word of at most 64 letters, digits and dashes")
    return name.lower()


def parse_command(name: str, text: str) -> CustomCommand:
    fields, body = split_front_matter(text)
    if not body:
        raise ValueError("it is empty")
    description = fields.get("description") or body.partition("\n")[0].lstrip("# ")
    hint = fields.get("argument-hint", "")
    return CustomCommand(checked_name(name), description[:_DESCRIPTION_CHARACTERS], hint, body)
