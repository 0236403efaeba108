"""Replace a range of lines, or one definition by name."""

import re

from spine_tui.editing.dependencies import Dependencies, Insertion
from spine_tui.editing.document import Document, EditError, incoming
from spine_tui.editing.guards import guarded_splice
from spine_tui.editing.lexical import indent_of
from spine_tui.editing.reindenting import reindented
from spine_tui.languages.language import language_of
from spine_tui.languages.nodes import text_of
from spine_tui.languages.symbols import Symbol, find_symbols
from spine_tui.workspace.diff import LineMatcher
from spine_tui.workspace.lines import readable, split_lines

_VISIBILITY = re.compile(r"(?:export(?: default)?|pub(?:\([\w: ]+\))?) ")
_MAX_LISTED = 20


def replace_lines(path: str, before: bytes, start_line: int, end_line: int, text: str) -> bytes:
    """Lines count from 1, inclusive. An `end_line` of `start_line - 1` inserts."""
    document = Document.read(path, before)
    count = len(document.lines)
    if not (1 <= start_line <= end_line + 1 <= max(count, 1) + 1 and start_line <= count + 1):
        raise EditError(
            f"{path} has {count} lines, so lines {start_line} to {end_line} cannot be replaced. "
            "Read the file again."
        )
    new = split_lines(incoming("The new text", text))
    new = _with_tabs(new) if _uses_tabs(document.lines) else new
    return _splice(document, start_line - 1, min(end_line, count), new)


def replace_symbol(path: str, before: bytes, name: str, code: str) -> bytes:
    """Replace one definition with its namesake in `code`, and bring along what that needs."""
    document = Document.read(path, before)
    if language_of(path) is None:
        raise EditError(f"The language of {path} is not one that is parsed. Edit it by lines.")
    symbols = find_symbols(path, before)
    targets = _targets(path, symbols, name)
    offered, reply = _read_reply(path, incoming("The new code", code), targets[0], symbols)
    target, new = _pair(path, targets, offered)
    if _is_damaged(new) and not target.language.is_broken(target.whole):
        raise EditError(f"The new `{name}` has broken syntax. Send it again, complete.")

    start, stop = target.start_line - 1, target.end_line
    lines = _definition(document, target, new)
    insertions = [*Dependencies(target, symbols, new, reply).insertions(document)]
    first = min([start, *(insertion.row for insertion in insertions)])
    after = _splice(document, first, stop, _with(insertions, document, first, start) + lines)
    if sum(symbol.name == target.name for symbol in find_symbols(path, after)) != len(targets):
        raise EditError(
            f"The new code would not define `{target.name}` in its place. "
            f"Begin it as the file does: {target.header}"
        )
    return after


def _uses_tabs(lines: list[str]) -> bool:
    return sum(x.startswith("\t") for x in lines) > sum(x.startswith("  ") for x in lines)


