"""Patches that pass by going around a bug, and leave it where it was. Pure."""

import re
from collections.abc import Callable, Iterator, Sequence

from tree_sitter import Node

from spine_tui.languages.language import language_of
from spine_tui.languages.nodes import callee_text, descendants, identifiers, text_of
from spine_tui.languages.symbols import Symbol
from spine_tui.workflow.judging.rewritten import rewritten_functions
from spine_tui.workflow.judging.split import content_of
from spine_tui.workspace.patch import Patch

Definitions = Callable[[str, str], Sequence[tuple[str, Symbol]]]  # of a name, seen from a path

_CUTS_TEXT = re.compile(r"(?i)\b(replace|remove|trim|strip_|delete_|g?subn?\b)\w*!?$")
_PATTERN_SYNTAX = re.compile(r"""^\w+(?=['"])|(?<=/)[a-z]+$|\\.|\[[^\]]*\]|\{[\d,]+\}""")
_MIN_WORDS = 2  # one alone is often a unit or an entity, such as `px` or `&amp;`
_MIN_COPIED = 3  # names


def cuts_out_an_example(code: Patch, failures: str) -> str:
    """A reason for doubt, or nothing. `failures` is what the failing tests said."""
    said = {*re.findall(r"\w+", failures)}
    for path in code.files:
        if language := language_of(path):
            old, new = ([*_cut_texts(language.parse(content_of(side)))] for side in code[path])
            for text in (text for text in new if text not in old):
                words = re.findall(r"\w+", _PATTERN_SYNTAX.sub(" ", text))
                if len(words) >= _MIN_WORDS and said.issuperset(words):
                    return f"It edits out {text}, which fits only the failing test's example."
    return ""


def copies_a_callee(code: Patch, definitions: Definitions) -> str:
    """A reason for doubt, or nothing. A copy tends to lose the cases that no test has."""
    for path in code.files:
        for was, now in rewritten_functions(path, code[path]):
            if was is None:
                continue
            before, after = _names(was), _names(now)
            if len(added := after - before) < _MIN_COPIED:
                continue  # a look-up reads the whole project
            for gone in sorted(before - after):
                for home, callee in definitions(gone, path):
                    is_a_copy = len(added & _names(callee)) >= max(_MIN_COPIED, len(added) / 2)
                    if is_a_copy and callee.kind != "class" and _stays(callee, home, code):
                        return (
                            f"`{now.name}` now has a copy of part of `{gone}`, which is unchanged."
                        )
    return ""


def _cut_texts(root: Node) -> Iterator[str]:
    """The strings and patterns that calls such as `replace` look for."""
    for call in descendants(root):
        arguments = call.child_by_field_name("arguments")
        if arguments and _CUTS_TEXT.search(callee_text(call, arguments)[-40:]):
            texts = (n for n in arguments.named_children if re.search("string|regex", n.type))
            yield from map(text_of, [*texts][:1])


def _names(symbol: Symbol) -> set[str]:
    return {*map(text_of, identifiers(symbol.definition))}


def _stays(symbol: Symbol, path: str, code: Patch) -> bool:
    return path not in code or (symbol.whole.text or b"") in content_of(code[path].after)
