"""Read a file's import statements as one statement for each name that they bind."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from spine_tui.languages.symbols import descendants, identifiers, text_of

_STATEMENTS = (
    "import_statement",
    "import_from_statement",
    "future_import_statement",
    "import_declaration",
    "use_declaration",
    "namespace_use_declaration",
    "preproc_include",
)
_REQUIRE = re.compile(r"(?:const|let|var)\s[^=]+=\s*require\(")
_GO_VERSION = re.compile(r"[/.]v\d+$")


class Import(NamedTuple):
    name: str  # dotted for Python's `import a.b`, `<stdio.h>` for a header
    statement: str


def is_import(node: Node) -> bool:
    if node.type in ("lexical_declaration", "variable_declaration"):
        return bool(_REQUIRE.match(text_of(node)))
    return node.type in _STATEMENTS


def imports_in(node: Node, fence: str) -> Iterator[Import]:
    statement = text_of(node).strip()
    if node.type == "preproc_include":
        yield Import(text_of(node.child_by_field_name("path")), statement)
    elif fence == "python":
        module = text_of(node.child_by_field_name("module_name"))
        for item in node.children_by_field_name("name"):
            name = text_of(item.child_by_field_name("alias") or item)
            if node.type != "future_import_statement":
                yield Import(name, f"from {module} " * bool(module) + f"import {text_of(item)}")
    elif fence == "go":
        for spec in (found for found in descendants(node) if found.type == "import_spec"):
            path = _GO_VERSION.sub("", text_of(spec.child_by_field_name("path")).strip('"`'))
            name = text_of(spec.child_by_field_name("name")) or path.rpartition("/")[2]
            yield Import(name, f"import {text_of(spec)}")
    elif listed := re.fullmatch(r"([^{}]*)\{([^{}]*)\}([^{}]*)", statement):
        yield from _listed(*listed.groups())
    elif names := list(identifiers(node)):
        yield Import(text_of(names[0 if _REQUIRE.match(statement) else -1]), statement)


def _listed(opening: str, items: str, closing: str) -> Iterator[Import]:
    """`import a, { b, c as d } from "m"`, `use m::{a, b};` and their like."""
    if default := re.fullmatch(r"import\s+(\w+)\s*,\s*", opening):
        yield Import(default[1], f"import {default[1]}{closing}")
        opening = "import "
    space = " " * opening.endswith(" ")
    for item in map(str.strip, items.split(",")):
        if names := re.findall(r"[\w$]+", opening if item == "self" else item):
            yield Import(names[-1], f"{opening}{{{space}{item}{space}}}{closing}")
