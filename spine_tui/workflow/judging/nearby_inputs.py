"""Copies of a test file in which each test is given a slightly different input. Pure."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from tree_sitter import Node

from spine_tui.editing.syntax import new_syntax_error
from spine_tui.languages.inventory import Declared, tests_with_nodes
from spine_tui.languages.nodes import callee_text, descendants, text_of

_STRING = re.compile(r"""([rbu]?)(['"])((?:(?!\2).)*)\2""")
_NOT_UNDER_TEST = re.compile(r"(?i)assert|expect|equal|should|raises|require|patch|skip|^t\.\w+$")
_LISTS = ("list", "array", "array_expression")
_OPPOSITES = {"True": "False", "False": "True", "true": "false", "false": "true"}


@dataclass(frozen=True)
class Varied:
    test: Declared
    line: int
    was: str
    now: str


def varied(path: str, source: bytes, seed: int) -> tuple[bytes, list[Varied]]:
    """One literal changes in each test, since a test tells only of its first failure."""
    chosen: list[tuple[Node, Varied]] = []
    for test, nodes in tests_with_nodes(path, source):
        inputs = [found for node in nodes for found in _inputs(node)]
        Random(test.label).shuffle(inputs)
        if inputs:
            node = inputs[seed % len(inputs)]
            now = Random(f"{test.label}{seed}").choice(_neighbours(node))
            chosen.append((node, Varied(test, node.start_point[0] + 1, text_of(node), now)))
    content, changes, free_until = source, [], len(source)
    for node, change in sorted(chosen, key=lambda pair: -pair[0].start_byte):
        if node.end_byte <= free_until:
            content = content[: node.start_byte] + change.now.encode() + content[node.end_byte :]
            free_until = node.start_byte
            changes.append(change)
    return (source, []) if new_syntax_error(path, source, content) else (content, changes[::-1])


def _inputs(test: Node) -> Iterator[Node]:
    return (node for node in descendants(test) if _neighbours(node) and _is_given(node, test))


def _is_given(node: Node, test: Node) -> bool:
    """To the code, through a call or a variable. Titles and expected values are not."""
    while node.parent and (node := node.parent) != test:
        if arguments := node.child_by_field_name("arguments"):
            return not _NOT_UNDER_TEST.search(callee_text(node, arguments))
        if node.type.endswith(("assignment", "declarator", "declaration")):
            return not _NOT_UNDER_TEST.search(text_of(node).partition("=")[0])
        if node.type.endswith("statement"):
            break
    return False


def _neighbours(node: Node) -> list[str]:
    if node.type in _LISTS and (items := [*map(text_of, node.named_children)]):
        return [f"[{', '.join(each)}]" for each in (items[:-1], [*items, items[-1]])]
    if node.child_count and "string" not in node.type:
        return []
    text = text_of(node)
    if "string" in node.type:
        if not ((literal := _STRING.fullmatch(text)) and node.child_count):
            return []
        prefix, quote, body = literal.groups()
        bodies = ["", f" {body}", f"{body} ", body * 2]
        bodies += [body.swapcase(), body[1:], body[:-1]] if "\\" not in body else []
        return [f"{prefix}{quote}{each}{quote}" for each in bodies if each != body]
    if node.parent and "string" in node.parent.type:
        return []
    if re.fullmatch(r"0|[1-9][0-9]{0,17}", text):
        return [str(n) for n in (0, int(text) - 1, int(text) + 1) if n != int(text)]
    return [_OPPOSITES[text]] if text in _OPPOSITES else []
