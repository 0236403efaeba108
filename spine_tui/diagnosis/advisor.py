"""All that the model is asked, one small job at a time. It proposes; nothing here decides.

Every prompt starts with the same rules and symptom, so that they are read only once.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from spine_tui.context.budget import Piece, Prompt
from spine_tui.context.model import Model
from spine_tui.diagnosis.case import Case, Cause, Evidence
from spine_tui.diagnosis.grid import NEUTRAL
from spine_tui.diagnosis.method import RULES
from spine_tui.diagnosis.wording import keywords
from spine_tui.llm.provider import Message, Request

_SYSTEM = Message("system", " ".join(("You find the root cause of problems.", *RULES)))
_SYMPTOM_TOKENS = 380
_ANSWER_TOKENS = 110
_EARLIER_TOKENS = 50
_CAUSE_TOKENS = 20
_GIST_TOKENS = 20
_STARTING_CAUSES = 4
_FURTHER_CAUSES = 3
_NAME_IT = "What is the cause? Name it in a few words."
_LEANING = 1.5  # the most, in log-odds, that a model is taken to favour yes or no regardless
_LIST_MARK = re.compile(r"^\s*(\d+[.)]|[-*•])\s*")
_VERDICTS = {" more likely": 0.8, " less likely": 0.2, " neither": NEUTRAL}


class Advisor:
    def __init__(self, model: Model, case: Case) -> None:
        self._model = model
        self._case = case
        self._shortened: dict[tuple[str, int], str] = {}
        self._before: dict[str, float] = {}  # each cause's score on the symptom alone
        self._leanings: dict[str, float] = {}

    async def list_causes(self) -> list[str]:
        case = self._case
        known = await self._earlier(None, _ANSWER_TOKENS)
        listed = await self._short("; ".join(c.text for c in case.causes.values()), _EARLIER_TOKENS)
        others = f"Other than: {listed}.\n" if listed else ""
        task = f"{others}List {_STARTING_CAUSES} different possible causes, each in under 8 words."
        return await self._list(_STARTING_CAUSES, known, task, attempt=case.listings)

    async def causes_suggested_by(self, item: Evidence) -> list[str]:
        # Asked for the one cause, a small model repeats the obvious; a list gets past it.
        task = f"List {_FURTHER_CAUSES} causes that would explain the clue, each in under 8 words."
        earlier = await self._earlier(item, _EARLIER_TOKENS)
        return await self._list(_FURTHER_CAUSES, await self._fact(item), earlier, task)

    async def cause_behind(self, cause: Cause) -> str:
        task = f"List 1 deeper cause of {await self._name(cause)}, in under 8 words."
        return next(iter(await self._list(1, task)), "")

    async def question_about(self, cause: Cause) -> str:
        task = f"Write one short yes/no question to check for {await self._name(cause)}."
        question, mark, _ = (await self._line("Question:", 24, task)).partition("?")
        if not mark:  # it ran on, so its last whole clause has to do
            question = question.rpartition(",")[0]
        return question.strip(' "*') + "?" if question else ""

    async def command_about(self, cause: Cause) -> str:
        task = f"Write one short read-only shell command to check for {await self._name(cause)}."
        request = Request((), max_tokens=24, prefill="```sh\n", stop=("\n", "```"))
        text, whole = await self._write(request, task)
        return text.strip().removeprefix("$ ") if whole else ""

    async def fix_for(self, cause: Cause, test: str) -> tuple[str, str]:
        """A fix and a cheap test of it, unless the test is known."""
        task = f"The cause is {await self._name(cause)}. Give a fix and a quick test, in few words."
        fix = await self._line("To fix it,", 30, task)
        test = test or await self._line(f"To fix it, {fix}. To test the fix,", 26, task)
        return _as_sentence(fix), _as_sentence(test)

    async def chances_of_yes(self, question: str, causes: Sequence[Cause]) -> list[float]:
        prompt = await self._prompt("If the cause is", f"Answer yes or no: {question}")
        openings = [f" {await self._name(cause)}, the answer is" for cause in causes]
        margins = [
            yes - no for yes, no in await self._model.score(prompt, openings, [" yes", " no"])
        ]
        # A small model leans one way for every cause; what counts is how the causes differ.
        if len(margins) > 2:
            self._leanings.setdefault(question, max(-_LEANING, min(_LEANING, fmean(margins))))
        return [_chance(1.5 * (margin - self._leanings.get(question, 0.0))) for margin in margins]

    async def chance_that_it_says_yes(self, item: Evidence) -> float:
        """For a description given in place of yes or no."""
        gist = await self._short(item.answer or "", _GIST_TOKENS)
        if not self._model.provider.abilities.logits:
            prompt = await self._prompt("The answer means", await self._fact(item))
            ((yes, no),) = await self._model.score(prompt, [""], [" yes", " no"])
            return _chance(yes - no)
        # How well the words follow each opening is free of any taste for "yes" or "no" itself.
        prompt = await self._prompt("", item.question)
        (yes,), (no,) = await self._model.score(prompt, ["Yes.", "No."], [f" {gist}"])
        return _chance(yes - no)

    async def fits(self, item: Evidence, causes: Sequence[Cause]) -> list[float]:
        """How well a description fits each cause."""
        names = [f" {await self._name(cause)}" for cause in causes]
        if not self._model.provider.abilities.logits:
            prompt = await self._prompt("That answer makes", await self._fact(item))
            rows = await self._model.score(prompt, names, [*_VERDICTS])
            return [fmean(_VERDICTS.values(), [*map(math.exp, row)]) for row in rows]
        if item.kind == "tried":
            return [_fit_with_failed_fix(cause.text, item.answer or "") for cause in causes]
        # Small models judge near chance, but their surprise is telling: by Bayes' rule, the lift
        # that an answer gives to a cause's own words is the likelihood ratio. A fall means only
        # that the answer is about something else, so it is never counted as a contradiction.
        prompt = await self._prompt("The cause is", await self._fact(item), _NAME_IT)
        (after,) = await self._model.score(prompt, [""], names)
        if fresh := [name for name in names if name not in self._before]:
            prompt = await self._prompt("The cause is", _NAME_IT)
            (before,) = await self._model.score(prompt, [""], fresh)
            self._before.update(zip(fresh, before, strict=True))
        lifts = (score - self._before[name] for name, score in zip(names, after, strict=True))
        return [max(0.4, _chance(lift / 3)) for lift in lifts]

    async def _fact(self, item: Evidence) -> str:
        answer = await self._short(item.answer or "", _ANSWER_TOKENS)
        if item.kind == "fix":
            return f"A fix was tried, with this result: {answer}"
        # A yes/no question names a cause, which would gain from the mere mention.
        stands_alone = item.kind == "closed" and item.polarity == "text" and answer.count(" ") > 4
        return f"Clue: {answer}" if stands_alone else f"Clue: {item.question}\n{answer}"

    async def _earlier(self, newest: Evidence | None, tokens: int) -> str:
        told = [i for i in self._case.asked("open", "closed") if i.descriptive and i is not newest]
        text = await self._short(" ".join(item.answer or "" for item in told), tokens)
        return text and f"Also known: {text}"

    async def _name(self, cause: Cause) -> str:
        text = await self._short(cause.text, _CAUSE_TOKENS + 4)
        return text[0].lower() + text[1:] if text[1:2].islower() or text[1:2] == " " else text

    async def _short(self, text: str, tokens: int) -> str:
        if len(text.encode(errors="replace")) <= tokens:
            return text
        if (text, tokens) not in self._shortened:
            short, half, empty = text, len(text) // 2, await self._count("")
            while half > 1 and (size := await self._count(short) - empty) > tokens:
                half = max(1, half * tokens // (size + 4))
                short = f"{text[:half]} … {text[-half:]}"
            self._shortened[text, tokens] = short
        return self._shortened[text, tokens]

    async def _count(self, text: str) -> int:
        return await self._model.provider.count_tokens(Request((Message("user", text),), 1))

    async def _prompt(self, prefill: str, *parts: str) -> Prompt:
        symptom = await self._short(self._case.symptom, _SYMPTOM_TOKENS)
        texts = {"the problem": f"Problem: {symptom}", "the step": "\n\n".join(filter(None, parts))}
        pieces = tuple(Piece(name, (text,)) for name, text in texts.items())
        return Prompt(Request((_SYSTEM,), max_tokens=1, prefill=prefill), pieces)

    async def _list(self, count: int, *parts: str, attempt: int = 0) -> list[str]:
        stop, temperature = (f"\n{count + 1}.",), 0.9 if attempt else 0.0
        request = Request(
            (), 15 * count, prefill="1.", stop=stop, temperature=temperature, seed=attempt
        )
        text, whole = await self._write(request, *parts)
        lines = [line for line in text.splitlines() if line.strip()]
        lines = lines if whole or len(lines) == 1 else lines[:-1]
        # Whatever follows the list is a remark about it.
        return [_as_cause(line) for n, line in enumerate(lines) if not n or _LIST_MARK.match(line)]

    async def _line(self, prefill: str, max_tokens: int, *parts: str) -> str:
        request = Request((), max_tokens=max_tokens, prefill=prefill, stop=("\n", ". "))
        text, whole = await self._write(request, *parts)
        return text.strip() if whole or "?" in text else f"{text.strip()}…"

    async def _write(self, request: Request, *parts: str) -> tuple[str, bool]:
        """What follows the reply's beginning, and whether the model finished it."""
        prefill = request.prefill
        if not self._model.provider.abilities.prefill:
            parts = (*parts, f"Begin your reply with: {prefill}")
            request = replace(request, prefill="", stop=(), max_tokens=request.max_tokens + 48)
        prompt = await self._prompt("", *parts)
        request = replace(request, messages=prompt.request.messages)
        reply = await self._model.ask(replace(prompt, request=request))
        if request.prefill:
            return reply.text, reply.finish == "stop"
        text = reply.text.strip().removeprefix(prefill.strip()).strip()
        return (text if prefill == "1." else text.partition("\n")[0]), reply.finish == "stop"


def _as_cause(line: str) -> str:
    text = _LIST_MARK.sub("", line).replace("**", "").strip(" .:")
    text = re.sub(r"^((most )?likely |probably |due to |that |because (of )?)+", "", text)
    return re.split(r": |, which ", text)[0] if len(text) > 60 else text


def _as_sentence(text: str) -> str:
    text = re.sub(r"^you (can|could|should|need to) ", "", text.strip(" .:"))
    return text and f"{text[0].upper()}{text[1:]}.".replace("….", "…")


def _fit_with_failed_fix(cause: str, tried: str) -> float:
    """The more that a cause is about what was already put right, the less it fits."""
    words = keywords(cause)
    return NEUTRAL - 0.45 * len(words & keywords(tried)) / max(1, len(words))


def _chance(log_odds: float) -> float:
    return round(0.5 + math.tanh(log_odds / 2) / 2, 3)
