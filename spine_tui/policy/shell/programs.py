"""Looks a command up in programs.toml, whose opening comment explains each field."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from itertools import product
from typing import Any

from spine_tui.policy.effects import Effect, most_restrictive

_OPTION_LISTS = ("values", "texts", "scripts", "embeds", "code")


@dataclass(frozen=True)
class Program:
    effect: Effect = Effect.EXECUTE
    when: Mapping[Effect, Sequence[str]] = field(default_factory=dict)
    values: frozenset[str] = frozenset()
    texts: frozenset[str] = frozenset()
    scripts: frozenset[str] = frozenset()
    embeds: frozenset[str] = frozenset()
    code: frozenset[str] = frozenset()
    operands: str = "paths"
    language: str | None = None
    wraps: int | None = None
    traits: frozenset[str] = frozenset()

    def takes_value(self, option: str) -> bool:
        return any(option in group for group in (self.values, self.texts, self.scripts, self.code))


@dataclass
class Arguments:
    options: list[tuple[str, str | None]] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)
    embedded: list[list[str]] = field(default_factory=list)  # as after find's -exec
    rest: list[str] = field(default_factory=list)  # a subcommand or a wrapped command

    def values_of(self, names: frozenset[str]) -> list[str]:
        return [value for name, value in self.options if name in names and value is not None]


@dataclass(frozen=True)
class Invocation:
    """One level of a command: `git -C x stash drop` has three."""

    name: str
    program: Program
    arguments: Arguments
    effect: Effect


@dataclass(frozen=True)
class _Table:
    entries: Mapping[str, Mapping[str, Any]]
    aliases: Mapping[str, str]
    variables: Mapping[str, re.Pattern[str]]


def look_up(name: str, words: Sequence[str]) -> list[Invocation]:
    """The program and each subcommand below it; empty when the program is unknown."""
    table = _table()
    if name not in table.entries:
        name = re.sub(r"(?<=[a-z])-?[\d.]+$|(?<=^mkfs)\..*", "", name)  # python3.12, mkfs.ext4
    name = table.aliases.get(name, name)
    levels: list[Invocation] = []
    while name in table.entries:
        program = _program(name)
        arguments = _parse(program, words, name)
        effects = [effect for effect, tests in program.when.items() if _any_holds(tests, arguments)]
        below = f"{name} {arguments.rest[0]}" if arguments.rest else ""
        # An option that we do not know may have taken a value, or the subcommand may be one.
        if below not in table.entries or arguments.operands:
            effects.append(program.effect)
        if not levels and "toolchain" in program.traits and list(words) == ["--version"]:
            effects = []
        levels.append(
            Invocation(name, program, arguments, most_restrictive([Effect.READ, *effects]))
        )
        name, words = below, arguments.rest[1:]
    return levels


def variable_is(kind: str, name: str) -> bool:
    return _table().variables[kind].fullmatch(name) is not None


@cache
def _table() -> _Table:
    data = tomllib.loads(files(__package__).joinpath("programs.toml").read_text(encoding="utf-8"))
    entries: dict[str, dict[str, Any]] = defaultdict(dict)
    for effect, lines in data["effects"].items():
        for name in (name for line in lines for name in _spellings(line)):
            entries[name]["effect"] = effect
    for line, details in data["programs"].items():
        for name in _spellings(line):
            entries[name].update(details)
    parents = {" ".join(n.split()[:i]) for n in entries for i in range(1, len(n.split()))}
    for name in parents:
        entries.setdefault(name, {})
    return _Table(
        dict(entries),
        {alias: name for names, name in data["aliases"].items() for alias in names.split("|")},
        {kind: re.compile(pattern, re.VERBOSE) for kind, pattern in data["variables"].items()},
    )


def _spellings(line: str) -> Iterator[str]:
    return map(" ".join, product(*(word.split("|") for word in line.split())))


@cache
def _program(name: str) -> Program:
    entry = dict(_table().entries[name])
    when = {effect: entry.pop(effect) for effect in Effect if effect in entry}
    sets: dict[str, Any] = {
        k: frozenset(entry.pop(k, "").split()) for k in (*_OPTION_LISTS, "traits")
    }
    return Program(effect=Effect(entry.pop("effect", "execute")), when=when, **sets, **entry)


def _parse(program: Program, words: Sequence[str], name: str) -> Arguments:
    arguments, remaining, options_ended = Arguments(), iter(words), False
    if "bundled" in program.traits and words and words[0].isalpha():
        remaining = iter([f"-{words[0]}", *words[1:]])
    for word in remaining:
        if word in program.embeds:
            arguments.embedded.append(_embedded(remaining))
        elif word == "--" and not options_ended:
            arguments.options.append((word, None))
            options_ended = "single-dash" not in program.traits
        elif word.startswith("-") and word != "-" and not options_ended:
            arguments.options += _options(program, word, remaining)
        elif _starts_rest(program, name, word, arguments):
            arguments.rest = [word, *remaining]
        else:
            arguments.operands.append(word)
            if program.language in ("shell", "code") and program.wraps is None:
                arguments.operands += remaining  # what follows a script belongs to the script
    return arguments


def _starts_rest(program: Program, name: str, word: str, seen: Arguments) -> bool:
    if f"{name} {word}" in _table().entries:
        return not seen.operands or bool(seen.options) or seen.operands[0].startswith("+")
    return program.wraps is not None and len(seen.operands) >= program.wraps


def _embedded(remaining: Iterator[str]) -> list[str]:
    command: list[str] = []
    for word in remaining:
        if word == ";" or (word == "+" and command[-1:] == ["{}"]):
            break
        command.append(word)
    return command


def _options(program: Program, word: str, remaining: Iterator[str]) -> list[tuple[str, str | None]]:
    name, equals, value = word.partition("=")
    if word.startswith("--") or "single-dash" in program.traits or program.takes_value(word):
        if equals:
            return [(name, value)]
        return [(name, next(remaining, "") if program.takes_value(name) else None)]
    options: list[tuple[str, str | None]] = []
    for index, letter in enumerate(word[1:], start=2):
        if program.takes_value(f"-{letter}"):
            return [*options, (f"-{letter}", word[index:] or next(remaining, ""))]
        if not letter.isalnum():
            return [*options, ("-", word[index - 1 :])]
        options.append((f"-{letter}", None))
    return options


def _any_holds(conditions: Sequence[str], arguments: Arguments) -> bool:
    return any(all(_holds(term, arguments) for term in c.split()) for c in conditions)


def _holds(term: str, arguments: Arguments, *, abbreviated: bool = True) -> bool:
    operands = arguments.operands + arguments.rest[:1]
    if term[0] == "!":
        # An abbreviation may raise a command's class, but never excuse it.
        return not _holds(term[1:], arguments, abbreviated=False)
    if term[0] == "#":
        return len(arguments.operands) >= int(term[1:])
    if term[0] in "@^":
        candidates = operands if term[0] == "@" else operands[:1]
        return any(re.fullmatch(term[1:], operand, re.DOTALL) for operand in candidates)
    flags, _, pattern = term.partition("=")
    return any(
        (
            name == flag
            or (abbreviated and len(name) > 2 and name[1] == "-" and flag.startswith(name))
        )
        and (not pattern or re.fullmatch(pattern, value or "", re.DOTALL))
        for name, value in arguments.options
        for flag in flags.split("|")
    )
