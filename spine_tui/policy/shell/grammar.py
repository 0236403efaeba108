"""Parses with tree-sitter-bash, and notices where it would read a script differently from bash."""

import re
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())
# The grammar takes quadratic time to recover from an error in a long run of these.
_MAX_OPERATORS = 3000
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff]")
_BLANK = re.compile(rb"(?:[ \t\n]|\\\n)*+")
_ESCAPE = re.compile(rb"\\.", re.DOTALL)
# Words inside these are read from the source text, so the grammar's view of them is not used.
_READ_AS_TEXT = frozenset({"string", "expansion", "arithmetic_expansion", "heredoc_body"})
# The grammar gives `[` the operators of `[[`, but to bash these redirect or end the command.
_NOT_IN_A_TEST = frozenset({"<", ">", ">>", "<<", ">=", "<=", "|", "||", "&", "&&"})


class TooComplexError(Exception):
    """A command is past a limit of size or nesting."""


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def parse(script: str) -> tuple[Node, bool]:
    """The syntax tree, and whether bash can be trusted to see the same one."""
    if script.count("|") + script.count("<<") > _MAX_OPERATORS:
        raise TooComplexError(f"it has more than {_MAX_OPERATORS} pipes and here-documents")
    if script.count("\r\n") == script.count("\n") and "\\\r" not in script:
        script = script.replace("\r\n", "\n")
    # To bash these are ordinary letters; the grammar takes some of them for spaces.
    source = _CONTROL.sub("\ufffd", script).encode() + b"\n"
    root = Parser(_BASH).parse(source).root_node
    # The grammar runs a line that starts with a backslash into the line before it.
    joined = (
        [n.start_byte for n in _nodes(root) if _swallows_newline(n)] if b"\n\\" in source else []
    )
    if joined:
        cuts = [0, *sorted(source.index(b"\\", start) for start in joined), len(source)]
        source = b" ".join(source[start:end] for start, end in pairwise(cuts))
        root = Parser(_BASH).parse(source).root_node
    whole = _BLANK.fullmatch(source[: root.start_byte] + source[root.end_byte :]) is not None
    return root, whole and not root.has_error and all(_agrees(n, source) for n in _nodes(root))


def _nodes(root: Node) -> list[Node]:
    nodes = [root]
    for node in nodes:
        if node.type == "string":
            nodes.extend(c for c in node.children if c.type == "command_substitution")
        elif node.type not in _READ_AS_TEXT and not is_backquoted(node):
            nodes.extend(node.children)
    return nodes


def is_backquoted(node: Node) -> bool:
    return node.type == "command_substitution" and "`" in node.children[0].type


def _swallows_newline(node: Node) -> bool:
    return node.type == "word" and re.match(rb"\n+\\", node.text or b"") is not None


def _agrees(node: Node, source: bytes) -> bool:
    if node.type == "word":
        return re.search(rb"[\n`]|\$\(", _ESCAPE.sub(b"", node.text or b"")) is None
    if node.type == "comment":
        return node.start_byte == 0 or source[node.start_byte - 1] in b" \t\n;&|("
    if node.type == "heredoc_redirect":
        return _heredoc_agrees(node, source)
    if node.type == "test_command" and node.children[0].type == "[":
        return not _NOT_IN_A_TEST.intersection(_test_operators(node))
    if node.type in _READ_AS_TEXT or is_backquoted(node):
        return True
    gaps = (source[a.end_byte : b.start_byte] for a, b in pairwise(node.children))
    return all(_gap_agrees(gap, node.type) for gap in gaps)


def _gap_agrees(gap: bytes, inside: str) -> bool:
    spaces = gap.replace(b"\\\n", b"")
    if inside in ("command", "file_redirect") and (b"\n" in spaces or (gap and not spaces)):
        return False  # a new line ends a command, and a bare continuation joins two words
    # The grammar drops a lone `-` just before a redirection, which changes no effect.
    return _BLANK.fullmatch(gap) is not None or spaces.split() == [b"-"]


def _test_operators(test: Node) -> set[str]:
    nodes = list(test.children)
    for node in nodes:
        if node.type.endswith("_expression"):
            nodes.extend(node.children)
    return {node.type for node in nodes}


def _heredoc_agrees(node: Node, source: bytes) -> bool:
    """The grammar ends a here-document at any line that merely begins with the delimiter."""
    end = node.children[-1]
    line_start = source.rfind(b"\n", 0, end.start_byte) + 1
    line = source[line_start : source.find(b"\n", end.start_byte)]
    if any(child.type == "<<-" for child in node.children):
        line = line.lstrip(b"\t")
    start = next((c.text or b"" for c in node.children if c.type == "heredoc_start"), b"")
    delimiter = re.sub(rb"['\"\\]", b"", start)
    body = source[source.find(b"\n", node.start_byte) : line_start]
    ends_earlier = re.search(rb"\n\t*" + re.escape(delimiter) + rb"\n", body.replace(b"\\\n", b""))
    return line == delimiter and not ends_earlier and not re.search(rb"[;&|<>()]", start)
