"""Rename a definition and its uses, by the syntax tree. The checks judge what this cannot see."""

import re
from pathlib import PurePosixPath

from tree_sitter import Node

from spine_tui.editing.receivers import Receivers, receiver_before
from spine_tui.languages.language import Language, Marks, language_of
from spine_tui.languages.nodes import descendants, text_of
from spine_tui.languages.sources import Sources
from spine_tui.languages.symbols import Symbol

_MEMBER_FIELDS = ("attribute", "property", "field")
_CALLED = re.compile(rb"\s*((::)?<[^;(){}]*>)?\(")


def uses_of(sources: Sources, home: str, symbol: str) -> dict[str, set[int]]:
    """By path, the byte at which each starts. The definition's own name is one of them."""
    target = next((s for s in sources.symbols(home) if s.name == symbol), None)
    if target is None:
        return {}
    receivers = Receivers(sources, home, target)
    found = {
        path: {*_uses(sources, path, language, receivers)}
        for path in sources.code_paths
        if (language := language_of(path)) and language.family is target.language.family
        if target.bare_name.encode() in sources.content(path)
    }
    return {path: starts for path, starts in found.items() if starts}


def renamed(sources: Sources, uses: dict[str, set[int]], old: str, new: str) -> dict[str, bytes]:
    """By their present paths. See `path_after`."""
    changed = {}
    for path, starts in uses.items():
        content = sources.content(path)
        for start in sorted(starts, reverse=True):
            content = content[:start] + new.encode() + content[start + len(old.encode()) :]
        changed[path] = content
    return changed


def path_after(path: str, symbol: str, new: str) -> str:
    """A Java class takes its file along."""
    file, language = PurePosixPath(path), language_of(path)
    moves = language and language.names_file_after_class and file.stem == symbol
    return str(file.with_stem(new)) if moves else path


def _uses(sources: Sources, path: str, language: Language, receivers: Receivers) -> list[int]:
    home, target, content = receivers.home, receivers.target, sources.content(path)
    marks = language.marks(root := language.parse(content))
    found = language.uses_of(target.bare_name, content, root)
    if path != home and _has_its_own(sources, path, target):
        return []
    if target.kind == "method":
        found = [use for use in found if _may_be_a_method(target, content, *use, marks)]
        return [start for start, _ in found if receivers.has_the_method(path, start)]
    if path != home and not _can_see(sources, path, home, target, marks):
        return []
    modules = _names_of_module(home, content) | {*target.owner.split("."), _package(target)}
    listed = (n for node in marks["exports"] for n in descendants(node) if not n.child_count)
    return [
        *(start for start, node in found if _is_use(target, content, start, node, modules, marks)),
        *(node.start_byte for node in listed if text_of(node) == target.bare_name),
    ]


def _has_its_own(sources: Sources, path: str, target: Symbol) -> bool:
    """In C and C++, two definitions that are not static are overloads, or stand-ins for one."""
    namesakes = [symbol for symbol in sources.symbols(path) if symbol.name == target.name]
    return any(not target.language.one_namespace or _is_static(each) for each in namesakes)


def _is_static(symbol: Symbol) -> bool:
    return symbol.kind == "function" and bool(re.search(r"\bstatic\b", symbol.header))


def _can_see(sources: Sources, path: str, home: str, target: Symbol, marks: Marks) -> bool:
    there, language = PurePosixPath(home), target.language
    imported = " ".join(map(text_of, marks["import"]))
    if language.one_namespace:
        return not _is_static(target) or there.name in imported or there.suffix.startswith(".h")
    if language.names_file_after_class and not target.owner:
        other = re.search(rf"import +([\w.]+)\.{re.escape(target.name)};", imported)
        package = _package(target)
        return other[1] == package if other else package.encode() in sources.content(path)
    if language.shares_folder and PurePosixPath(path).parent == there.parent:
        return True
    if there.name == "lib.rs" or there.parent.name in re.findall(r"\w+", imported):
        return True
    return not sources.words(path).isdisjoint({there.stem, target.owner, _package(target)})


def _package(target: Symbol) -> str:
    named = re.search(r"(?m)^package +([\w.]+)", target.source.decode("utf-8-sig", "replace"))
    return named[1] if named else ""


def _names_of_module(home: str, content: bytes) -> set[str]:
    """What a file may call the defining module: its own name, its package's, or an alias."""
    place, text = PurePosixPath(home), content.decode(errors="replace")
    stem = re.escape(place.stem)
    aliases = re.findall(rf"\b{stem} as (\w+)|(\w+)\s*(?:=\s*require\(|from )\S*\b{stem}\b", text)
    return {place.stem, place.parent.name, "exports", *(a or b for a, b in aliases)}


def _is_member(node: Node) -> bool:
    parent = node.parent or node
    return any(parent.child_by_field_name(field) == node for field in _MEMBER_FIELDS)


def _may_be_a_method(target: Symbol, source: bytes, start: int, node: Node, marks: Marks) -> bool:
    if target.language.inheritance:  # a field or a variable may have the same name
        is_called = _CALLED.match(source, start + len(target.bare_name.encode()))
        return bool(is_called) or source.endswith(b"::", 0, start)
    parent = node.parent or node
    is_named = parent.child_by_field_name("name") == node
    is_defined_or_called = is_named and bool(re.search("function|method", parent.type))
    return _is_member(node) or is_defined_or_called or node in marks["method_call"]


def _is_use(
    target: Symbol, source: bytes, start: int, node: Node, modules: set[str], marks: Marks
) -> bool:
    """Of a function or a class."""
    language, parent = target.language, node.parent or node
    if language.inheritance or language.one_namespace:
        receiver, operator = receiver_before(source, start)
        if target.kind == "class":
            return operator != "->" and (operator != "." or language.names_file_after_class)
        is_foreign = receiver[-1:] == ["std"] or (receiver and receiver[-1][0].isupper())
        return operator in ("", "::") and not is_foreign and node.type != "field_identifier"
    if _is_member(node):
        return not modules.isdisjoint(re.findall(r"\w+", text_of(parent.children[0])))
    return node not in marks["label"]
