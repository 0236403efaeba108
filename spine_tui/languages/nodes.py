"""Reads tree-sitter nodes, by what all grammars have in common."""

from collections.abc import Iterator

from tree_sitter import Node


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field_text(node: Node, field: str) -> str:
    return text_of(node.child_by_field_name(field))


def is_comment(node: Node) -> bool:
    return node.type.endswith("comment")


def last_line(node: Node) -> int:
    row, column = node.end_point
    return row + 1 if column else row


def descendants(node: Node) -> Iterator[Node]:
    """The node and all below it, in source order."""
    pending = [node]
    while pending:
        yield (current := pending.pop())
        pending += reversed(current.named_children)


def identifiers(node: Node) -> Iterator[Node]:
    leaves = (each for each in descendants(node) if not each.named_child_count)
    return (leaf for leaf in leaves if leaf.type.endswith("identifier"))


def callee_text(call: Node, arguments: Node) -> str:
    """All that stands before a call's arguments, which grammars divide in different ways."""
    return (call.text or b"")[: arguments.start_byte - call.start_byte].decode(errors="replace")


def tokens(node: Node) -> list[str]:
    """Its text without comments or layout. A string is one token."""
    found, pending = [], [node]
    while pending:
        if is_comment(current := pending.pop()):
            continue
        if current.child_count and "string" not in current.type:
            pending += reversed(current.children)
        else:
            found.append(text_of(current))
    return found


def comments_above(node: Node, source: bytes) -> list[Node]:
    """The unbroken run of whole-line comments that ends on the line before the node."""
    comments = []
    # Where no bracket opens a body, the comments that start it hang outside it.
    while above := node.prev_sibling or (node.parent and node.parent.prev_sibling):
        lead = source[above.start_byte - above.start_point[1] : above.start_byte]
        is_adjacent = last_line(above) == node.start_point[0]
        if not (is_comment(above) and is_adjacent) or lead.strip(b" \t\xef\xbb\xbf"):
            break
        comments.append(node := above)
    return comments[::-1]
