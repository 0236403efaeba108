"""What the rule and the scoring need to know about Python and JavaScript source."""

import ast
from collections.abc import Iterator

from tree_sitter import Node

from spine_tui.languages.language import language_of

Span = tuple[int, int]  # the first and last line, from 1

_FUNCTIONS = {"function_definition", "function_declaration", "method_definition"}
_FUNCTION_VALUES = {"function_expression", "arrow_function"}
_BINDINGS = {"variable_declarator": "value", "assignment_expression": "right", "pair": "value"}
_BODIES = {"module", "program", "block", "statement_block", "class_body", "object"}


def _nodes(node: Node) -> Iterator[Node]:
    yield node
    for child in node.children:
        yield from _nodes(child)


def meaning(path: str, source: bytes) -> str:
    """Equal for sources that differ only in formatting, comments and docstrings."""
    if not path.endswith(".py"):
        return _shape(language_of(path).parse(source))
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return repr(source)
    for node in ast.walk(tree):
        if isinstance(getattr(node, "body", None), list):
            node.body = [each for each in node.body if not _is_bare_constant(each)]
    return ast.dump(tree)


def _is_bare_constant(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _shape(node: Node) -> str:
    if node.type == "string":
        return repr(node.text[1:-1])
    if not node.children:
        return repr(node.text)
    parts = [_shape(child) for child in node.children if child.type not in ("comment", ";", ",")]
    if node.type == "parenthesized_expression":
        return "".join(parts[1:-1])
    return f"({node.type} {' '.join(parts)})"


def interface(path: str, source: bytes) -> set[tuple[str, str]]:
    """Public names, and their parameters. In JavaScript, what is exported or on a prototype."""
    if not path.endswith(".py"):
        names = (
            node.child_by_field_name("left").text.decode()
            for node in _nodes(language_of(path).parse(source))
            if node.type == "assignment_expression"
        )
        return {(name, "") for name in names if "exports." in name or ".prototype." in name}
    return set(_python_interface(ast.parse(source), ""))


def _python_interface(scope: ast.AST, owner: str) -> Iterator[tuple[str, str]]:
    for node in scope.body:
        name = getattr(node, "name", "_")
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) and (
            not name.startswith("_") or name == "__init__"
        ):
            yield owner + name, ""
            if isinstance(node, ast.ClassDef):
                yield from _python_interface(node, f"{owner}{name}.")
            else:
                arguments = (each for each in ast.walk(node.args) if isinstance(each, ast.arg))
                yield from ((owner + name, each.arg) for each in arguments)


def _span(node: Node) -> Span:
    return node.start_point[0] + 1, node.end_point[0] + 1


def _is_function(node: Node) -> bool:
    value = node.type in _BINDINGS and node.child_by_field_name(_BINDINGS[node.type])
    return node.type in _FUNCTIONS or bool(value and value.type in _FUNCTION_VALUES)


def _statement(node: Node) -> Node:
    while node.parent and node.parent.type not in _BODIES:
        node = node.parent
    return node


def place_of(path: str, source: bytes, lines: Span, indent: int | None = None) -> Span:
    """The smallest named function around the lines, or else the statements that they touch.

    An insertion gives the line before it, and its `indent`, which tells whether it is still inside.
    """
    root = language_of(path).parse(source)
    functions = [_statement(node) for node in _nodes(root) if _is_function(node)]
    around = [
        _span(node)
        for node in functions
        if _span(node)[0] <= lines[0] <= lines[1] <= _span(node)[1]
        and (indent is None or indent > node.start_point[1])
    ]
    if around:
        return around[-1]
    touched = [
        span
        for span in map(_span, _outer_statements(root))
        if span[0] <= lines[1] and lines[0] <= span[1]
    ]
    return min(span[0] for span in [lines, *touched]), max(span[1] for span in [lines, *touched])


def _outer_statements(body: Node) -> Iterator[Node]:
    """At the top level, with a class's members in place of the class."""
    for node in body.named_children:
        inner = node.child_by_field_name("definition") or node
        if inner.type in ("class_definition", "class_declaration"):
            yield from _outer_statements(inner.child_by_field_name("body"))
        else:
            yield node
