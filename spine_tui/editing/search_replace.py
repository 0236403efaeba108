"""Search and replace that forgives sloppy copying but never guesses the place."""

from dataclasses import dataclass
from itertools import takewhile

from spine_tui.editing.document import Document, EditError, incoming
from spine_tui.editing.guards import guarded_splice
from spine_tui.editing.indentation import continues_at_file_indent
from spine_tui.editing.lexical import KEYWORDS, WORD, normalised, splits_token
from spine_tui.editing.matching import MAX_PLACES, LineIndex, Place, non_blank, occurrences
from spine_tui.editing.numbering import Numbering
from spine_tui.editing.typos import TypoJudge, is_long
from spine_tui.languages.language import language_of
from spine_tui.workspace.lines import readable, split_lines

__all__ = ["Edit", "EditError", "search_replace"]

_SHOWN_WIDTH = 200
_SHOWN_LINES = 30
_MAX_TYPO_CANDIDATES = 10
_DISTINCTIVE_LENGTH = 30


@dataclass(frozen=True)
class Edit:
    """`tier` is 1 for an exact match, 2 for a normalised one and 3 for one with a typo."""

    after: bytes
    tier: int
    already_applied: bool = False


def search_replace(path: str, before: bytes, search: str, replace: str) -> Edit:
    """Replace the one place that `search` identifies, or raise an `EditError` that says why not."""
    document = Document.read(path, before)
    search, replace = incoming("The search", search), incoming("The replacement", replace)
    if search == replace:
        raise EditError("The search and the replacement are the same, so nothing would change.")
    if not search:
        return _fill_empty(document, replace)
    index = LineIndex(document)
    edit = _Replacement(index, search, replace).attempt() or _attempt_unnumbered(
        index, search, replace
    )
    if edit is None:
        raise _not_found(index, search)
    return edit


def _fill_empty(document: Document, replace: str) -> Edit:
    if document.text.removesuffix("\n") == replace.removesuffix("\n") and document.lines:
        return Edit(document.data, 1, already_applied=True)
    if document.text.strip():
        raise EditError(
            f"The search is empty but {document.path} is not. Search for the lines to change, "
            "or for a line next to where the new text belongs."
        )
    after = guarded_splice(document, 0, len(document.lines), split_lines(replace))
    return Edit(after if replace.endswith("\n") else after.rstrip(b"\r\n"), 1)


def _attempt_unnumbered(index: LineIndex, search: str, replace: str) -> Edit | None:
    numbering = Numbering.of(split_lines(search))
    if numbering is None:
        return None
    search, replace = (_joined(numbering.strip(split_lines(x))) for x in (search, replace))
    if search == replace:
        raise EditError("The search and the replacement differ only in their line numbers.")
    return _Replacement(index, search, replace, numbering).attempt()


