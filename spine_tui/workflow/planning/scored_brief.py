"""A small model's brief: closed choices, each scored after examples that stay in its cache.

Such a model sorts badly into labels, but finishes a plain sentence well, in whatever language it
was asked. So every choice is the next word of one, and most are a single token.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from spine_tui.context.budget import Piece, Prompt
from spine_tui.context.model import Model
from spine_tui.context.packs import clip
from spine_tui.events.brief import Job, Kind
from spine_tui.llm.provider import Message, Request

_CHARACTERS = 400  # what is wanted is said at the start or the end, around a pasted log
_MAX_FILES = 8
_WORD_TOKENS = 4
_LEANING = 10  # it leans this far towards "not", and "also", where neither is meant
_OF_TESTS = "failing test tests"
_DEEDS = "edit delete remove move"
_ANSWERS: dict[Job, str] = {
    "chat": "say",
    "run": "run",
    "review": "review check find",
    "question": "explain describe answer tell show give provide",
}
_CHANGES: dict[Job, str] = {
    "fix": "fix correct repair",
    "feature": "add implement create write support make improve update change allow",
    "rename": "rename",
    "wording": "edit document",
    "refactor": "refactor simplify extract",
    "files": "delete remove move",
    "conflict": "resolve",
}
# For a word that was written and not scored. With any other, the request is taken for a question.
_SYNONYMS = {
    "say": "greet thank acknowledge respond end",
    "review": "look inspect examine audit analyze identify",
    "improve": "speed optimize optimise enhance increase reduce ensure handle enable include let",
    "update": "modify replace set bump convert switch adjust upgrade use return raise skip export",
    "implement": "fill finish complete build introduce define generate display develop extend",
    "refactor": "rewrite restructure split clean tidy merge",
    "fix": "debug address solve prevent stop",
}


@dataclass(frozen=True)
class _Question:
    role: str
    prefill: str
    examples: Sequence[tuple[str, str]]

    async def odds(
        self, model: Model, text: str, words: Sequence[str], opening: str = ""
    ) -> dict[str, float]:
        turns = [Message("system", f"{self.role} The message may be in any language.")]
        for asked, ending in self.examples:
            turns += [Message("user", asked), Message("assistant", f"{self.prefill} {ending}.")]
        await model.load()
        if not model.provider.abilities.logits:
            word = await _next_word(model, tuple(turns), text, self.prefill + opening)
            word = next((ours for ours, more in _SYNONYMS.items() if word in more.split()), word)
            return {choice: float(choice == word) for choice in words}
        request = Request(tuple(turns), 1, prefill=self.prefill)
        prompt = Prompt(request, (Piece("the message", (text,)),))
        [row] = await model.score(prompt, [opening], [f" {word}" for word in words])
        return dict(zip(words, map(math.exp, row), strict=True))

    async def holds(self, model: Model, text: str, yes: str, no: str, opening: str = "") -> bool:
        odds = await self.odds(model, text, [*yes.split(), *no.split()], opening)
        return _mass(odds, yes) > _mass(odds, no)


async def _next_word(model: Model, turns: tuple[Message, ...], text: str, start: str) -> str:
    """A server gives no odds for words of our choosing, so the model writes its own."""
    can_prefill = model.provider.abilities.prefill
    request = Request(
        turns, _WORD_TOKENS + len(start) // 2 * (not can_prefill), prefill=start * can_prefill
    )
    asked = text if can_prefill else f"{text}\n(Begin with: {start})"
    reply = await model.ask(Prompt(request, (Piece("the message", (asked,)),)))
    return "".join(re.findall(r"\w+", reply.text.strip().removeprefix(start).lower())[:1])


_WANTED = _Question(
    "You sum up what a programmer asks of a coding assistant, in a few English words.",
    "They want me to",
    [
        ('"hey there"', "say hello"),
        ('"Can you make the search faster?"', "improve the search"),
        ('"How do I add and remove tags?"', "explain how tags work"),
        ('"the specs fail, sort them out"', "fix failing tests"),
        ('"Check db.py for mistakes but change nothing"', "review db.py"),
        ('"save() does not write the last row"', "fix a bug in save"),
        ('"orders ought to have a status"', "add a status"),
        ('"说明一下 load 的作用，别改代码"', "explain load"),
        ('"get CI green and keep out of db.py"', "fix failing tests"),
        ('"spelling mistake in the guide"', "edit the guide"),
        ('"Should we use a queue here?"', "give advice"),
        ('"Rename load to read and let it take a URL"', "rename it, and also take a URL"),
        ('"test_load échoue"', "fix failing tests"),
        ('"Stay out of db.py and stop app.py crashing"', "fix a bug in app.py"),
        ('"load could do with a test"', "add tests for load"),
        ('"run the suite"', "run the tests"),
        ('"load should be called read in all files"', "rename it, and nothing else"),
        ('"get rid of tmp.py"', "delete the file"),
        ('"sort out the conflict markers"', "resolve the conflict"),
        ('"cheers!"', "say you are welcome"),
    ],
)
_FORBIDDEN = _Question(
    "You sum up what a programmer asks of a coding assistant.",
    "As for",
    [
        ('"Fix a.py and keep out of b.py"', "b.py, I must not touch it"),
        ('"The list does not refresh in c.py"', "c.py, I must edit it"),
        ('"Ne touche pas à e.py, corrige f.py"', "f.py, I must edit it"),
        ('"Make it work with no edits to d.py or h.py"', "d.py, I must not touch it"),
        ('"Put g.py under lib"', "g.py, I must edit it"),
        ('"Ne touche pas à e.py, corrige f.py"', "e.py, I must not touch it"),
        ('"在 k.py 里加日志"', "k.py, I must edit it"),
        ('"Cover m.py with tests"', "m.py, I must edit it"),
    ],
)
_REFERS = _Question(
    "You say what a programmer's second message to a coding assistant is about.",
    "It is about the",
    [
        ('1. "Add a limit to search"\n2. "also for zero"', "same thing"),
        ('1. "Add a limit to search"\n2. "Where is the log written?"', "next topic"),
        ('1. "What does load do?"\n2. "make it shorter"', "same thing"),
        ('1. "Fix the tests"\n2. "Add a logout page"', "next topic"),
        ('1. "Fix the tests"\n2. "¿por qué lo cambiaste?"', "same thing"),
    ],
)
_GOES_ON = _Question(
    "A coding assistant was stopped in the middle of a task. You say what the next message wants.",
    "They want me to",
    [
        ('"carry on"', "resume the task"),
        ('"Where is the log written?"', "answer a question"),
        ('"ok, finish it, but keep the old name"', "resume the task"),
        ('"Add a logout page"', "start another task"),
        ('"mach weiter"', "resume the task"),
        ('"forget it"', "drop the task"),
    ],
)
_PART = _Question(
    "A coding assistant changed some code and added a test. You say which the feedback is about.",
    "They want me to change the",
    [
        ('"use a constant for the limit"', "code"),
        ('"the test needs a better name"', "test"),
        ('"it should also handle None, like the test says"', "code"),
        ('"prüfe im Test auch die leere Liste"', "test"),
        ('"make it shorter"', "code"),
        ('"use assertIn there"', "test"),
    ],
)
_GUIDE = _Question(
    "You say whether a guide is about the job that a programmer asks of a coding assistant.",
    "The guide is about",
    [
        (
            'Guide: "migrations: How to change database tables"\nJob: "add a column to users"',
            "this job",
        ),
        (
            'Guide: "release: Steps to publish a new version"\nJob: "fix the version parser"',
            "another job",
        ),
        (
            'Guide: "logging: Use when adding log lines"\nJob: "protokolliere jeden Aufruf"',
            "this job",
        ),
        (
            'Guide: "slides: Create and edit presentations"\nJob: "create a function for dates"',
            "another job",
        ),
        ('Guide: "css: Styling rules for pages"\nJob: "save() drops the last row"', "another job"),
    ],
)


async def kind_and_job(model: Model, request: str) -> tuple[Kind, Job] | None:
    """None from a model that chose nothing."""
    text = _quoted(request)
    answers, changes = (" ".join(jobs.values()) for jobs in (_ANSWERS, _CHANGES))
    odds = await _WANTED.odds(model, text, f"{answers} {changes}".split())
    if len(set(odds.values())) == 1:
        return None
    jobs = _ANSWERS if _mass(odds, answers) >= _mass(odds, changes) else _CHANGES
    job = max(jobs, key=lambda name: _mass(odds, jobs[name]))
    verb = max(jobs[job].split(), key=odds.__getitem__)
    if jobs is _ANSWERS:
        return "answer", job
    if job in ("fix", "conflict") or verb == "make":
        if await _is_a_repair(model, text):
            return "repair", ""
    elif verb in ("add", "create", "write"):
        is_for_tests = await _WANTED.holds(model, text, "tests", "the function support an", " add")
        job = "tests" if is_for_tests else job
    elif job == "rename":
        more = await _WANTED.odds(model, text, ["nothing", "also"], " rename it, and")
        job = "feature" if more["also"] > _LEANING * more["nothing"] else job
    return "change", job


async def _is_a_repair(model: Model, text: str) -> bool:
    odds = await _WANTED.odds(model, text, [*_OF_TESTS.split(), "the", "a", "an"], " fix")
    likelihood, rest = _mass(odds, _OF_TESTS), _mass(odds, "a an")
    if odds["the"] > abs(likelihood - rest):
        then = await _WANTED.odds(model, text, [*_OF_TESTS.split(), "bug"], " fix the")
        likelihood += odds["the"] * _mass(then, _OF_TESTS)
        rest += odds["the"] * (1 - _mass(then, _OF_TESTS))
    return likelihood > rest


async def forbidden(model: Model, request: str, files: Sequence[str]) -> list[str]:
    found = []
    for path in files[:_MAX_FILES]:
        name = path if path in request else path.rpartition("/")[2]
        said = " ".join(line for line in request.splitlines() if name in line)
        odds = await _FORBIDDEN.odds(
            model, _quoted(said or request), ["not", *_DEEDS.split()], f" {name}, I must"
        )
        found += [path] * (odds["not"] > _LEANING * _mass(odds, _DEEDS))
    return found


async def refers_back(model: Model, earlier: str, request: str) -> bool:
    first, second = (_quoted(text, _CHARACTERS // 3) for text in (earlier, request))
    return await _REFERS.holds(model, f"1. {first}\n2. {second}", "same", "next")


async def goes_on(model: Model, message: str) -> bool:
    return await _GOES_ON.holds(model, _quoted(message), "resume", "start answer drop")


async def is_about_the_test(model: Model, feedback: str) -> bool:
    return await _PART.holds(model, _quoted(feedback), "test", "code")


async def guide_applies(model: Model, guide: str, request: str) -> bool:
    text = f"Guide: {_quoted(guide)}\nJob: {_quoted(request)}"
    return await _GUIDE.holds(model, text, "this", "another")


def _mass(odds: dict[str, float], words: str) -> float:
    return sum(odds[word] for word in words.split())


def _quoted(text: str, limit: int = _CHARACTERS) -> str:
    return f'"{" ".join(clip(text, limit).split())}"'
