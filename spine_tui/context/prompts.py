"""What a model is asked for a rewrite. Small models need tiny prompts with one job."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from spine_tui.checks.results import Failure
from spine_tui.context.budget import Need, Piece, Prompt
from spine_tui.context.excerpt import Excerpt
from spine_tui.context.packs import clip, fence_for, fenced, output_piece
from spine_tui.languages.language import language_of
from spine_tui.llm.provider import Message, Request

_ROOM_TO_GROW = 256  # tokens of reply beyond the size of the code
_MAX_DESCRIPTION = 700
_MAX_REPORT = 900
_TOKEN_SEARCH_AIM = 200  # tokens; the code itself comes on top
_EXPLANATIONS = "To fix the bug,", "The bug is that"
_MAX_PREFILL = 400  # characters; a longer docstring is cheaper left out, and the editor keeps it


@dataclass(frozen=True)
class Ask:
    excerpt: Excerpt
    instructions: str
    failures: Sequence[Failure]
    standing: Sequence[Piece]  # the same in every request of the task
    related: Sequence[Piece]
    is_a_change: bool = False  # the failure is from a test of the request, not a sign of a bug
    lead: str = ""  # how a rewrite must begin

    @property
    def can_write_afresh(self) -> bool:
        part = self.excerpt
        return part.is_unwritten or (bool(self.failures and part.opening) and part.noun != "class")


def rewrite(ask: Ask, *, keep_signature: bool = True) -> Prompt:
    """Shows the code, and asks for it corrected or changed."""
    part, path = ask.excerpt, ask.excerpt.target.path
    if ask.is_a_change:  # it may need a new parameter, which a kept signature would rule out
        ask = replace(ask, failures=())
    if ask.failures:
        heading, order = f"This {part.noun} has a bug.", f"Write the corrected {part.noun}."
    else:
        heading, order = f"From {path}:", f"Write the {part.noun} with that change made."
    if part.code.startswith("<<<<<<< "):
        heading = f"A merge conflict in {path}:"
        order = "Each side changed something different. Write the lines with both changes made."
        ask = replace(ask, failures=())
    shown = f"{heading}\n{fenced(part.code, path)}"
    if not part.code.strip():
        shown, order = "", f"Write the file {path}."
    task = Piece("the task", (ask.instructions,))
    code = [*_description(part), Piece(part.target.label, (shown,))]
    # A change is best asked for after the code; a repair is decided by the failure instead.
    middle = [task, *code, *_failures(ask.failures)] if ask.failures else [*code, task]
    pieces = [*middle, Piece("the order", (order,))]
    return _prompt(ask, pieces, keep_signature and bool(ask.failures), ask.lead)


def mend(ask: Ask, code: str, problem: str) -> Prompt:
    """Shows the model its own last try, and what was wrong with it."""
    part = ask.excerpt
    pieces = [
        Piece("the task", (ask.instructions,)),
        Piece("the last try", (f"This {part.noun} is wrong.\n{fenced(code, part.target.path)}",)),
        output_piece("the problem", "The problem:", problem, Need.EVIDENCE),
        Piece("the order", (f"Write the corrected {part.noun}.",)),
    ]
    return _prompt(ask, pieces, keep_signature=False, lead=ask.lead)


def write_afresh(ask: Ask) -> Prompt:
    """Hides the body: a small model tends to copy a bug that it is shown."""
    part = ask.excerpt
    stub = f"Write this {part.noun}.\n{fenced(part.opening or part.code, part.target.path)}"
    if part.is_new:
        stub = f"Write only the {part.noun} `{part.target.symbol.rpartition('.')[2]}`."
    pieces = [
        Piece("the task", (ask.instructions,)),
        *_description(part),
        *_failures(ask.failures[:1]),
        Piece(part.target.label, (stub,)),
    ]
    return _prompt(ask, pieces, keep_signature=True)


def as_if_new(ask: Ask, alike: Sequence[Piece], report: str) -> Prompt:
    """For token search: told of a bug, a model expects one; asked to write, it expects none."""
    part = ask.excerpt
    name = f" `{part.target.symbol}`" if part.target.symbol else ""
    example = [
        Piece(f.test_id, (f"It must pass this test:\n{clip(wanted, 240)}", ""), Need.GIVEN)
        for f in ask.failures[:1]
        if (wanted := _expectation(f, part.code) or f.message)
    ]
    ask = _with_report(ask, report)
    pieces = [Piece("the order", (f"Write the {part.noun}{name}.",)), *_description(part), *example]
    return replace(_prompt(ask, [*alike, *pieces], keep_signature=False), aim=_TOKEN_SEARCH_AIM)


def corrected(ask: Ask, code: str, report: str, hints: Sequence[Piece]) -> Prompt:
    """For edit sampling and condition synthesis. `code` is the excerpt's, without its comments."""
    part, ask = ask.excerpt, _with_report(ask, report, *_failures(ask.failures))
    pieces = [
        Piece(part.target.label, (fenced(code, part.target.path),)),
        *hints,  # after the code, which is then read only once
        Piece("the order", ("Say in one sentence how to fix it, then write the corrected code.",)),
    ]
    return _prompt(ask, pieces, keep_signature=False)