def _with_tabs(lines: list[str]) -> list[str]:
    """Models write spaces for tabs, which a Makefile does not survive."""
    widths = [len(x) - len(x.lstrip(" ")) for x in lines]
    unit = min((w for w, x in zip(widths, lines, strict=True) if w > 1 and x.strip()), default=0)
    if not unit or any(line.startswith("\t") for line in lines):
        return lines
    return ["\t" * (w // unit) + x[w - w % unit :] for w, x in zip(widths, lines, strict=True)]


def _splice(document: Document, start: int, stop: int, new: list[str]) -> bytes:
    """Lines that only look the same, as the model was shown them, keep their own bytes."""
    old, new = document.lines[start:stop], list(new)
    shown = ([readable(line).rstrip() for line in lines] for lines in (old, new))
    for i, j, size in LineMatcher(*shown).get_matching_blocks():
        new[j : j + size] = old[i : i + size]
    return guarded_splice(document, start, stop, new)


def _targets(path: str, symbols: list[Symbol], name: str) -> list[Symbol]:
    """The definitions of one qualified name: several if it is overloaded."""
    name = name.replace("::", ".")
    found = [symbol for symbol in symbols if symbol.name == name]
    found = found or [symbol for symbol in symbols if symbol.name.endswith(f".{name}")]
    if not found:
        raise EditError(f"{path} does not define `{name}`. It defines: {_listed(symbols)}.")
    if len({symbol.name for symbol in found}) > 1:
        raise EditError(f"`{name}` is ambiguous in {path}. Name one of: {_listed(found)}.")
    return found


def _listed(symbols: list[Symbol]) -> str:
    names = [f"{symbol.name} (line {symbol.start_line})" for symbol in symbols[:_MAX_LISTED]]
    return (", ".join(names) or "nothing") + (" and more" if len(symbols) > _MAX_LISTED else "")


def _read_reply(
    path: str, code: str, target: Symbol, symbols: list[Symbol]
) -> tuple[list[Symbol], list[Symbol]]:
    """The reply's versions of the target, and all of its definitions."""
    start = target.language.file_start
    opening = f"{start}\n" * (start not in code)
    readings = [f"{opening}{code}\n"]
    if target.kind == "method" and not target.language.indented:
        # Most grammars know a method only inside a class.
        readings.append(f"{opening}class {target.name.split('.')[-2]} {{\n{code}\n}}\n")
    others = {symbol.name for symbol in symbols} - {target.name}
    results = []
    for reading in readings:
        reply = find_symbols(path, reading.encode())
        offered = [symbol for symbol in reply if symbol.name == target.name] or [
            symbol
            for symbol in reply
            if symbol.bare_name == target.bare_name
            and (symbol.kind == "class") == (target.kind == "class")
            and (symbol.kind != "method" or (target.kind == "method" and symbol.name not in others))
        ]
        if offered:
            results.append((offered, reply))
    if not results:
        raise EditError(f"The new code does not define `{target.name}`. Send all of it, by name.")
    return min(results, key=lambda result: _misreading(result[0][-1]))


def _misreading(new: Symbol) -> tuple[bool, bool]:
    """Signs of a wrong parse: errors inside, or words such as `public` left outside."""
    start = new.first.start_byte
    return new.whole.has_error, bool(new.source[start - new.first.start_point[1] : start].strip())


def _pair(path: str, targets: list[Symbol], offered: list[Symbol]) -> tuple[Symbol, Symbol]:
    """A model often quotes the old code beside the new, so the last changed version counts."""
    originals = {_squeezed(text_of(target.definition)) for target in targets}
    changed = [new for new in offered if _squeezed(text_of(new.definition)) not in originals]
    new = (changed or offered)[-1]
    if len(targets) == 1:
        return targets[0], new
    same = [target for target in targets if _signature(target) == _signature(new)]
    if len(same) != 1 or len(changed) > 1:
        raise EditError(
            f"{path} defines this name more than once: {_listed(targets)}. "
            "Send one of them with its signature unchanged, or edit by lines."
        )
    return same[0], new


def _signature(symbol: Symbol) -> str:
    lines = symbol.header.split("\n")[symbol.signature_line - symbol.start_line :]
    return _squeezed("".join(lines)).partition("{")[0]


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _is_damaged(new: Symbol) -> bool:
    """Error recovery can end a definition early, leaving part of its body behind."""
    lines = new.source.decode().split("\n")
    signature, following = lines[new.signature_line - 1], lines[new.end_line :]
    return new.language.is_broken(new.whole) or new.language.goes_on(signature, following)


def _definition(document: Document, target: Symbol, new: Symbol) -> list[str]:
    """The lines that replace the target's, with what the model left out put back."""
    old = document.lines[target.start_line - 1 : target.end_line]
    lines = reindented(new, target, document, indent_of(old[0]))
    old_doc, body = target.docstring, new.body_line - new.start_line + 1
    if old_doc and not new.docstring and body < len(lines):
        doc_rows = range(old_doc.start_point[0], old_doc.end_point[0] + 1)
        if (
            new.body
            and new.body.start_point[0] >= new.body_line
            and doc_rows[0] >= target.body_line
        ):
            lines[body:body] = _docstring_lines(document, doc_rows, lines[body:])

    decorators = target.signature_line - target.start_line
    signature = new.signature_line - new.start_line
    visibility = _VISIBILITY.match(target.lines[decorators].lstrip())
    if visibility and not _VISIBILITY.match(text := lines[signature].lstrip()):
        lines[signature] = indent_of(lines[signature]) + visibility[0] + text
    if not signature:
        lines[:0] = target.lines[:decorators]

    # Other code may share the first and the last line.
    first, last = old[0].encode(errors="surrogateescape"), old[-1].encode(errors="surrogateescape")
    bom = len(document.bom.encode())
    lead = first[: target.first.start_point[1] - bom * (target.start_line == 1)]
    tail = last[target.whole.end_point[1] - bom * (target.end_line == 1) :]
    lines[0] = lead.decode(errors="surrogateescape") + lines[0].lstrip()
    lines[-1] += tail.decode(errors="surrogateescape")
    return lines


def _docstring_lines(document: Document, rows: range, body: list[str]) -> list[str]:
    """The docstring with the blank line after it, opened at the new body's indentation."""
    first, *rest = document.lines[rows.start : rows.stop]
    gap = [line for line in document.lines[rows.stop : rows.stop + 1] if not line.strip()]
    code = next(line for line in body if line.strip())
    return [indent_of(code) + first.lstrip(), *rest, *(gap if body[0].strip() else [])]


def _with(insertions: list[Insertion], document: Document, start: int, stop: int) -> list[str]:
    lines: list[str] = []
    for row, inserted in sorted(insertions, key=lambda insertion: insertion.row):
        lines += document.lines[start:row] + inserted
        start = row
    return lines + document.lines[start:stop]
