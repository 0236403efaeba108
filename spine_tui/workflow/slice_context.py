"""What a strategy works with: the suspects, the judge, and a way to ask for one rewrite."""

import asyncio
import re
import textwrap
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from spine_tui.checks.results import Failure
from spine_tui.context import packs
from spine_tui.context.budget import Need, Piece, Prompt
from spine_tui.context.excerpt import excerpt
from spine_tui.context.model import Model
from spine_tui.context.prompts import Ask, code_in
from spine_tui.editing.conflicts import MARKER
from spine_tui.editing.lexical import indent_of
from spine_tui.editing.search_replace import EditError
from spine_tui.events.artifacts import Slice, Target
from spine_tui.events.log import Journal
from spine_tui.events.work import Work
from spine_tui.languages.language import language_of
from spine_tui.languages.sources import Sources
from spine_tui.llm.provider import ContextOverflowError
from spine_tui.tools.analyser import Analyser
from spine_tui.tools.tree import Tree
from spine_tui.workflow.judging.judge import Candidate, Judge, Verdict
from spine_tui.workflow.locate.suspects import Locator, Suspect, belief
from spine_tui.workflow.planning.intent import Intent
from spine_tui.workspace.lines import split_lines
from spine_tui.workspace.patch import Patch

Candidates = AsyncGenerator[Candidate, None]

_MAX_RELATED = 4
_MAX_MENTIONS = 10
_MAX_DATA = 600  # characters
_SEEDS_APART = 1000
_DEFECTS = {"length": "the reply was cut off", "repetition": "the reply kept repeating itself"}


@dataclass
class SliceContext:
    part: Slice
    judge: Judge
    model: Model
    tree: Tree
    analyser: Analyser
    task: Callable[[], str]  # with all that the user has added
    locator: Callable[[], Awaitable[Locator]]
    rank: Callable[[Sequence[Failure]], Awaitable[list[Suspect]]]
    seconds_left: Callable[[], float]
    suspects: list[Suspect]
    afresh: bool = False  # an unfinished tool loop is not taken up
    skipped: dict[Target, str] = field(default_factory=dict)  # with the reason
    notes: list[str] = field(default_factory=list)
    intent: Intent = field(init=False)
    verdict: Verdict | None = None  # on the last candidate
    harmless: Patch | None = None  # the first candidate that broke nothing
    near_misses: dict[Target, Verdict] = field(default_factory=dict)  # they broke other tests
    harm: dict[Candidate, int] = field(default_factory=dict)  # the tests that a near miss breaks
    gave_up: str = ""
    declined: bool = False  # a capable model has said why nothing should change

    @property
    def journal(self) -> Journal:
        return self.tree.files.journal

    @property
    def work(self) -> Work:
        return self.journal.work

    @property
    def instructions(self) -> str:
        """The task, with this slice's share of it."""
        work, part, lines = self.work, self.part, [self.task()]
        if work.plan.author != "code" or len(work.plan.feature_slices) > 1:
            lines += ["Do only this part now:", *part.execution_requirements]
        fixes = work.gaps[-1].fix_instructions if work.gaps else ()
        return "\n".join([*lines, *(f.specific_change for f in fixes if f.slice_id == part.id)])

    @property
    def report(self) -> str:
        """The task, if it says more than that tests fail."""
        return self.instructions if self.intent.telling_words else ""

    @property
    def starts_with_tools(self) -> bool:
        has_no_place = not self.suspects or self.intent.moves_files
        return (
            self.model.profile.leads_with_tools or self.part.id in self.work.talks or has_no_place
        )

    @property
    def is_repair(self) -> bool:
        """Whether tests fail on code that is there, rather than for want of new code."""
        failures = " ".join(failure.message for failure in self.judge.unmet)
        unwritten = (
            self.intent.adds
            or any(s.target.new for s in self.suspects)
            or "NotImplemented" in failures
            or any(MARKER.search(self.judge.first_content(s.target.path)) for s in self.suspects)
        )
        is_new = unwritten or self.work.tests_a_change
        return bool(self.judge.unmet) and self.intent.repairs and not is_new

    def can_rewrite(self) -> bool:
        is_other_job = self.intent.rename or self.intent.tested or self.intent.moves_files
        return bool(self.likeliest()) and not is_other_job

    async def weigh_suspects(self) -> None:
        """The planned places, by the failures that are left."""
        self.intent = (await self.locator()).intent
        if self.work.amends:
            self.intent = replace(self.intent, rename=None, may_rename=None, tested=None)
        elif self.suspects:
            ranked = await self.rank(self.judge.unmet)
            left = [s for s in ranked if s.target in self.part.targets]
            if self.is_repair and not self.model.profile.leads_with_tools:
                left = await asyncio.to_thread((await self.locator()).narrowed, left)
            left = left or self.suspects
            # A rewrite that only half helped may be the cause of what still fails.
            helped = self.judge.kept.keys() - {suspect.target for suspect in left}
            top = max(suspect.score for suspect in left)
            again = [replace(s, score=top) for s in self.suspects if s.target in helped]
            self.suspects = again + left

    def likeliest(self) -> list[Suspect]:
        left = [suspect for suspect in self.suspects if suspect.target not in self.skipped]
        return sorted(left, key=lambda suspect: -belief(suspect, self.judge.misses))

    def suspicion(self, suspect: Suspect) -> Mapping[int, float]:
        """Of its lines. After a rewrite, the recorded line numbers no longer hold."""
        return {} if self.judge.kept else suspect.lines

    def consider(self, cause: str) -> None:
        """A diagnosed cause goes into the prompts, and lifts the places that it names."""
        self.notes.insert(0, f"A likely cause: {cause}")
        words = set(re.findall(r"\w+", cause))
        top = max((suspect.score for suspect in self.suspects), default=0)
        for suspect in self.suspects:
            if suspect.target.symbol.rpartition(".")[2] in words:
                suspect.score += top
                suspect.evidence["case"] = cause

    async def ask_about(self, suspect: Suspect) -> Ask | None:
        locator = await self.locator()
        try:
            return await asyncio.to_thread(self._gather, suspect, locator)
        except EditError as error:
            self.skipped[suspect.target] = str(error)
            return None

    async def propose(
        self, target: Target, prompt: Prompt, temperature: float = 0, turn: int = 0
    ) -> Candidate | None:
        """`turn` tells apart the samples that are asked for at once."""
        model, seed = self.model, self.work.replies + turn * _SEEDS_APART
        request = replace(prompt.request, temperature=temperature, seed=seed)
        if not model.provider.abilities.prefill:
            request = replace(request, prefill="", stop=(), thinking_budget=model.thinking_budget)
        try:
            reply = await model.ask(replace(prompt, request=request))
        except ContextOverflowError as error:
            self.skipped[target] = str(error)
            return None
        code = code_in(request.prefill + reply.text, nests=not language_of(target.path))
        defect = _DEFECTS.get(reply.finish, "" if code.strip() else "the reply holds no code")
        return Candidate(target, self._indented(target, code), defect)

    def _indented(self, target: Target, code: str) -> str:
        """Shown lines from inside a class or function, a model often starts at the margin."""
        if target.symbol or not (target.end_line and language_of(target.path)):
            return code
        old = split_lines(self.judge.first_content(target.path))[target.start_line - 1 :]
        margin = indent_of(next(filter(str.strip, old), ""))
        return code if indent_of(code.lstrip("\n")) else textwrap.indent(code, margin)

    def _gather(self, suspect: Suspect, locator: Locator) -> Ask:
        target, sources = suspect.target, locator.sources
        # A range's numbers hold only in the original; a symbol is found by name after any edit.
        content = self.judge.content(target.path) if target.symbol else None
        part = excerpt(target, content or self.judge.first_content(target.path))
        if not target.symbol and target in self.judge.kept:
            part = replace(part, code=self.judge.kept[target])
        reaching = {failure.test_id for failure in suspect.failures}
        failures = sorted(self.judge.unmet, key=lambda failure: failure.test_id not in reaching)
        mentioned = [
            path
            for path in locator.intent.mentioned_files[:_MAX_MENTIONS]
            if path != target.path or target.symbol
        ]
        standing = [
            *packs.house_rules(sources, [target.path]),
            *packs.chosen_skill(self.work.brief),
            *packs.earlier_notes(self.notes),
            *(packs.file_piece(sources, path) for path in mentioned),
        ]
        uses = f"{part.code} {' '.join(f'{s.bare_name}(' for _, s in locator.intent.symbols)}"
        made = sources.with_patch(self.judge.base) if self.judge.base else sources
        related = [*_data_and_readers(target, locator), *_related(uses, target, locator, made)]
        if part.is_new and sources.content(target.path):
            related = [replace(packs.file_piece(sources, target.path), need=Need.RELATED)]
        # Told what an inner function is a part of, a small model writes the outer one round it.
        lead = part.inner_heading if self.intent.repairs else ""
        is_a_change = self.work.tests_a_change
        return Ask(part, self.instructions, failures, standing, related, is_a_change, lead)