class _Replacement:
    """One reading of an edit: as it was written, or with its line numbers removed."""

    def __init__(
        self, index: LineIndex, search: str, replace: str, numbering: Numbering | None = None
    ) -> None:
        self._index, self._document = index, index.document
        self._search, self._replace = search, replace
        self._search_lines, self._replace_lines = split_lines(search), split_lines(replace)
        self._numbering = numbering

    def attempt(self) -> Edit | None:
        offsets = [] if self._numbering else occurrences(self._document.text, self._search)
        if offsets:
            return self._exact(offsets)
        if places := self._loose(self._search_lines):
            return self._normalised(places)
        if self._replacement_is_in_place():
            return self._done(1)
        return self._with_typo()

    def _exact(self, offsets: list[int]) -> Edit | None:
        document, text = self._document, self._document.text
        if self._inside_replacement(offsets):
            return self._done(1)
        if len(offsets) > 1:
            raise _ambiguous(document, [document.line_at(offset) for offset in offsets])
        start, stop = offsets[0], offsets[0] + len(self._search)
        if self._cuts_token(start, stop):
            return None
        lead = text[text.rfind("\n", 0, start) + 1 : start]
        if lead and not self._search.startswith("\n"):
            places = self._loose(self._search_lines)
            row = document.line_at(start)
            if any(place.start != row for place in places):
                raise _ambiguous(document, [row, *(place.start for place in places)])
            if places and self._is_flush_left(lead):
                return self._normalised(places)
        return self._replace_span(start, stop, lead)

    def _is_flush_left(self, lead: str) -> bool:
        """Whether a whole line that matched inside its indentation was written de-indented."""
        if self._search[0] in " \t" or not self._replace:
            return True
        return not continues_at_file_indent(lead, self._replace_lines)

    def _replace_span(self, start: int, stop: int, lead: str) -> Edit:
        document, text = self._document, self._document.text
        row = document.line_at(start)
        new = self._replace
        if not lead and (lines := self._new_lines(row)) != self._replace_lines:
            new = "\n".join(lines) + "\n" * new.endswith("\n")
        if self._search.endswith("\n"):
            # A forgotten last newline must not pull the next line up.
            keeps_line = new or lead.strip()
            if keeps_line and not new.endswith(("\n", " ")) and self._search.strip():
                new += "\n"
        elif stop == len(text) - 1 and not document.data.endswith(b"\n"):
            new = new.removesuffix("\n")
        if not new and not lead.strip() and self._search.endswith("\n"):
            lead = ""
        end = text.find("\n", stop) + 1 or stop
        return self._splice(row, document.line_at(end), split_lines(lead + new + text[stop:end]), 1)

    def _normalised(self, places: list[Place]) -> Edit:
        document = self._document
        written, wanted = _keys(self._search_lines), _keys(self._replace_lines)
        done = self._loose(self._replace_lines) if len(wanted) >= len(written) else []
        for region in done:
            covers = region.start <= places[0].start and places[-1].stop <= region.stop
            as_written = document.lines[region.start : region.stop] == self._replace_lines
            if covers and (len(wanted) > len(written) or as_written):
                return self._done(2)
        if len(places) > 1:
            raise _ambiguous(document, [place.start for place in places])
        # The search may have had an exact match, which this same edit has since replaced.
        replaced = [region.start for region in done if not region.shift.moves]
        if places[0].shift.moves and replaced and len(written) > 1 and wanted != written:
            raise EditError(
                f"{document.path} already has the replacement at line {replaced[0] + 1}, and the "
                f"search fits line {places[0].start + 1} only at another indentation. "
                "To change that place too, copy its lines exactly."
            )
        return self._replace_place(places[0], 2)

    def _with_typo(self) -> Edit | None:
        block = non_blank(self._search_lines)
        candidates = self._index.one_line_off(block) if is_long(block) else []
        if len(candidates) > _MAX_TYPO_CANDIDATES:
            return None
        judge = TypoJudge(self._document, self._search, self._replace)
        places = [
            place
            for place, off in candidates
            if judge.is_typo(block[off], place.rows[off]) and self._numbers_fit(place)
        ]
        if places and len(candidates) > 1:
            raise _ambiguous(self._document, [place.start for place, _ in candidates])
        return self._replace_place(places[0], 3) if places else None

    def _replace_place(self, place: Place, tier: int) -> Edit:
        """Blank lines round the search take the file's with them, as far as it has them."""
        lines = self._document.lines
        new = place.shift.apply(self._new_lines(place.start), self._document)
        above, below = _blank_run(self._search_lines), _blank_run(self._search_lines[::-1])
        real_above = _blank_run(lines[max(place.start - above, 0) : place.start][::-1])
        real_below = _blank_run(lines[place.stop : place.stop + below])
        new = new[min(above - real_above, _blank_run(new)) :]
        new = new[: len(new) - min(below - real_below, _blank_run(new[::-1]))]
        return self._splice(place.start - real_above, place.stop + real_below, new, tier)

    def _new_lines(self, row: int) -> list[str]:
        """The replacement, without line numbers even if the search had none."""
        numbering = Numbering.of(self._replace_lines)
        if numbering and numbering.mark != " " and not numbering.occurs_in(self._document):
            is_listing = numbering.numbers[0] == row + 1 or numbering.mark not in ":\t"
            if is_listing or self._numbering:
                return numbering.strip(self._replace_lines)
        return self._replace_lines

    def _splice(self, start: int, stop: int, new: list[str], tier: int) -> Edit:
        after = guarded_splice(self._document, start, stop, new)
        return Edit(after, tier, already_applied=after == self._document.data)

    def _done(self, tier: int) -> Edit:
        return Edit(self._document.data, tier, already_applied=True)

    def _loose(self, lines: list[str]) -> list[Place]:
        places = self._index.loose(lines)
        return places if len(places) != 1 or self._numbers_fit(places[0]) else []

    def _numbers_fit(self, place: Place) -> bool:
        return self._numbering is None or self._numbering.fits(self._document, place.start)

    def _cuts_token(self, start: int, stop: int) -> bool:
        hyphens_join = language_of(self._document.path) is None
        text = self._document.text
        return any(splits_token(text, edge, hyphens_join=hyphens_join) for edge in (start, stop))

    def _replacement_offsets(self) -> list[int]:
        found = occurrences(self._document.text, self._replace)
        return [at for at in found if not self._cuts_token(at, at + len(self._replace))]

    def _inside_replacement(self, offsets: list[int]) -> bool:
        """Whether the search only matches as part of a copy of its own replacement."""
        slack = len(self._replace) - len(self._search)
        return slack > 0 and any(
            at <= offsets[0] and offsets[-1] <= at + slack for at in self._replacement_offsets()
        )

    def _replacement_is_in_place(self) -> bool:
        """With the search absent: whether the file shows that this very edit was made."""
        written, wanted = ("\n".join(_keys(x)) for x in (self._search_lines, self._replace_lines))
        # What a deletion keeps was there before it too, so finding that proves nothing.
        if f"\n{wanted}\n" in f"\n{written}\n":
            return False
        old, new = (set(WORD.findall(text)) - KEYWORDS for text in (written, wanted))
        alike = old & new and 2 * len(old & new) >= max(len(old), len(new))
        if not alike and len(wanted.encode()) < _DISTINCTIVE_LENGTH * (1 if old & new else 2):
            return False
        if places := self._loose(self._replace_lines):
            return len(places) == 1
        within_line = not self._search.endswith("\n") and wanted not in written
        return within_line and len(self._replacement_offsets()) == 1


