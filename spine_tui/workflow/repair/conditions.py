"""Code with a hole where a condition goes, and the probes that show where one is missing. Pure."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from spine_tui.editing.lexical import indent_of
from spine_tui.languages.language import Language
from spine_tui.languages.nodes import descendants, text_of
from spine_tui.llm.line_ends import depth
from spine_tui.workflow.repair.lines import STRING
from spine_tui.workflow.repair.listing import Edit, Listing
from spine_tui.workflow.repair.statements import (
    begins_a_statement,
    indented,
    leaves,
    statement_end,
    unit_of,
)
from spine_tui.workspace.diff import shared_ends

_MAX_LINES = 4  # that a condition is put around
_EXIT_PLACES = 3
_OF_AN_EXIT, _OF_A_SKIP = 0.6, 0.8  # against 1 for a condition that is there
_IF = re.compile(r"(if|elif|elsif|else_if)(_statement|_clause|_expression)?")
_OPPOSITES = [("===", "!=="), ("==", "!="), ("is not", "is"), ("not in", "in"), ("<", ">=")]
_OPPOSITES += [(">", "<=")]
_OPPOSITE = {one: other for pair in _OPPOSITES for one, other in (pair, pair[::-1])}
_COMPARES = re.compile(r" (===?|!==?|[<>]=?|is not|is|not in|in) ")
_JOINS = re.compile(r"&&|\|\||\?|\b(and|or|if)\b")
_IS_LOOSE = re.compile(r"\|\||\?|\b(or|if)\b")  # it binds less tightly than `and`
_BRACKETED = re.compile(r"\([^()]*\)|\[[^][]*\]")
_DECLARES = re.compile(r"\s*(var|let|const|def|function|class|import|from|global|nonlocal|pass)\b")


@dataclass(frozen=True)
class Hole:
    wish: str  # what should happen when the condition holds
    before: str
    after: str
    is_negated: bool = False
    joins: str = ""  # the condition that is there

    def filled(self, condition: str, language: Language) -> str:
        """Empty where that would repeat or contradict what is there."""
        if self.joins and self.joins in (condition, negated(condition, language)):
            return ""
        text = negated(condition, language) if self.is_negated else condition
        follows_and = self.joins and self.is_negated
        return self.before + (_tight(text) if follows_and else text) + self.after


def negated(condition: str, language: Language) -> str:
    top, sign = _top_level(condition), language.negation
    if _JOINS.search(top):
        return f"{sign}({condition})"
    comparisons = [*_COMPARES.finditer(top)]
    if condition.startswith(sign) and (sign.endswith(" ") or not comparisons):
        return condition.removeprefix(sign)
    if len(comparisons) == 1:
        start, stop = comparisons[0].span(1)
        return condition[:start] + _OPPOSITE[comparisons[0][1]] + condition[stop:]
    return sign + condition if sign.endswith(" ") or " " not in top else f"{sign}({condition})"


def first_in(written: str) -> str:
    """The condition that it begins with, up to whatever ends an `if`'s heading."""
    end = re.search(r"[):{]|$", _top_level(written))
    return written[: end.start() if end else None].strip()


def probes(listing: Listing, language: Language) -> list[tuple[float, str, Hole]]:
    """Each switches a predicate, skips a statement or leaves early, whatever the input.

    If the failing test then passes, what is missing may be only when to do so.
    """
    found = [*_switches(listing, language)]
    for chance, edit in (*_skips(listing, language), *_exits(listing)):
        code = listing.edited(edit)
        if hole := around(listing.whole, code, language):
            found.append((chance, code, hole))
    return found


