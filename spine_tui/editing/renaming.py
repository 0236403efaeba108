"""Rename a definition and its uses, by the syntax tree. The checks judge what this cannot see."""

import re
from pathlib import PurePosixPath

from tree_sitter import Node

from spine_tui.editing.imports import is_import
from spine_tui.languages.language import language_of
from spine_tui.languages.sources import Sources
from spine_tui.languages.symbols import descendants, text_of

_SHARE_A_FOLDER = ("go", "java", "c", "cpp")  # no import is needed there
_MEMBER_FIELDS = ("attribute", "property", "field")


def renamed_files(sources: Sources, home: str, symbol: str, new: str) -> dict[str, bytes]:
    owner, _, old = symbol.rpartition(".")
    changed = {}
    for path in (path for path in sources.code_paths if old.encode() in sources.content(path)):
        content, language = sources.content(path), language_of(path)
        assert language
        nodes = [*descendants(language.parse(content))]
        defines_another = path != home and any(s.name == symbol for s in sources.symbols(path))
        if defines_another or not (owner or _can_see(sources, path, home, old, nodes)):
            continue
        modules = _names_of_module(home, content)
        uses = [node for node in nodes if _is_use(node, old, bool(owner), modules)]
        for node in reversed(uses):
            content = content[: node.start_byte] + new.encode() + content[node.end_byte :]
        if uses:
            changed[path] = content
    return changed


def _can_see(sources: Sources, path: str, home: str, name: str, nodes: list[Node]) -> bool:
    here, there, language = PurePosixPath(path), PurePosixPath(home), language_of(path)
    if path == home or there.stem in sources.words(path):
        return True
    if language and language.fence in _SHARE_A_FOLDER and here.parent == there.parent:
        return True
    imports = " ".join(text_of(node) for node in nodes if is_import(node))
    return there.parent.name in re.findall(r"\w+", imports)


def _names_of_module(home: str, content: bytes) -> set[str]:
    """What a file may call the defining module: its own name, its package's, or an alias."""
    place, text = PurePosixPath(home), content.decode(errors="replace")
    stem = re.escape(place.stem)
    aliases = re.findall(rf"\b{stem} as (\w+)|(\w+)\s*(?:=\s*require\(|from )\S*\b{stem}\b", text)
    return {place.stem, place.parent.name, "exports", *(a or b for a, b in aliases)}


def _is_use(node: Node, name: str, is_method: bool, modules: set[str]) -> bool:
    parent = node.parent
    if node.child_count or parent is None or node.text != name.encode():
        return False
    if "identifier" not in node.type and node.type != "name":
        return not is_method and _is_in_export_list(node)
    is_member = any(parent.child_by_field_name(field) == node for field in _MEMBER_FIELDS)
    is_named = parent.child_by_field_name("name") == node
    if is_method:
        return is_member or (is_named and bool(re.search("function|method", parent.type)))
    if is_member:
        return not modules.isdisjoint(re.findall(r"\w+", text_of(parent.children[0])))
    return not (is_named and parent.type == "keyword_argument")


def _is_in_export_list(node: Node | None) -> bool:
    while node is not None and node.type != "assignment":
        node = node.parent
    return node is not None and text_of(node.child_by_field_name("left")) == "__all__"