def _keys(lines: list[str]) -> list[str]:
    return [normalised(line) for line in non_blank(lines)]


def _joined(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _blank_run(lines: list[str]) -> int:
    return len(list(takewhile(lambda line: not line.strip(), lines)))


def _ambiguous(document: Document, rows: list[int]) -> EditError:
    numbers = [str(row + 1) for row in sorted(set(rows))]
    where = ("lines " if len(numbers) > 1 else "line ") + ", ".join(numbers)
    more = " and perhaps more" if len(rows) >= MAX_PLACES else ""
    return EditError(
        f"The search matches more than one place in {document.path}: {where}{more}. "
        "Add neighbouring lines until it matches only one."
    )


def _not_found(index: LineIndex, search: str) -> EditError:
    document = index.document
    rows = index.closest(split_lines(search))[:_SHOWN_LINES]
    if not rows:
        return EditError(f"{document.path} is empty. Use an empty search to fill it.")
    reason = "was not found"
    if search in document.text:
        reason = "matches only part of a longer name, number or operator"
    shown = "\n".join(f"{row + 1}: {readable(document.lines[row][:_SHOWN_WIDTH])}" for row in rows)
    return EditError(
        f"The search {reason} in {document.path}. Copy it exactly from the file. "
        f"The closest lines are:\n{shown}"
    )
