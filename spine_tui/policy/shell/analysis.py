"""Classifies a shell command by its effects, without running it or touching the disk."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from spine_tui.policy.effects import Effect, most_restrictive, strongest_first
from spine_tui.policy.shell.grammar import TooComplexError
from spine_tui.policy.shell.languages import READERS, Finding
from spine_tui.policy.shell.programs import Invocation, look_up, variable_is
from spine_tui.policy.shell.script import MAX_NESTING, MAX_STEPS, Script, Step
from spine_tui.policy.shell.words import UNKNOWN, join_words

_MAX_LENGTH = 100_000
# A wrapper's script is parsed again, so the total is limited as well as the command.
_MAX_PARSED = 4 * _MAX_LENGTH
_SYSTEM_FOLDER = re.compile(r"(?:/usr|/usr/local|/opt/homebrew|/opt/local)?/s?bin")
_DISK = re.compile(r"/dev/(?:[shv]d[a-z]|xvd|nvme|mmcblk|r?disk|mapper/|md\d|loop\d|k?mem)")
_HARMLESS_PATH = re.compile(r"/dev/(?:null|zero|u?random|tty|std(?:in|out|err)|fd/\d+)")
_PHRASES = {
    Effect.DESTRUCTIVE: "may destroy data",
    Effect.SPAWN: "may leave a process running",
    Effect.EXECUTE: "runs project or unknown code",
    Effect.NETWORK: "talks to another host",
    Effect.WRITE: "changes files",
    Effect.READ: "only reads",
}


@dataclass(frozen=True)
class Part:
    """One thing that a command does: a program it runs, a redirection or a risky assignment."""

    words: tuple[str, ...]
    effect: Effect
    name: str = ""  # the program and its subcommands, when the table knows them
    paths: tuple[str, ...] = ()  # the words that may name files; UNKNOWN marks unknown text
    folders: tuple[str, ...] = (".",)  # what those may be relative to
    network: bool = False  # true as well for installers, whose class is `execute`
    elevated: bool = False
    runs_input: bool = False  # it runs code that arrives through a pipe or a substitution
    wrapper: "Part | None" = None

    @property
    def text(self) -> str:
        """A short line for messages, free of control characters."""
        line = join_words(self.words).replace(UNKNOWN, "…")
        line = line if len(line) <= 80 else f"{line[:79]}…"
        return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)


@dataclass(frozen=True)
class Analysis:
    effect: Effect
    effects: tuple[Effect, ...]  # strongest first
    reason: str
    parseable: bool
    parts: tuple[Part, ...]

    @property
    def runs_download(self) -> bool:
        """Whether fetched text could reach a shell or an interpreter, as in `curl ... | sh`."""
        return any(p.runs_input for p in self.parts) and Effect.NETWORK in self.effects


def analyse(command: str) -> Analysis:
    analyser = _Analyser()
    try:
        if len(command) > _MAX_LENGTH:
            raise TooComplexError(f"it is longer than {_MAX_LENGTH:,} characters")
        analyser.script(command.removeprefix("\ufeff"), (".",), None, 0)
    except TooComplexError as error:
        reason = f"the command is assumed to be destructive because {error}"
        return Analysis(Effect.DESTRUCTIVE, (Effect.DESTRUCTIVE,), reason, False, ())
    parts = tuple(dict.fromkeys(analyser.parts))
    floor = [] if analyser.parseable else [Effect.EXECUTE]
    effects = strongest_first([*floor, *(part.effect for part in parts)]) or (Effect.READ,)
    reason = _reason(parts, effects[0], analyser.parseable)
    return Analysis(effects[0], effects, reason, analyser.parseable, parts)


def describe(part: Part) -> str:
    return f"`{part.text}` {_PHRASES[part.effect]}"


def _reason(parts: Sequence[Part], effect: Effect, parseable: bool) -> str:
    if not parseable and effect is Effect.EXECUTE:
        return "the command could not be parsed with certainty"
    if effect is Effect.READ:
        return "every part only reads"
    return describe(next(part for part in parts if part.effect is effect))


class _Analyser:
    def __init__(self) -> None:
        self.parts: list[Part] = []
        self.parseable = True
        self._parsed = 0

    def script(
        self, source: str, folders: tuple[str, ...], wrapper: Part | None, depth: int
    ) -> None:
        self._parsed += len(source)
        if self._parsed > _MAX_PARSED:
            raise TooComplexError("it passes too much text from one shell to another")
        script = Script(source.replace(UNKNOWN, "${_}") if wrapper else source, folders, depth)
        self.parseable &= script.parseable
        for step in script.steps:
            if step.kind == "command":
                self._command(step, wrapper, depth)
            elif step.kind == "assignment":
                self._assignment(step.words[0], step.folders, wrapper, depth)
            elif step.kind == "background":
                self._add(Part(step.words, Effect.SPAWN, "&", wrapper=wrapper))
            elif not _HARMLESS_PATH.fullmatch(step.words[1]):
                self._add(replace(_redirection(step), wrapper=wrapper))

    def _add(self, part: Part) -> Part:
        if len(self.parts) >= MAX_STEPS:
            raise TooComplexError(f"it has more than {MAX_STEPS} parts")
        self.parts.append(part)
        return part

    def _assignment(
        self, word: str, folders: tuple[str, ...], wrapper: Part | None, depth: int
    ) -> None:
        name, _, value = word.partition("=")
        names_command = variable_is("command", name)
        if names_command and value in ("", ":", "true", "cat", "less"):
            return
        if names_command or variable_is("loader", name):
            part = self._add(Part((word,), Effect.EXECUTE, wrapper=wrapper))
            if names_command:
                self.script(value, folders, part, depth + 1)

    def _command(self, step: Step, wrapper: Part | None, depth: int) -> None:
        if depth >= MAX_NESTING:
            raise TooComplexError(f"it is nested more than {MAX_NESTING} levels deep")
        first, *arguments = step.words
        if re.match(r"[A-Za-z_]\w*=", first) or first == UNKNOWN:  # as after `env`, or `$SUDO rm`
            if first == UNKNOWN:
                self._add(Part(step.words, Effect.EXECUTE, runs_input=True, wrapper=wrapper))
            self._assignment(first, step.folders, wrapper, depth)
            if arguments and not arguments[0].startswith("-"):
                self._command(replace(step, words=tuple(arguments)), wrapper, depth + 1)
            return
        folder, name = posixpath.split(first)
        trusted = not folder or _SYSTEM_FOLDER.fullmatch(folder)
        levels = look_up(name, arguments) if trusted or folder.endswith("bin") else []
        if not levels:
            paths = _paths([word.partition("=")[2] or word for word in arguments])
            self._add(Part(step.words, Effect.EXECUTE, "", paths, step.folders, wrapper=wrapper))
            return
        if not trusted:  # a program in the project's own bin folder may be anything
            levels[0] = replace(
                levels[0], effect=most_restrictive([levels[0].effect, Effect.EXECUTE])
            )
        words = (name, *arguments) if trusted else step.words
        self._known(replace(step, words=words), levels, wrapper, depth + 1)

    def _known(
        self, step: Step, levels: list[Invocation], wrapper: Part | None, depth: int
    ) -> None:
        last = levels[-1]
        traits = {trait for level in levels for trait in level.program.traits}
        code, reads_code = _code_given(last, step.stdin)
        findings = [READERS[last.program.language](text) for text in code if last.program.language]
        findings += [
            Finding(scripts=tuple(x.arguments.values_of(x.program.scripts))) for x in levels
        ]
        effects = [level.effect for level in levels] + [finding.effect for finding in findings]
        named = [path for level in levels for path in _path_words(level)]
        part = self._add(
            Part(
                step.words,
                most_restrictive(effects),
                last.name,
                _paths(named + [path for finding in findings for path in finding.paths]),
                step.folders,
                network=Effect.NETWORK in effects or "online" in traits,
                elevated="elevates" in traits,
                runs_input=reads_code,
                wrapper=wrapper,
            )
        )
        # Paths on another machine or in a container say nothing about this project's folder.
        folders = () if "remote" in traits else step.folders
        for script in (script for finding in findings for script in finding.scripts):
            self.script(script, folders, part, depth)
        for words in _wrapped(last):
            self._command(Step("command", tuple(words), folders, step.stdin), part, depth)
        if "assigns" in traits:
            for variable in last.arguments.operands + last.arguments.values_of(frozenset({"-v"})):
                assignment = variable if "=" in variable else f"{variable}={UNKNOWN}"
                self._assignment(assignment, folders, part, depth)


def _redirection(step: Step) -> Part:
    target = step.words[1]
    if target.startswith(("/dev/tcp/", "/dev/udp/")):
        return Part(step.words, Effect.NETWORK, step.words[0], network=True)
    effect = Effect.DESTRUCTIVE if _DISK.match(target) else Effect.WRITE
    effect = effect if step.kind == "output" else Effect.READ
    return Part(step.words, effect, step.words[0], (target,), step.folders)


def _code_given(level: Invocation, stdin: str | None) -> tuple[list[str], bool]:
    """The program text that an interpreter is handed, and whether some of it is out of sight."""
    program, arguments = level.program, level.arguments
    code = arguments.values_of(program.code)
    if program.language in ("sed", "awk"):
        return code or [operand for operand in arguments.operands if operand][:1], False
    if program.language == "sql":
        code += arguments.operands[1:] if "statements" in program.traits else []
        return code + ([] if stdin is None else [stdin]), False
    if program.language is None:
        return [], False
    flags = {name for name, _ in arguments.options}
    if "joins" in program.traits:
        code += [" ".join(arguments.rest)] if arguments.rest else []
    elif program.language == "shell" and "-c" in flags:
        code += arguments.operands[:1]
    file = arguments.operands[0] if arguments.operands and "joins" not in program.traits else "-"
    if file.startswith("/dev/fd/"):
        return code, True
    if (
        not (code or arguments.embedded)
        and stdin is not None
        and (file in ("-", "/dev/stdin") or "-s" in flags)
    ):
        return [stdin], True
    return code, any(text == UNKNOWN for text in code)


def _wrapped(level: Invocation) -> Iterator[list[str]]:
    program, arguments = level.program, level.arguments
    commands = list(arguments.embedded)
    if arguments.rest and "joins" not in program.traits and not _only_asks(level):
        commands.append(arguments.rest)
    marks = arguments.values_of(frozenset({"-I"})) or ["{}"]
    for words in filter(None, commands):
        if "feeds" in program.traits:
            filled = [word.replace(marks[0] or "{}", UNKNOWN) for word in words]
            yield filled if filled != words else [*words, UNKNOWN]
        else:
            yield words


def _only_asks(level: Invocation) -> bool:
    return level.name == "command" and any(n in ("-v", "-V") for n, _ in level.arguments.options)


def _path_words(level: Invocation) -> list[str]:
    program, arguments = level.program, level.arguments
    not_paths = program.texts | program.scripts | program.code
    values = [v for name, v in arguments.options if v and name not in not_paths]
    operands = [operand for operand in arguments.operands if operand]
    if program.operands == "text":
        return [value for name, value in arguments.options if value and name in program.values]
    if level.name in ("cd", "pushd") and operands in ([], ["-"]):
        return [UNKNOWN if operands else "~"]
    has_pattern = any(
        name in program.code or name in ("-f", "--file", "--files") for name, _ in arguments.options
    )
    if (program.operands == "pattern" and not has_pattern) or (
        program.language == "shell" and ("-c", None) in arguments.options
    ):
        operands = operands[1:]
    return values + [re.sub(r"^(?:[io]f=|@)", "", operand) for operand in operands]


def _paths(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(w for w in words if w and not _HARMLESS_PATH.fullmatch(w)))
