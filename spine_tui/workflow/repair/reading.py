"""A function as token search gives it to the model, and how suspect each part of it is. Pure."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from spine_tui.checks.results import Failure
from spine_tui.context.excerpt import Excerpt
from spine_tui.context.packs import fence_for
from spine_tui.editing.lexical import indent_of
from spine_tui.languages.language import Language
from spine_tui.languages.nodes import descendants, is_comment, text_of
from spine_tui.languages.symbols import find_symbols
from spine_tui.llm.provider import Step
from spine_tui.workflow.repair.lines import NOT_RUN, begins_a_line, first_letter, line_weights

_DOCSTRING_CHARACTERS = 500
_SIGNATURE = 0.2
_AT_THE_CRASH, _NAMED_BY_IT = 3.0, 1.7
_LINES_BEFORE_USE = 2
_UNSET = re.compile(r"(?:variable|name) '(\w+)'")


class Reading:
    def __init__(
        self,
        part: Excerpt,
        language: Language,
        lines: Mapping[int, float],
        failures: Sequence[Failure],
    ) -> None:
        self.code, self.language, self._first_line = part.code, language, part.first_line
        path = part.target.path
        symbols = find_symbols(path, part.code.encode())[:1] if part.target.symbol else []
        self._body_row = symbols[0].body_line if symbols else 0
        self._docstring = text_of(symbols[0].docstring) if symbols else ""
        self._short = _shortened(self._docstring)
        self.text = self.shown(part.code)
        self._prose = self._prose_spans(self.text.rpartition("\n")[0].encode())
        self._unset = [name for f in failures for name in _UNSET.findall(f.message)]
        rows = self.text.split("\n")
        numbered = [(self._line_of(row), line) for row, line in enumerate(rows)]
        self._weights = [
            weight * _boost(path, number, line, failures)
            for weight, (number, line) in zip(line_weights(numbered, lines), numbered, strict=True)
        ]
        end = max(row for row, weight in enumerate(self._weights) if weight > NOT_RUN or not row)
        self.worth_reading = "\n".join(rows[: end + 1]) + "\n" * (end + 1 < len(rows))

    def weight_at(self, offset: int) -> float:
        row = self.text.count("\n", 0, offset)
        if any(start <= offset < end for start, end in self._prose):
            return 0.0
        if row < self._body_row < len(self._weights) - 1:  # only a default is worth doubting there
            return _SIGNATURE * ("=" in self.text[max(0, offset - 2) : offset + 1])
        return self._weights[row]

    def line_at(self, offset: int) -> int:
        return self._line_of(self.text.count("\n", 0, offset))

    def restored(self, code: str) -> str:
        return code.replace(self._short, self._docstring, 1)

    def shown(self, code: str) -> str:
        return f"{code.replace(self._docstring, self._short, 1)}\n{fence_for(self.code)}"

    def new_lines(self, code: str) -> str:
        own = set(self.text.split("\n"))
        return "\n".join(line for line in code.split("\n") if line not in own)

    def with_missing_names(self, steps: Sequence[Step]) -> list[Step]:
        """The model cannot see ahead to a name that was never set, so it is offered as a rival."""
        starts = [s.offset for s in steps if begins_a_line(self.text, s.offset)]
        starts = [at for at in starts if "\n" not in self.text[at : first_letter(self.text, at)]]
        offered = {}
        for name in self._unset:
            uses = re.finditer(rf"(?<![\w.]){name}\b", self.text)
            first = next((use.start() for use in uses if self.weight_at(use.start())), -1)
            for at in [at for at in starts if at <= first][-_LINES_BEFORE_USE:]:
                offered[at] = f"{self.text[at : first_letter(self.text, at)]}{name} ="
        return [
            replace(step, rivals=(*step.rivals, (offered[step.offset], 0.0)))
            if step.offset in offered
            else step
            for step in steps
        ]

    def _line_of(self, row: int) -> int:
        cut = self._docstring.count("\n") - self._short.count("\n")
        return self._first_line + row + cut * (row >= self._body_row + self._short.count("\n"))

    def _prose_spans(self, source: bytes) -> list[list[int]]:
        root = self.language.parse(source)
        nodes = [*filter(is_comment, descendants(root)), *self.language.marks(root)["docstring"]]
        return [[len(source[:at].decode(errors="ignore")) for at in n.byte_range] for n in nodes]


def _shortened(docstring: str) -> str:
    if len(docstring) <= _DOCSTRING_CHARACTERS or "\n" not in docstring[:_DOCSTRING_CHARACTERS]:
        return docstring
    kept = docstring[:_DOCSTRING_CHARACTERS].rpartition("\n")[0]
    margin = indent_of(docstring.rpartition("\n")[2])
    return f"{kept.rstrip()}\n{margin}{docstring[-3:]}"


def _boost(path: str, number: int, line: str, failures: Sequence[Failure]) -> float:
    """An exception's own line is the likeliest, and then those with the name that it quotes."""
    ours = [f for f in failures if any(frame.path == path for frame in f.frames)]
    if any(frame.line == number and frame.path == path for f in ours for frame in f.frames):
        return _AT_THE_CRASH
    quoted = {name for f in ours for name in _UNSET.findall(f.message)}
    return _NAMED_BY_IT if quoted & set(re.findall(r"\w+", line)) else 1.0
