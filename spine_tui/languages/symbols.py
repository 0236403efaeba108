"""Find the functions, methods and classes of a source file.

The grammars mostly agree on node names, so one set of tables serves every language.
"""

import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from tree_sitter import Node

from spine_tui.languages.language import language_of

Kind = Literal["function", "method", "class"]


def _types(names: str) -> frozenset[str]:
    return frozenset(names.split())


_FUNCTIONS = _types(
    "function_definition function_declaration generator_function_declaration function_item "
    "method_definition method_declaration constructor_declaration compact_constructor_declaration "
    "arrow_function function_expression generator_function"
)
_CLASSES = _types(
    "class_definition class_declaration abstract_class_declaration interface_declaration class "
    "enum_declaration record_declaration trait_declaration struct_item enum_item union_item "
    "trait_item class_specifier struct_specifier union_specifier enum_specifier "
    "struct_type interface_type"
)
_STAND_IN = re.compile(
    r"pass$|\.\.\.$|raise NotImplemented|(todo|unimplemented)!"
    r"|(throw|panic)\b.*(not.?(yet.?)?implemented|todo|unimplemented)",
    re.IGNORECASE,
)
# These qualify the names inside them without being symbols themselves.
_METHOD_SCOPES = _types("impl_item object")
_SCOPES = _METHOD_SCOPES | _types("mod_item internal_module")
# These belong to the one definition that they hold, as `export` does.
_WRAPPERS = _types(
    "decorated_definition export_statement template_declaration lexical_declaration "
    "variable_declaration expression_statement type_declaration type_definition"
)
# These give a name to a value: the fields that may hold the name, and the field of the value.
_BINDINGS = {
    "variable_declarator": ("name", "value"),
    "public_field_definition": ("name", "value"),
    "field_definition": ("property", "value"),
    "assignment_expression": ("left", "right"),
    "pair": ("key", "value"),
    "type_spec": ("name", "type"),
}
_CONTAINERS = _types(
    "ERROR block if_statement elif_clause else_clause try_statement except_clause finally_clause "
    "with_statement statement_block compound_statement declaration_list enum_body_declarations "
    "namespace_definition linkage_specification field_declaration declaration "
    "preproc_if preproc_ifdef preproc_else preproc_elif"
)
_DEFINITIONS = _FUNCTIONS | _CLASSES | _SCOPES
_WORTH_VISITING = _DEFINITIONS | _WRAPPERS | _CONTAINERS | _BINDINGS.keys()
_LEADING_SIBLINGS = _types("attribute_item decorator")
_DECORATORS = _types("decorator annotation marker_annotation attribute_list comment")
_MAX_NAME_PARTS = 50

_COMMENT_MARKS = re.compile(r"^\s*(?:/\*+!?|//[/!]?|#+|\*+(?!/)) ?|\*/\s*$")
_EXPORT_TARGET = re.compile(r"^(?:module\.)?exports(?:\.|$)|(?<=\.)prototype\.")


