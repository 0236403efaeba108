"""What a strategy works with: the suspects, the judge, and a way to ask for one rewrite."""

import asyncio
import re
from dataclasses import dataclass, field, replace

from spine_tui.context import packs
from spine_tui.context.budget import Piece, Prompt
from spine_tui.context.excerpt import excerpt
from spine_tui.context.prompts import Ask, code_in
from spine_tui.events.artifacts import Target
from spine_tui.llm.provider import ContextOverflowError
from spine_tui.workflow.judge import Candidate, Judge
from spine_tui.workflow.run import Run
from spine_tui.workflow.suspects import Locator, Suspect, belief
from spine_tui.workspace.editing.patch import EditError

_MAX_RELATED = 4
_MAX_MENTIONS = 10
_THINKING_TOKENS = 2000
_DEFECTS = {"length": "the reply was cut off", "repetition": "the reply kept repeating itself"}


@dataclass
class Bench:
    run: Run
    judge: Judge
    suspects: list[Suspect]
    skipped: dict[Target, str] = field(default_factory=dict)  # with the reason
    notes: list[str] = field(default_factory=list)

    def likeliest(self) -> list[Suspect]:
        left = [suspect for suspect in self.suspects if suspect.target not in self.skipped]
        return sorted(left, key=lambda suspect: -belief(suspect, self.judge.misses))

    def consider(self, cause: str) -> None:
        """A diagnosed cause goes into the prompts, and lifts the places that it names."""
        self.notes.insert(0, f"A likely cause: {cause}")
        words = set(re.findall(r"\w+", cause))
        top = max(suspect.score for suspect in self.suspects)
        for suspect in self.suspects:
            if suspect.target.symbol.rpartition(".")[2] in words:
                suspect.score += top
                suspect.evidence["case"] = cause

    async def ask_about(self, suspect: Suspect) -> Ask | None:
        locator = await self.run.locator()
        try:
            return await asyncio.to_thread(self._gather, suspect, locator)
        except EditError as error:
            self.skipped[suspect.target] = str(error)
            return None

    async def propose(self, target: Target, prompt: Prompt, temperature: float) -> Candidate | None:
        model = self.run.model
        request = replace(prompt.request, temperature=temperature, seed=self.run.work.replies)
        if not model.provider.abilities.begun_replies:
            thinking = min(_THINKING_TOKENS, model.provider.window // 4)
            request = replace(request, begin="", stop=(), thinking_budget=thinking)
        try:
            reply = await model.ask(replace(prompt, request=request))
        except ContextOverflowError as error:
            self.skipped[target] = str(error)
            return None
        code = code_in(request.begin + reply.text)
        defect = _DEFECTS.get(reply.finish, "" if code.strip() else "the reply holds no code")
        return Candidate(target, code, defect)

    def _gather(self, suspect: Suspect, locator: Locator) -> Ask:
        target, sources = suspect.target, locator.sources
        # A range's numbers hold only in the original; a symbol is found by name after any edit.
        content = self.judge.content(target.path) if target.symbol else None
        part = excerpt(target, content or self.judge.originals[target.path] or b"")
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
            *packs.house_rules(sources),
            *packs.earlier_notes(self.notes),
            *(packs.file_piece(sources, path) for path in mentioned),
        ]
        return Ask(
            part, self.run.instructions, failures, standing, _related(part.code, target, locator)
        )


def _related(code: str, target: Target, locator: Locator) -> list[Piece]:
    """The project's own functions that the code calls, and what sets up its object."""
    sources = locator.sources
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