def explanation(prompt: Prompt, turn: int) -> Prompt:
    """Has the reply to `corrected` begin with one sentence."""
    opening = _EXPLANATIONS[turn % len(_EXPLANATIONS)]
    request = replace(prompt.request, prefill=opening, stop=(". ", ".\n", "\n"), max_tokens=48)
    return replace(prompt, request=request)


def condition(prompt: Prompt, wish: str, line: str) -> list[Prompt]:
    """Has the reply to `corrected` say when to do something: in words, and by ending `line`."""
    in_words = f"To fix the bug, {wish} when the condition `"
    in_code = (
        f"To fix the bug, {wish} in the reported case.\n\n{prompt.request.prefill}{line.rstrip()}"
    )
    request = replace(prompt.request, stop=("`", "\n", " #", " //"), max_tokens=40)
    return [replace(prompt, request=replace(request, prefill=each)) for each in (in_words, in_code)]


def _with_report(ask: Ask, report: str, *more: Piece) -> Ask:
    """Among the standing pieces, it is read once for all the places and strategies."""
    told = [Piece("the task", (f"A user wrote:\n{clip(report, _MAX_REPORT)}",))] * bool(report)
    return replace(ask, standing=(*ask.standing, *told, *more))


def _expectation(failure: Failure, code: str) -> str:
    """The test's line and inputs. Shown the wrong value or the crashing line, a model copies it."""
    own, lines = " ".join(code.split()), failure.detail.splitlines()
    told = takewhile(lambda line: not re.match(r"\w*(Error|Exception)\b", line), lines)
    return "\n".join(line for line in told if " ".join(line.removesuffix("...").split()) not in own)


def code_in(reply: str, *, nests: bool = False) -> str:
    """The first fenced block, which need not be closed; with no fence, the whole reply.

    With `nests` it may hold blocks of its own, as a document does.
    """
    opened = re.search(r"^(`{3,})[^`\n]*\n", reply, re.MULTILINE)
    if not opened:
        return reply.strip("\n")
    rest = reply[opened.end() :]
    fences = [*re.finditer(r"(?m)^`{3,}" if nests else rf"(?m)^{opened[1]}", rest)]
    closing = fences[-1:] * (len(fences) % 2) if nests else fences[:1]
    return rest[: closing[0].start() if closing else None].rstrip()


def _description(part: Excerpt) -> list[Piece]:
    text = clip(part.description, _MAX_DESCRIPTION)
    return [Piece("the description", (text, ""), Need.GIVEN)] if text else []


def _failures(failures: Sequence[Failure]) -> list[Piece]:
    """One located error at a time."""
    return [
        output_piece(f.test_id, "Test failure:", f.detail or f.message, Need.EVIDENCE)
        for f in failures[:1]
    ]


def _prompt(ask: Ask, pieces: list[Piece], keep_signature: bool, lead: str = "") -> Prompt:
    part = ask.excerpt
    language, fence = language_of(part.target.path), fence_for(part.code)
    prefill = f"{fence}{language.fence if language else ''}\n{lead}"
    if keep_signature and part.opening and part.symbol:
        prefill += part.opening if len(part.opening) <= _MAX_PREFILL else part.symbol.header
    elif (
        part.is_new
        and language
        and (keyword := language.stubs.get(part.noun, "").partition("%s")[0])
    ):
        prefill += keyword + part.target.symbol.rpartition(".")[2]
    role = f"an expert {language.name} programmer" if language else "a careful editor"
    request = Request(
        messages=(Message("system", f"You are {role}."),),
        max_tokens=len(part.code) // 3
        + _ROOM_TO_GROW * (2 if part.is_unwritten or not part.code else 1),
        prefill=prefill,
        stop=(f"\n{fence}", *language.reply_stops * bool(part.target.symbol)) if language else (),
    )
    return Prompt(request, (*ask.standing, *ask.related, *pieces))