@dataclass(frozen=True)
class Symbol:
    """A definition. Lines count from 1, inclusive, and cover decorators and `export`.

    A symbol keeps its file's syntax tree alive: copy out what you need to store.
    """

    name: str
    kind: Kind
    start_line: int
    end_line: int
    source: bytes = field(repr=False, compare=False)
    first: Node = field(repr=False, compare=False)  # where it starts: a decorator, or `whole`
    whole: Node = field(repr=False, compare=False)  # the definition with its wrappers
    definition: Node = field(repr=False, compare=False)

    @property
    def bare_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def signature_line(self) -> int:
        """The first line after the decorators."""
        for child in self.definition.children:
            for part in child.children if child.type == "modifiers" else [child]:
                if part.type not in _DECORATORS:
                    return part.start_point[0] + 1
        return self.start_line

    @property
    def body_line(self) -> int:
        """The line that opens the body."""
        body = self.definition.child_by_field_name("body")
        if body is None:
            return self.signature_line
        openers = [child for child in self.definition.children if child.type in (":", "=>")]
        braced = self.source.startswith(b"{", body.start_byte)
        return (openers[-1] if openers and not braced else body).start_point[0] + 1

    @cached_property
    def header(self) -> str:
        """The source from the first line through the line that opens the body, dedented."""
        start = self.first.start_byte
        lines = self.source[start : self.whole.end_byte].decode(errors="replace").split("\n")
        margin = re.compile(rf"^[ \t]{{0,{self.first.start_point[1]}}}")
        wanted = lines[: self.body_line - self.start_line + 1]
        return "\n".join(margin.sub("", line).rstrip() for line in wanted)

    @cached_property
    def doc(self) -> str:
        """The docstring, or else the comment block just above, as plain text."""
        if docstring := docstring_of(self.definition):
            quoted = text_of(docstring).replace("\r\n", "\n")
            opening, closing = (len(text_of(docstring.children[end])) for end in (0, -1))
            return inspect.cleandoc(quoted[opening : len(quoted) - closing]).strip()
        comments = [text_of(comment) for comment in comments_above(self.first, self.source)]
        lines = [line for comment in comments for line in comment.splitlines()]
        return "\n".join(_COMMENT_MARKS.sub("", line).rstrip() for line in lines).strip()

    @cached_property
    def references(self) -> frozenset[str]:
        """The identifiers used inside, attribute names included."""
        own_name = self.definition.child_by_field_name("name")
        return frozenset(text_of(node) for node in identifiers(self.whole) if node != own_name)


def find_symbols(path: str, source: bytes) -> list[Symbol]:
    """The definitions in source order. A nested function is part of its parent."""
    language = language_of(path)
    if language is None:
        return []
    symbols = []
    pending = _visits(language.parse(source), (), False)
    while pending:
        visit = pending.pop()
        node = visit.node
        if node.type not in _DEFINITIONS:
            pending += _look_inside(visit)
            continue
        parts = _name_parts(visit)
        scope = (*visit.scope, *parts)
        if len(scope) > _MAX_NAME_PARTS:
            continue
        if parts and (kind := _kind(visit, parts)):
            symbols.append(_symbol(".".join(scope), kind, visit, source))
        if node.type not in _FUNCTIONS:
            body = node if node.type == "object" else node.child_by_field_name("body")
            if body is not None:
                in_class = bool(parts) and node.type not in _SCOPES - _METHOD_SCOPES
                pending += _visits(body, scope, in_class)
    return symbols


def is_stub(symbol: Symbol) -> bool:
    """Whether a function's body only stands in for one."""
    body, docstring = symbol.definition.child_by_field_name("body"), docstring_of(symbol.definition)
    if body is None or symbol.kind == "class" or not re.search("block|compound", body.type):
        return False
    statements = (n for n in body.named_children if not n.type.endswith("comment"))
    return all(n.children[:1] == [docstring] or _STAND_IN.match(text_of(n)) for n in statements)


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def descendants(node: Node) -> Iterator[Node]:
    """The node and all below it, in source order."""
    pending = [node]
    while pending:
        yield (current := pending.pop())
        pending += reversed(current.named_children)


def identifiers(node: Node) -> Iterator[Node]:
    for found in descendants(node):
        if found.child_count == 0 and (found.type.endswith("identifier") or found.type == "name"):
            yield found


def docstring_of(node: Node) -> Node | None:
    """The string that documents a Python module, class or function."""
    body = node if node.type == "module" else node.child_by_field_name("body")
    if body is None or body.type not in ("block", "module"):
        return None
    first = next((child for child in body.named_children if child.type != "comment"), None)
    if first is None or first.type != "expression_statement":
        return None
    return first.children[0] if [child.type for child in first.children] == ["string"] else None


