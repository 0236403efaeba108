"""Declares a slash command. Help, the palette and completion all read `SLASH_COMMANDS`."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

Handler = Callable[[Any, str], Awaitable[None]]  # takes the `Commands`, and the rest of the line


@dataclass(frozen=True)
class SlashCommand:
    usage: str
    summary: str
    any_time: bool
    handler: Handler


SLASH_COMMANDS: dict[str, SlashCommand] = {}


def slash(usage: str, summary: str, *, any_time: bool = False) -> Callable[[Handler], Handler]:
    """`any_time`: it only looks, or must work in the middle of a run."""

    def register(handler: Handler) -> Handler:
        SLASH_COMMANDS[usage.split()[0]] = SlashCommand(usage, summary, any_time, handler)
        return handler

    return register


def works_any_time(line: str) -> bool:
    command = SLASH_COMMANDS.get(first_word(line)[0].lower())
    return command is not None and command.any_time


def first_word(text: str) -> tuple[str, str]:
    first, *rest = text.split(maxsplit=1) or [""]
    return first, "".join(rest)
