"""Variables that a patch leaves unused. A test that passes by luck often ignores an input. Pure."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from spine_tui.languages.nodes import identifiers, text_of
from spine_tui.languages.symbols import Symbol
from spine_tui.workflow.judging.rewritten import rewritten_functions
from spine_tui.workspace.patch import Patch

_DECLARES = re.compile(r"parameter|^assignment$|declarator$|^let_declaration$")
_READS = "value", "right", "type"  # the fields of a declaration that declare nothing
_RECEIVERS = "self", "cls"


def left_unused(code: Patch) -> str:
    """A reason for doubt, or nothing."""
    for path in code.files:
        for was, now in rewritten_functions(path, code[path]):
            for name in _unused(now):
                if was and len(_mentions(was)[name]) > 1:
                    return f"After it, `{now.name}` never uses `{name}`."
    return ""


def _unused(function: Symbol) -> Iterator[str]:
    for name, [node, *others] in _mentions(function).items():
        if not others and _is_declared(node) and name not in (*_RECEIVERS, function.bare_name):
            yield name


def _mentions(function: Symbol) -> defaultdict[str, list[Node]]:
    found = defaultdict[str, list[Node]](list)
    for node in identifiers(function.definition):
        found[text_of(node)].append(node)
    return found


def _is_declared(node: Node) -> bool:
    if not (node.parent and _DECLARES.search(node.parent.type)):
        return False
    return node not in map(node.parent.child_by_field_name, _READS)