def _data_and_readers(target: Target, locator: Locator) -> list[Piece]:
    """The data that a function reads; for data, a function that reads it."""
    places = locator.places
    own = places.of_target(target)
    if own is None:
        return []
    found = [place for place in places.used_by(own) if place.is_data]
    if own.is_data:
        readers = (p for p in places.of(target.path) if not p.reads.keys().isdisjoint(own.names))
        found = [p for p in readers if not p.is_data][:1] + found
    shown = (p for p in found if len(p.text) <= _MAX_DATA and not locator.protected(p.target))
    return [
        Piece(place.name, (packs.fenced(place.text, place.target.path), ""), Need.RELATED)
        for place in shown
    ][:_MAX_RELATED]


def _related(code: str, target: Target, locator: Locator, sources: Sources) -> list[Piece]:
    """The project's own functions that the code calls, and what sets up its object."""
    owner = target.symbol.rpartition(".")[0]
    found = [
        (target.path, symbol)
        for symbol in sources.symbols(target.path)
        if owner and symbol.name in (f"{owner}.__init__", f"{owner}.constructor")
    ]
    for name in list(dict.fromkeys(re.findall(r"(\w+)\(", code)))[: 5 * _MAX_RELATED]:
        found += sources.definitions(name, target.path)[:1]
    others = {
        (path, symbol.name): symbol
        for path, symbol in found
        if (path, symbol.name) != (target.path, target.symbol)
        and not locator.protected(Target(path=path, symbol=symbol.name))
    }
    wanted = list(others.items())[:_MAX_RELATED]
    return [packs.symbol_piece(sources, path, symbol) for (path, _), symbol in wanted]