def comments_above(node: Node, source: bytes) -> list[Node]:
    """The unbroken run of whole-line comments that ends on the line before the node."""
    comments = []
    while True:
        above = node.prev_named_sibling
        # Python hangs the comments that start a body on the definition, outside the block.
        if above is None and node.parent is not None and node.parent.type == "block":
            above = node.parent.prev_named_sibling
        if above is None or not above.type.endswith("comment"):
            break
        before_it = source[above.start_byte - above.start_point[1] : above.start_byte]
        if _last_line(above) != node.start_point[0] or before_it.strip(b" \t\xef\xbb\xbf"):
            break
        comments.append(node := above)
    return comments[::-1]


class _Visit(NamedTuple):
    node: Node
    scope: tuple[str, ...]
    in_class: bool
    first: Node
    whole: Node
    given_name: str | None = None


def _visits(parent: Node, scope: tuple[str, ...], in_class: bool) -> list[_Visit]:
    """The children that may hold a definition, last first."""
    visits = []
    decorator = None
    for child in parent.named_children:
        node_type = child.type
        if node_type in _LEADING_SIBLINGS:
            decorator = decorator or child
        elif not node_type.endswith("comment"):
            if node_type in _WORTH_VISITING:
                visits.append(_Visit(child, scope, in_class, decorator or child, child))
            decorator = None
    return visits[::-1]


def _look_inside(visit: _Visit) -> list[_Visit]:
    node = visit.node
    if fields := _BINDINGS.get(node.type):
        name, value = map(node.child_by_field_name, fields)
        if value is None or value.type not in _DEFINITIONS:
            return []
        return [visit._replace(node=value, given_name=_EXPORT_TARGET.sub("", text_of(name)))]
    inner = _visits(node, visit.scope, visit.in_class)
    if node.type not in _WRAPPERS or len(inner) != 1:
        return inner
    alias = text_of(node.child_by_field_name("declarator")) or None  # typedef struct {} alias;
    return [visit._replace(node=inner[0].node, given_name=alias)]


def _name_parts(visit: _Visit) -> list[str]:
    node = visit.node
    if visit.given_name:
        return visit.given_name.strip("'\"").split(".")
    if node.type == "impl_item":
        return _type_name(node.child_by_field_name("type"))
    if name := node.child_by_field_name("name"):
        receiver = node.child_by_field_name("receiver") if node.type in _FUNCTIONS else None
        return [*_type_name(receiver), text_of(name)]
    return _declared_name(node.child_by_field_name("declarator"))


def _type_name(node: Node | None) -> list[str]:
    """`Stack` from a Go receiver `(s *Stack[T])` or a Rust type `&Stack<T>`."""
    if node is None:
        return []
    names = (found for found in descendants(node) if found.type == "type_identifier")
    return [text_of(next(names, node))]


def _declared_name(declarator: Node | None) -> list[str]:
    """The name at the centre of a C or C++ declarator, after any `Class::` qualifiers."""
    parts = []
    while declarator is not None:
        if declarator.type == "qualified_identifier":
            parts.append(text_of(declarator.child_by_field_name("scope")).partition("<")[0])
            declarator = declarator.child_by_field_name("name")
        elif declarator.type.endswith("declarator"):
            unlabelled = next(iter(declarator.named_children), None)
            declarator = declarator.child_by_field_name("declarator") or unlabelled
        else:
            return [*filter(None, parts), text_of(declarator).partition("(")[0] or "operator()"]
    return []


def _kind(visit: _Visit, parts: list[str]) -> Kind | None:
    node = visit.node
    if node.type in _FUNCTIONS:
        if visit.in_class or len(parts) > 1:
            return "method"
        return "function"
    only_mentioned = node.type.endswith("specifier") and not node.child_by_field_name("body")
    return None if node.type in _SCOPES or only_mentioned else "class"


def _symbol(name: str, kind: Kind, visit: _Visit, source: bytes) -> Symbol:
    lines = visit.first.start_point[0] + 1, _last_line(visit.whole)
    return Symbol(name, kind, *lines, source, visit.first, visit.whole, visit.node)


def _last_line(node: Node) -> int:
    row, column = node.end_point
    return row + 1 if column else row
