"""Finds the functions, methods and classes of a source file, by its language's `symbols.scm`."""

import inspect
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from tree_sitter import Node

from spine_tui.languages.language import Language, Marks, language_of
from spine_tui.languages.nodes import comments_above, descendants, is_comment, last_line, text_of
from spine_tui.workspace.lines import readable

Kind = Literal["function", "method", "class"]

_STAND_IN = re.compile(
    r"pass$|\.\.\.$|raise NotImplemented|(todo|unimplemented)!"
    r"|(throw|panic)\b.*(not.?(yet.?)?implemented|todo|unimplemented)",
    re.IGNORECASE,
)
_COMMENT_MARKS = re.compile(r"^\s*(?:/\*+!?|//[/!]?|#+|\*+(?!/)) ?|\*/\s*$")
_SCOPES = ("function", "class", "members", "namespace", "local")


@dataclass(frozen=True, eq=False)
class Symbol:
    """A definition. Lines count from 1, inclusive, and cover decorators and `export`.

    A symbol keeps its file's syntax tree alive: copy out what you need to store.
    """

    name: str
    kind: Kind
    language: Language
    source: bytes = field(repr=False)
    marks: Marks = field(repr=False)
    first: Node  # where it starts: a decorator, or `whole`
    whole: Node  # the definition with its wrappers
    definition: Node

    @cached_property
    def start_line(self) -> int:
        return self.first.start_point[0] + 1

    @cached_property
    def end_line(self) -> int:
        return last_line(self.whole)

    @property
    def bare_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def owner(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def body(self) -> Node | None:
        return self.definition.child_by_field_name("body")

    @property
    def signature_line(self) -> int:
        """The first line after the decorators."""
        decorators = self.marks["decorator"]
        children = (child for child in self.definition.children if child not in decorators)
        parts = (part for child in children for part in child.children or [child])
        code = (part for part in parts if part not in decorators and not is_comment(part))
        return next(code, self.first).start_point[0] + 1

    @property
    def body_line(self) -> int:
        """The line that opens the body."""
        if (body := self.body) is None:
            return self.signature_line
        if self.source.startswith(b"{", body.start_byte):
            return body.start_point[0] + 1
        heading = (n for n in self.definition.children if n.end_byte <= body.start_byte)
        return max((last_line(n) for n in heading if not is_comment(n)), default=self.start_line)

    @property
    def statements(self) -> list[Node]:
        return [n for n in self.body.named_children if not is_comment(n)] if self.body else []

    @property
    def docstring(self) -> Node | None:
        return next((n for n in self.statements[:1] if n in self.marks["docstring"]), None)

    @cached_property
    def lines(self) -> list[str]:
        """Its own text with its indentation, without code that shares its first or last line."""
        start = self.first.start_byte
        lead = self.source[start - self.first.start_point[1] : start]
        text = lead.removesuffix(lead.lstrip(b" \t")) + self.source[start : self.whole.end_byte]
        return re.split(r"\r?\n", text.decode(errors="surrogateescape"))

    @cached_property
    def header(self) -> str:
        """The source from the first line through the line that opens the body, dedented."""
        margin = re.compile(rf"^[ \t]{{0,{self.first.start_point[1]}}}")
        wanted = self.lines[: self.body_line - self.start_line + 1]
        return readable("\n".join(margin.sub("", line).rstrip() for line in wanted))

    @cached_property
    def doc(self) -> str:
        """The docstring, or else the comment block just above, as plain text."""
        if self.docstring:
            return unquoted(self.docstring)
        comments = [text_of(comment) for comment in comments_above(self.first, self.source)]
        lines = [line for comment in comments for line in comment.splitlines()]
        return "\n".join(_COMMENT_MARKS.sub("", line).rstrip() for line in lines).strip()

    @cached_property
    def references(self) -> frozenset[str]:
        """The identifiers used inside, attribute names included."""
        own_name = self.definition.child_by_field_name("name")
        return frozenset(text_of(n) for n in self.language.identifiers(self.whole) if n != own_name)

    @property
    def is_stub(self) -> bool:
        """Whether a function's body only stands in for one."""
        has_block = self.body and re.search("block|compound|body", self.body.type)
        stands_in = (n == self.docstring or _STAND_IN.match(text_of(n)) for n in self.statements)
        return bool(has_block) and self.kind != "class" and all(stands_in)


def find_symbols(path: str, source: bytes) -> list[Symbol]:
    """The definitions in source order. A nested function is part of its parent."""
    if (language := language_of(path)) is None:
        return []
    marks, symbols = language.marks(language.parse(source)), []
    roles = {node: role for role in _SCOPES for node in marks[role]}
    around = [(len(source) + 1, "", "namespace")]  # the end, name and role of each open scope
    for node in sorted(roles, key=lambda node: (node.start_byte, -node.end_byte)):
        while around[-1][0] <= node.start_byte:
            around.pop()
        _, scope, outer = around[-1]
        if outer in ("function", "local"):
            continue
        role, own = roles[node], _own_name(language, marks, node)
        name = ".".join(filter(None, (scope, own)))
        is_anonymous_holder = not own and role in ("class", "members")
        around.append((node.end_byte, name, "namespace" if is_anonymous_holder else role))
        if own and role in ("function", "class"):
            is_method = outer != "namespace" or "." in own
            kind: Kind = "class" if role == "class" else "method" if is_method else "function"
            whole = _with_wrappers(node, marks)
            first = first_decorator(whole, marks)
            symbols.append(Symbol(name, kind, language, source, marks, first, whole, node))
    return symbols


def unquoted(docstring: Node) -> str:
    quoted = re.fullmatch(r"\w*(\"\"\"|'''|.)(.*)\1", text_of(docstring), re.DOTALL)
    return inspect.cleandoc(quoted[2].replace("\r\n", "\n")).strip() if quoted else ""


def first_decorator(node: Node, marks: Marks) -> Node:
    """Of those that stand before the node as its siblings. The node itself if it has none."""
    above = node.prev_named_sibling if marks["decorator"] else None
    while above and (above in marks["decorator"] or is_comment(above)):
        node, above = node if is_comment(above) else above, above.prev_named_sibling
    return node


def _own_name(language: Language, marks: Marks, node: Node) -> str:
    beside = parent.children if (parent := node.parent) and parent in marks["wrapper"] else []
    given = next((text_of(n) for n in beside if n in marks["name"]), "")
    owners = [
        # `Stack` from a receiver `(s *Stack[T])` or a type `&Stack<T>`.
        text_of(next((n for n in descendants(owner) if n.type == "type_identifier"), owner))
        for owner in marks["owner"].intersection(node.children)
    ]
    return ".".join(filter(None, [*owners, language.name_of(node, given)]))


def _with_wrappers(node: Node, marks: Marks) -> Node:
    while (parent := node.parent) and parent in marks["wrapper"]:
        if sum(child.type == node.type for child in parent.children) > 1:
            break
        node = parent
    return node
