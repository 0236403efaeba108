"""Rename a definition and its uses, by the syntax tree. The checks judge what this cannot see."""

import re
from pathlib import PurePosixPath

from tree_sitter import Node

from spine_tui.languages.language import Marks, language_of
from spine_tui.languages.nodes import descendants, text_of
from spine_tui.languages.sources import Sources

_MEMBER_FIELDS = ("attribute", "property", "field")


def renamed_files(sources: Sources, home: str, symbol: str, new: str) -> dict[str, bytes]:
    owner, _, old = symbol.rpartition(".")
    changed = {}
    for path in (path for path in sources.code_paths if old.encode() in sources.content(path)):
        content, language = sources.content(path), language_of(path)
        assert language
        marks = language.marks(root := language.parse(content))
        is_near = (
            language.shares_folder and PurePosixPath(path).parent == PurePosixPath(home).parent
        )
        defines_another = path != home and any(s.name == symbol for s in sources.symbols(path))
        if defines_another or not (owner or is_near or _can_see(sources, path, home, marks)):
            continue
        modules, names = _names_of_module(home, content), language.identifiers(root)
        uses = [n for n in names if text_of(n) == old and _is_use(n, bool(owner), modules, marks)]
        listed = (n for node in marks["exports"] if not owner for n in descendants(node))
        uses += (n for n in listed if text_of(n) == old and not n.child_count and n not in uses)
        for node in sorted(uses, key=lambda node: -node.start_byte):
            content = content[: node.start_byte] + new.encode() + content[node.end_byte :]
        if uses:
            changed[path] = content
    return changed


def _can_see(sources: Sources, path: str, home: str, marks: Marks) -> bool:
    there = PurePosixPath(home)
    imported = re.findall(r"\w+", " ".join(map(text_of, marks["import"])))
    return path == home or there.stem in sources.words(path) or there.parent.name in imported


def _names_of_module(home: str, content: bytes) -> set[str]:
    """What a file may call the defining module: its own name, its package's, or an alias."""
    place, text = PurePosixPath(home), content.decode(errors="replace")
    stem = re.escape(place.stem)
    aliases = re.findall(rf"\b{stem} as (\w+)|(\w+)\s*(?:=\s*require\(|from )\S*\b{stem}\b", text)
    return {place.stem, place.parent.name, "exports", *(a or b for a, b in aliases)}


def _is_use(node: Node, is_method: bool, modules: set[str], marks: Marks) -> bool:
    parent = node.parent or node
    is_member = any(parent.child_by_field_name(field) == node for field in _MEMBER_FIELDS)
    if is_method:
        is_named = parent.child_by_field_name("name") == node
        is_defined_or_called = is_named and bool(re.search("function|method", parent.type))
        return is_member or is_defined_or_called or node in marks["method_call"]
    if is_member:
        return not modules.isdisjoint(re.findall(r"\w+", text_of(parent.children[0])))
    return node not in marks["label"]