def around(code: str, changed: str, language: Language) -> Hole | None:
    """Makes a small change of whole statements conditional."""
    lines, others = code.split("\n"), changed.split("\n")
    row, tail = shared_ends(lines, others)
    old, new = lines[row : len(lines) - tail], others[row : len(others) - tail]
    new = [line for line in new if line.strip() != language.nothing]
    sides = [side for side in (old, new) if side]
    if not sides or any(len(side) > _MAX_LINES for side in sides):
        return None
    if len({depth(side[0]) for side in sides}) > 1 or not all(
        _are_statements(whole, row, row + len(side))
        for whole, side in ((lines, old), (others, new))
        if side
    ):
        return None
    margin, (opening, otherwise, closing) = indent_of(sides[0][0]), language.if_block
    inner = margin + unit_of(lines)
    block = indented(new or old, inner)
    if old and new and not leaves(new[-1]):
        block += [margin + otherwise, *indented(old, inner)]
    block += [margin + closing] * bool(closing)
    block += old if old and new and leaves(new[-1]) else []
    head, _, rest = opening.partition("%s")
    wish = f"{'do' if new else 'skip'} {_quoted(new or old, language)}"
    before = "\n".join([*lines[:row], margin + head])
    return Hole(wish, before, "\n".join([rest, *block, *lines[row + len(old) :]]), not new)


def _are_statements(lines: Sequence[str], row: int, stop: int) -> bool:
    level = depth(lines[row])
    while row < stop and depth(lines[row]) == level and begins_a_statement(lines, row):
        if _DECLARES.match(lines[row]):
            return False
        row = statement_end(lines, row)
    return row == stop and not lines[stop - 1].rstrip().endswith((":", "{"))


def _switches(listing: Listing, language: Language) -> Iterator[tuple[float, str, Hole]]:
    code, (false, true), (both, either) = listing.whole, language.booleans, language.connectives
    source = code.encode()
    for node in _conditions(code, language):
        row, old = node.start_point[0], text_of(node)
        if listing.was_run(listing.row_of(row)):
            weight = listing.weight(listing.row_of(row))
            before, after = source[: node.start_byte].decode(), source[node.end_byte :].decode()
            heading = code.split("\n")[row].strip().strip("{} ")
            branch = f"the branch `{heading}`"
            narrower = f"{before}{_tight(old)} {both} "
            hole = Hole(f"skip {branch}", narrower, after, is_negated=True, joins=old)
            yield weight, before + false + after, hole
            hole = Hole(f"also take {branch}", f"{before}{old} {either} ", after, joins=old)
            yield weight, before + true + after, hole


def _skips(listing: Listing, language: Language) -> Iterator[tuple[float, Edit]]:
    lines = listing.lines
    for row in filter(listing.was_run, range(listing.first, len(lines))):
        if begins_a_statement(lines, row) and not lines[row].lstrip().startswith("if"):
            filler = [indent_of(lines[row]) + language.nothing] * bool(language.nothing)
            yield _OF_A_SKIP * listing.weight(row), (row, statement_end(lines, row), filler)


def _exits(listing: Listing) -> Iterator[tuple[float, Edit]]:
    """The function's own ways out, at its start and before its most suspect lines."""
    lines = listing.lines
    rows = [row for row in range(listing.first, len(lines)) if begins_a_statement(lines, row)]
    ways = [lines[r].strip() for r in rows if leaves(lines[r]) and statement_end(lines, r) == r + 1]
    run = [*filter(listing.was_run, rows)]
    suspect = sorted(run, key=lambda row: (-listing.weight(row), -row))[: _EXIT_PLACES - 1]
    for row in dict.fromkeys([*run[:1], *suspect]):
        for way in dict.fromkeys(ways):
            if way != lines[row].strip():
                edit = row, row, [indent_of(lines[row]) + way]
                yield _OF_AN_EXIT * listing.weight(row), edit


def _conditions(code: str, language: Language) -> Iterator[Node]:
    for node in descendants(language.parse(code.encode())):
        if _IF.fullmatch(node.type) and (condition := node.child_by_field_name("condition")):
            is_wrapped = condition.type in ("parenthesized_expression", "condition_clause")
            has_one = is_wrapped and condition.named_child_count == 1
            yield condition.named_children[0] if has_one else condition


def _top_level(condition: str) -> str:
    """With strings and brackets blanked out, so that each operator keeps its place."""
    top = STRING.sub(lambda found: "_" * len(found[0]), condition)
    while (flatter := _BRACKETED.sub(lambda found: "_" * len(found[0]), top)) != top:
        top = flatter
    return top


def _tight(condition: str) -> str:
    return f"({condition})" if _IS_LOOSE.search(_top_level(condition)) else condition


def _quoted(lines: Sequence[str], language: Language) -> str:
    code = (line for line in map(str.strip, lines) if not line.startswith(language.comment))
    return f"`{' '.join(code)}`"
