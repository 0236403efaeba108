"""Holds back a branch that passes but looks like luck, while a better one is sought."""

from collections.abc import Callable

from spine_tui.context.budget import Prompt
from spine_tui.context.model import Model
from spine_tui.events.recorded import CheckRan
from spine_tui.llm.provider import ContextOverflowError
from spine_tui.workflow.judging.judge import Candidate
from spine_tui.workflow.repair.reading import Reading
from spine_tui.workspace.diff import shared_ends

_FURTHER_BATCHES = 2
_MAX_HELD = 3  # so many suggest weak tests, and the whole suite may rule them all out
_LINES_AFTER = 3  # what follows a change shows whether it fits
_MAX_LINES_LOST = 1
_REWRITTEN = -10.0  # stands for the gain of a patch that discards the user's way of doing it
_SECONDS_TO_SPARE, _CHECKS_TO_SPARE = 55, 6  # for one more batch, the judge and verify


class Reserve:
    def __init__(
        self, model: Model, baseline: CheckRan | None, seconds_left: Callable[[], float]
    ) -> None:
        self._model, self._baseline, self._seconds_left = model, baseline, seconds_left
        self._gains: dict[Candidate, float] = {}
        self._batches = 0

    async def offer(
        self, candidate: Candidate, prompt: Prompt, reading: Reading
    ) -> list[Candidate]:
        """Gives those that are due for the judge now."""
        can_wait = self._has_time and self._model.provider.abilities.logits
        gain = await self._gain(candidate, prompt, reading) if can_wait else 0
        if gain >= 0:
            return [candidate]
        self._gains[candidate] = gain
        return self.release() if len(self._gains) >= _MAX_HELD else []

    def after_a_batch(self) -> list[Candidate]:
        self._batches += bool(self._gains)
        return [] if self._has_time and self._batches <= _FURTHER_BATCHES else self.release()

    def release(self) -> list[Candidate]:
        gains, self._gains, self._batches = self._gains, {}, 0
        return sorted(gains, key=lambda candidate: -gains[candidate])

    async def _gain(self, candidate: Candidate, prompt: Prompt, reading: Reading) -> float:
        """How much likelier the model finds the patched code than the code as it was."""
        old, new = reading.text, reading.shown(candidate.code)
        if old.count("\n") - new.count("\n") > _MAX_LINES_LOST:
            return _REWRITTEN
        head, endings = around_the_change(old, new)
        try:
            [[was, now]] = await self._model.score(prompt, [head], endings)
        except ContextOverflowError:
            return 0
        return now - was

    @property
    def _has_time(self) -> bool:
        baseline = self._baseline
        # A baseline that waited for tests to time out says nothing of a passing run.
        hangs = baseline and any(f.timed_out for f in baseline.result.failures)
        checks = _CHECKS_TO_SPARE * baseline.result.seconds if baseline and not hangs else 0
        return self._seconds_left() > _SECONDS_TO_SPARE + checks


def around_the_change(old: str, new: str) -> tuple[str, list[str]]:
    """The lines that both begin with, and how each goes on, to the same line past the change."""
    was, now = old.split("\n"), new.split("\n")
    first, shared_end = shared_ends(was, now)
    unread = max(0, shared_end - _LINES_AFTER)
    head = "\n".join(was[:first])
    return head, ["\n".join(lines[: len(lines) - unread])[len(head) :] for lines in (was, now)]
