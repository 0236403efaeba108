"""What the checks showed about a patch. It is stored, and every front end words it by `lines`."""

from typing import Literal

from spine_tui.events.vocabulary import Record, listed, with_cases_folded

Outcome = Literal["VERIFIED", "UNVERIFIED", "FAILED"]
EditKind = Literal["added", "changed", "renamed", "weakened", "removed"]
_FEW, _SOME, _ALL = 5, 12, 200  # names in a line


class EditedTest(Record):
    kind: EditKind
    path: str
    label: str


class Proof(Record):
    status: Outcome
    verdict: str  # a sentence or two
    ran: tuple[str, ...] = ()  # commands
    fixed: tuple[str, ...] = ()  # the task's tests, which failed before and pass now
    model_written: tuple[str, ...] = ()  # the model's tests that fail without the patch
    edited_tests: tuple[EditedTest, ...] = ()
    broken: tuple[str, ...] = ()  # by the patch
    still_failing: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    side_effect: str = ""  # a reason to doubt a repair that passes

    @property
    def is_known_to_fail(self) -> bool:
        return self.status == "FAILED" and bool(self.broken or self.still_failing)

    @property
    def lines(self) -> list[str]:
        """Short enough to decide by."""
        return self.lines_naming(_SOME)

    def lines_naming(self, failing: int = _ALL) -> list[str]:
        kinds = dict.fromkeys(edit.kind for edit in self.edited_tests)
        edits = ([e.label for e in self.edited_tests if e.kind == kind] for kind in kinds)
        parts = [
            ("Broken by the change", self.broken, failing),
            ("Still failing", self.still_failing, failing if self.status == "FAILED" else _FEW),
            ("Failed before, and pass now", with_cases_folded(self.fixed), _FEW),
            ("Rests on a test that the model wrote", self.model_written, _FEW),
            *((f"Tests {kind}", names, _ALL) for kind, names in zip(kinds, edits, strict=True)),
            ("Not checked", self.unchecked, _FEW),
            ("Ran", self.ran, _FEW),
        ]
        lists = (f"{title}: {listed(x, most)}" for title, x, most in parts if x)
        doubt = [f"Look closely: {self.side_effect}"] * bool(self.side_effect)
        return [self.verdict, *doubt, *lists]

    @property
    def text(self) -> str:
        return "\n".join(self.lines)
