"""A place's code without the prose that costs time to read, and edits of it by row. Pure."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence

from spine_tui.context.excerpt import Excerpt
from spine_tui.languages.language import Language
from spine_tui.workflow.repair.lines import NOT_RUN, line_weights

_MAX_DOCSTRING = 200  # characters

Edit = tuple[int, int, Sequence[str]]  # a run of rows, and the lines that replace it


class Listing:
    def __init__(self, part: Excerpt, language: Language, suspicion: Mapping[int, float]) -> None:
        self._all, self._comment = part.code.split("\n"), language.comment
        # A range that is long enough begins with the heading of a function or a table.
        opening = part.opening.count("\n") + 1 if part.opening else int(len(self._all) > 2)
        hidden = {at for at, line in enumerate(self._all) if self._is_comment(line)}
        docstring = part.symbol and part.symbol.docstring
        if docstring and part.opening and len(docstring.text or b"") > _MAX_DOCSTRING:
            hidden.update(range(docstring.start_point[0] + 1 - part.first_line, opening))
        self._rows = [at for at in range(len(self._all)) if at not in hidden]
        self.lines = [self._all[at] for at in self._rows]
        self.first = sum(at < opening for at in self._rows)  # the first row that may change
        numbered = ((part.first_line + at, self._all[at]) for at in self._rows)
        self._weights = [max(weight, NOT_RUN) for weight in line_weights(numbered, suspicion)]

    @property
    def code(self) -> str:
        return "\n".join(self.lines)

    @property
    def whole(self) -> str:
        return "\n".join(self._all)

    def row_of(self, row_in_whole: int) -> int:
        return bisect_left(self._rows, row_in_whole)

    def weight(self, row: int) -> float:
        """How suspect a row is, by the tests that run it."""
        return self._weights[min(row, len(self._weights) - 1)] * (row >= self.first)

    def was_run(self, row: int) -> bool:
        return self.weight(row) > NOT_RUN

    def with_comments(self, start: int, stop: int) -> list[str]:
        return self._all[self._above(start) : self._rows[stop - 1] + 1]

    def edited(self, *edits: Edit) -> str:
        """The whole code, with each run of rows replaced. Those that go take their comments."""
        lines = self._all.copy()
        for start, stop, new in sorted(edits, reverse=True):
            at = self._rows[start] if new and stop > start else self._above(start)
            lines[at : self._rows[stop - 1] + 1 if stop > start else at] = new
        return "\n".join(lines)

    def _above(self, row: int) -> int:
        """Where the comment about a row begins."""
        if row >= len(self._rows):
            return self._rows[-1] + 1
        at = self._rows[row]
        while at and self._is_comment(self._all[at - 1]):
            at -= 1
        return at

    def _is_comment(self, line: str) -> bool:
        return line.lstrip().startswith(self._comment)
