"""A new test made like one that exists, and put below it. Pure."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from spine_tui.editing.lexical import indent_of
from spine_tui.editing.regions import replace_lines
from spine_tui.languages.inventory import tests_with_nodes
from spine_tui.languages.language import Language, language_of
from spine_tui.languages.new_tests import indented
from spine_tui.languages.nodes import text_of
from spine_tui.workspace.lines import split_lines

_NEXT_CLAUSE = r"\s*(else|elif|except|finally|catch)\b"


@dataclass(frozen=True)
class Sibling:
    """The test that exists."""

    path: str
    source: bytes
    name: str
    last_line: int
    marks: tuple[str, ...]  # the annotations above its heading
    heading: str
    body: tuple[str, ...]
    closing: tuple[str, ...]

    @cached_property
    def language(self) -> Language:
        return language_of(self.path) or Language()

    @property
    def text(self) -> str:
        return "\n".join((*self.marks, self.heading, *self.body, *self.closing))

    @property
    def margin(self) -> str:
        """Of its statements."""
        return indent_of(next(filter(str.strip, self.body)))

    @property
    def opening(self) -> str:
        """How another test would begin, up to the part of its name that is its own."""
        shared = re.match(r"(?i)test", self.name) if self.name.isidentifier() else None
        before = self.heading.partition(self.name)[0]
        return "\n".join((*self.marks, before + (shared[0] if shared else "")))

    @cached_property
    def names(self) -> set[str]:
        """Those that a test below it can use."""
        known = self.language.visible_names(self.source, self.last_line)
        declared = (
            line.partition("=")[0]
            for line in split_lines(self.source)[: self.last_line]
            if len(indent_of(line)) <= len(indent_of(self.heading))
        )
        words = re.findall(r"\w+", re.sub(r"(['\"`]).*", "", "\n".join(declared)))
        return {*words} if known is None else known

    def opening_with(self, written: str) -> str:
        """Up to the first statement. `written` goes on from `opening`, and gives the name."""
        found = re.match(r"\w*" if self.name.isidentifier() else r"[^'\"`\\\n$#]*", written)
        opening = self.opening + ((found[0].rstrip() if found else "") or "_report")
        after, taken = self.heading.partition(self.name)[2], self.source.decode(errors="replace")
        while opening.rpartition("\n")[2].strip() + after[:1] in taken:
            opening += "_again" if self.name.isidentifier() else " again"
        return opening + after

    def followed_by(self, opening: str, statements: Sequence[str]) -> tuple[bytes, int]:
        """The file with the new test, and the line of its first statement."""
        ending = self.language.test_ending(self.text)
        body = (indented(each, self.margin) for each in (*statements, *[ending] * bool(ending)))
        gap = [""] * (1 if indent_of(self.heading) else self.language.blank_lines)
        text = "\n".join((*gap, opening, *body, *self.closing))
        content = replace_lines(self.path, self.source, self.last_line + 1, self.last_line, text)
        return content, self.last_line + len(gap) + opening.count("\n") + 2

    def statements_in(self, written: str) -> list[str]:
        """Of a body that may be cut off or run on: the whole ones, without comments."""
        statements, waiting = list[str](), list[str]()
        for line in written.split("\n"):
            if not waiting and (not line.strip() or line.strip().startswith(self.language.comment)):
                continue
            if not waiting and not line.startswith(self.margin):
                break
            goes_on = indent_of(line) != self.margin or re.match(_NEXT_CLAUSE, line)
            if not waiting and statements and goes_on:
                waiting = indented(statements.pop(), self.margin).split("\n")
            waiting.append(line.rstrip())
            if self._is_whole(statement := textwrap.dedent("\n".join(waiting))):
                statements, waiting = [*statements, statement], []
        return [each for each in statements if not re.match(self.language.test_plumbing, each)]

    def _is_whole(self, statement: str) -> bool:
        test = "\n".join((self.heading, indented(statement, self.margin), *self.closing))
        code = self.language.file_start + textwrap.dedent(test)
        opens = self.language.indented and statement.endswith(":")
        return not (opens or self.language.parse(f"{code}\n".encode()).has_error)


def siblings_in(path: str, source: bytes) -> Iterator[Sibling]:
    """The tests that have a heading of one line, and are not run for a list of cases."""
    lines, language = split_lines(source), language_of(path) or Language()
    for test, nodes in tests_with_nodes(path, source):
        last = nodes[-1].end_point[0] + 1
        own = lines[nodes[0].start_point[0] : last]
        at = next((n for n, line in enumerate(own) if test.name and test.name in line), None)
        if at is None or any("(" in mark for mark in own[:at]):
            continue
        heading, end = own[at], len(own) - (not language.indented)
        body, closing = own[at + 1 : end], own[end:]
        first = next(filter(str.strip, body), "")
        is_whole = heading.rstrip().endswith(":") if language.indented else closing
        is_plain = all(indent_of(line) == indent_of(heading) for line in closing)
        if is_whole and is_plain and len(indent_of(first)) > len(indent_of(heading)):
            yield Sibling(
                path, source, test.name, last, (*own[:at],), heading, (*body,), (*closing,)
            )


def with_imports(path: str, content: bytes, statements: Sequence[str]) -> bytes:
    """Each joins the first run of imports that begin with its word, in alphabetical order."""
    language = language_of(path) or Language()
    for statement in statements:
        root = language.parse(content)
        imports = sorted(language.marks(root)["import"] & {*root.named_children}, key=_row)
        alike = [node for node in imports if text_of(node).split()[0] == statement.split()[0]]
        run = [node for at, node in enumerate(alike) if _row(node) == _row(alike[0]) + at]
        earlier = [n for n in run if text_of(n) < statement or "__future__" in text_of(n)]
        above = earlier if run else imports
        row = above[-1].end_point[0] + 1 if above else _row(run[0]) if run else 0
        content = replace_lines(path, content, row + 1, row, statement)
    return content


def _row(node: Node) -> int:
    return node.start_point[0]
