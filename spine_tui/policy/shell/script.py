"""Flattens a script into every simple command, redirection and assignment that it could run."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from tree_sitter import Node

from spine_tui.policy.shell.grammar import TooComplexError, is_backquoted, parse, text_of
from spine_tui.policy.shell.words import UNKNOWN, quoted, readings, substitutions, template

MAX_NESTING = 64
MAX_STEPS = 2000
_MAX_VALUES = 32
_MAX_VALUE_LENGTH = 1000
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_SIMPLE = ("command", "declaration_command", "unset_command")
_SCOPES = ("subshell", "command_substitution", "process_substitution")
_RESERVED = frozenset("{ } ! if then else elif fi do done case esac while until for".split())  # noqa: SIM905
# Bash evaluates an array subscript even when it arrives as quoted text.
_CODE_IN_SUBSCRIPT = re.compile(r"\w\[[^\]]{0,200}?(?:\$\(|`)")
_EVALUATE_NAMES = ("read", "printf", "test", "let", "declare", "typeset", "local", "unset", "wait")

Kind = Literal["command", "input", "output", "assignment", "background"]


@dataclass(frozen=True)
class Step:
    kind: Kind
    words: tuple[str, ...]
    folders: tuple[str, ...]  # where it may run, relative to where the script started
    stdin: str | None = None  # None when nothing is fed to it


class Script:
    """Walks the source as it is made."""

    def __init__(self, source: str, folders: tuple[str, ...], depth: int) -> None:
        self.steps: list[Step] = []
        self.parseable = True
        self._folders = folders
        self._depth = depth
        self._variables: dict[str, list[str]] = {"HOME": ["~"], "PWD": ["."]}
        self._trailing: dict[int, list[Node]] = {}  # redirections, by the command they follow
        self._output = UNKNOWN  # what the last command printed
        self._piped: str | None = None
        self._walk_source(source)

    def _walk_source(self, source: str) -> None:
        root, parseable = parse(source)
        self._walk(root)
        self._trailing.clear()
        if not parseable:
            self.parseable = False
            # The tree may hide commands, so also take a crude look at the text.
            for piece in re.split(r"[\n;&|(){}`]", re.sub(r"\\\n|[\\'\"]", "", source)):
                if words := [
                    word for word in piece.replace(",", " ").split() if word not in _RESERVED
                ]:
                    self._add("command", words)

    def _add(self, kind: Kind, words: Sequence[str], stdin: str | None = None) -> None:
        if len(self.steps) >= MAX_STEPS:
            raise TooComplexError(f"it has more than {MAX_STEPS} parts")
        self.steps.append(Step(kind, tuple(words), self._folders, stdin))

    @contextmanager
    def _nested(self, *, own_folder: bool) -> Iterator[None]:
        if self._depth >= MAX_NESTING:
            raise TooComplexError(f"it is nested more than {MAX_NESTING} levels deep")
        folders = self._folders
        self._depth += 1
        yield
        self._depth -= 1
        if own_folder:
            self._folders = folders

    def _walk(self, node: Node) -> None:
        with self._nested(own_folder=node.type in _SCOPES):
            if node.type in _SIMPLE:
                self._command(node)
            elif node.type in ("list", "redirected_statement"):
                self._chain(node)
            elif node.type in _REDIRECTS:
                self._redirect(node)
            elif node.type == "variable_assignment":
                self._assignment(node)
            elif node.type == "for_statement":
                self._loop(node)
            elif node.type in ("expansion", "regex", "extglob_pattern") or is_backquoted(node):
                self._scan(text_of(node))
            else:
                self._sequence(node)

    def _sequence(self, node: Node) -> None:
        if node.type == "test_command":
            self._distrust_subscripts(re.sub(r"\$\{\w+\[", "", text_of(node)))
        for child in node.children:
            before = self._folders
            if child.type in ("|", "|&") and node.type == "pipeline":
                self._piped = self._output
            elif child.type == "&" and node.type != "binary_expression":
                self._add("background", ["&"])
            elif child.is_named:
                self._walk(child)
            self._may_still_be_in(before)

    def _chain(self, node: Node) -> None:
        """Lists nest to the left, so a long `a && b && ...` is unrolled instead of recursed."""
        before, tails = self._folders, []
        while node.type in ("list", "redirected_statement"):
            first, *rest = node.children
            if node.type == "redirected_statement" and (owner := _last_command(first)):
                self._trailing[owner.id] = rest + self._trailing.get(owner.id, [])
            elif node.type == "redirected_statement":
                for redirect in rest:
                    self._walk(redirect)
            else:
                tails.append(rest)
            node = first
        self._walk(node)
        for tail in reversed(tails):
            # Only after `&&` is it certain that an earlier `cd` took place.
            certain = tail[0].type == "&&"
            for child in tail:
                reached = self._folders
                self._walk(child)
                if not certain:
                    self._may_still_be_in(before + reached)

    def _may_still_be_in(self, folders: tuple[str, ...]) -> None:
        merged = tuple(dict.fromkeys(folders + self._folders))
        self._folders = merged if len(merged) <= _MAX_VALUES else (".", UNKNOWN)

    def _command(self, node: Node) -> None:
        stdin, self._piped = self._piped, None
        words: list[Node] = []
        after: list[Node] = []
        for child in [*node.children, *self._trailing.pop(node.id, [])]:
            if child.type in _REDIRECTS:
                fed, arguments, rest = self._redirection(child)
                stdin = stdin if fed is None else fed
                words += arguments
                after += rest
            elif child.type in ("variable_assignment", "subshell", "comment"):
                self._walk(child)
            else:
                words.append(child)
        for word in words:
            self._piped = UNKNOWN if word.type == "process_substitution" else None
            self._walk(word)
        self._piped = None
        self._run(readings([template(word) for word in words], self._variables), stdin)
        for statement in after:
            self._walk(statement)

    def _run(self, variants: list[list[str]], stdin: str | None) -> None:
        for words in filter(None, variants):
            self._add("command", words, stdin)
            if words[0] in _RESERVED:
                self.parseable = False
            if words[0] in _EVALUATE_NAMES:
                self._distrust_subscripts(" ".join(words))
        self._output = "\n".join(_printed(words, stdin) for words in variants)
        if targets := [target for words in variants if (target := _cd_target(words))]:
            moved = tuple(_join(folder, target) for folder in self._folders for target in targets)
            self._folders = ()
            self._may_still_be_in(moved)

    def _redirect(self, node: Node) -> None:
        """A redirection of a whole loop or group, or of nothing."""
        _, arguments, after = self._redirection(node)
        if arguments:
            self.parseable = False
        for statement in after:
            self._walk(statement)

    def _redirection(self, node: Node) -> tuple[str | None, list[Node], list[Node]]:
        """The text it feeds, and the arguments and statements that the grammar files under it."""
        if node.type == "heredoc_redirect":
            return self._heredoc(node)
        operator = next(child.type for child in node.children if not child.is_named)
        operands = [child for child in node.named_children if child.type != "file_descriptor"]
        if operator.endswith("-") or not operands:
            return None, operands, []
        self._piped = UNKNOWN if ">" in operator else None  # `> >(sh)` feeds the command inside
        self._walk(operands[0])
        self._piped = None
        targets = self._values([template(operands[0])])
        if operator == "<<<":
            return "\n".join(targets), operands[1:], []
        for target in targets:
            if not (operator.endswith("&") and re.fullmatch(r"\d+-?|-", target)):
                self._add("output" if ">" in operator else "input", [operator, target])
        return None if ">" in operator else UNKNOWN, operands[1:], []

    def _heredoc(self, node: Node) -> tuple[str, list[Node], list[Node]]:
        body, expands, arguments, after = "", True, [], []
        for index, child in enumerate(node.children):
            if child.type == "heredoc_start":
                expands = re.search(r"['\"\\]", text_of(child)) is None
            elif child.type == "heredoc_body":
                body = text_of(child)
            elif child.type in _REDIRECTS:
                arguments += self._redirection(child)[1]
            elif node.field_name_for_child(index) == "argument":
                arguments.append(child)
            elif child.is_named:
                after.append(child)
        if expands:
            self._scan(body.replace("\\\n", ""))
        return body, arguments, after

    def _scan(self, text: str) -> None:
        if re.search(r"@P\}|\$\{[\s|]|[<>]\(", text) and text.startswith("${"):
            self.parseable = False  # each of these runs code from inside an expansion
        trailing, self._trailing = self._trailing, {}
        for source in substitutions(text):
            with self._nested(own_folder=True):
                self._walk_source(source)
        self._trailing = trailing

    def _distrust_subscripts(self, text: str) -> None:
        if _CODE_IN_SUBSCRIPT.search(text):
            self.parseable = False

    def _values(self, templates: Sequence[str]) -> list[str]:
        return [word for words in readings(templates, self._variables) for word in words]

    def _assignment(self, node: Node) -> None:
        self._sequence(node)
        name = re.split(r"[\[+=]", text_of(node))[0]
        value = node.child_by_field_name("value")
        values = self._values([quoted(template(value)) if value else ""])
        # It may sit in a branch that is never taken, so the variable may hold anything else too.
        self._bind(name, values, others=[UNKNOWN, *self._variables.get(name, [])])

    def _bind(self, name: str, values: list[str], others: list[str]) -> None:
        for value in values[:_MAX_VALUES]:
            self._distrust_subscripts(value)
            self._add("assignment", [f"{name}={value}"])
        known = [v if len(v) <= _MAX_VALUE_LENGTH else UNKNOWN for v in others + values]
        self._variables[name] = list(dict.fromkeys(known))[: _MAX_VALUES + 1]

    def _loop(self, node: Node) -> None:
        variable, body = node.child_by_field_name("variable"), node.child_by_field_name("body")
        if variable is None or body is None:
            self._sequence(node)
            return
        name, items = text_of(variable), node.children_by_field_name("value")
        for item in items:
            self._walk(item)
        rebound = re.search(rf"(?<![\w$/.{{-]){name}(?![\w/.])", text_of(body))
        earlier = [UNKNOWN, *self._variables.get(name, [])]
        values = self._values([template(item) for item in items]) or [UNKNOWN]
        self._bind(name, values, others=earlier if rebound else [])
        self._walk(body)
        self._variables[name] = list(dict.fromkeys(earlier + self._variables[name]))


def _last_command(node: Node) -> Node | None:
    """The grammar hangs a redirection on a whole list or pipeline; bash gives it to the end."""
    while node.type in ("list", "pipeline", "negated_command"):
        node = node.children[-1]
    return node if node.type in _SIMPLE else None


def _printed(words: list[str], stdin: str | None) -> str:
    if words == ["cat"] and stdin is not None:
        return stdin
    if words[:1] in (["echo"], ["printf"]):
        text = " ".join(word for word in words[1:] if not re.fullmatch(r"-[neE]+|%s(\\n)?", word))
        return text.replace("\\n", "\n")
    return UNKNOWN


def _cd_target(words: list[str]) -> str | None:
    name, *rest = [word for word in words if word not in ("builtin", "command", "time")] or [""]
    if name not in ("cd", "pushd", "popd"):
        return None
    targets = [word for word in rest if word not in ("-L", "-P", "--")]
    return targets[0] if targets and not targets[0].startswith(("-", "+")) else UNKNOWN


def _join(folder: str, target: str) -> str:
    joined = target if target.startswith("~") else posixpath.join(folder, target)
    return joined if len(joined) <= _MAX_VALUE_LENGTH else UNKNOWN
