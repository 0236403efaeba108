"""Settles a request's brief. The user's word outranks the model's, and code checks every path."""

import asyncio
import re
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from spine_tui.context.budget import Piece
from spine_tui.context.model import Model
from spine_tui.context.packs import clip
from spine_tui.context.structured import ask_for
from spine_tui.events.brief import STATED, Briefed, Job, Kind
from spine_tui.languages.sources import Sources
from spine_tui.workflow.planning import scored_brief
from spine_tui.workflow.planning.names import files_in, files_named

HOW_TO_STATE = (
    "Begin your first reply to each message with one line, also when you call tools: "
    "`Brief: answer` if no file is to change, `Brief: repair` if the goal is tests that fail now, "
    "`Brief: fix` for a bug told in words, `Brief: tests` if only tests are to change, "
    "`Brief: large` for many independent parts that need a plan first, or else `Brief: change`. "
    "Whenever the user rules out changing some files, add a line `Forbidden: PATH, PATH`."
)
_STATED: dict[str, tuple[Kind, Job]] = {
    "answer": ("answer", ""),
    "repair": ("repair", ""),
    "fix": ("change", "fix"),
    "tests": ("change", "tests"),
    "large": ("change", "large"),
    "change": ("change", "feature"),
}
# The manual's own sentence, with nothing added to it, is a command like `--kind repair`.
_ONLY_A_REPAIR = re.compile(
    r"the tests? (fails?|are failing) (please )?fix (it|them|the bugs?)"
    r"|(please )?(fix (the )?(failing )?tests?|make the (failing )?tests? pass)"
)
_CHARACTERS = 4000


class _Brief(BaseModel):
    kind: Literal["change", "repair", "answer"] = Field(
        description='"answer" if no file is to change; "repair" if the goal is tests that fail '
        'now; else "change"'
    )
    job: Literal["feature", "fix", "tests", "large"] = Field(
        default="fix",
        description='for a change: "fix" for a bug told in words, "tests" if only tests are to '
        'change, "large" for many independent parts that need a plan first, else "feature"',
    )
    forbidden: list[str] = Field(default=[], description="files that the user rules out changing")


def by_code(request: str) -> Briefed | None:
    words = " ".join(re.findall(r"[^\s.,!]+", request[:100].lower()))
    return Briefed(kind="repair", by="code") if _ONLY_A_REPAIR.fullmatch(words) else None


def stated(reply: str, sources: Sources) -> Briefed | None:
    """From the lines that begin a capable model's reply."""
    lines = {name.lower(): value for name, value in STATED.findall(reply)}
    word = "".join(re.findall(r"\w+", lines.get("brief", "").lower())[:1])
    if word not in _STATED:
        return None
    kind, job = _STATED[word]
    return Briefed(kind=kind, job=job, forbidden=stated_forbidden(reply, sources))


def stated_forbidden(reply: str, sources: Sources) -> tuple[str, ...]:
    lines = (value for name, value in STATED.findall(reply) if name.lower() == "forbidden")
    return _real([name for line in lines for name in (*line.split(","), *line.split())], sources)


async def asked(model: Model, request: str, sources: Sources, earlier: str = "") -> Briefed | None:
    """In requests of its own. None from a model that gave no usable reply."""
    await model.load()
    if model.profile.leads_with_tools:
        said = f"The message before: {clip(earlier, _CHARACTERS)}\n" * bool(earlier)
        piece = Piece("the request", (f"{said}Request: {clip(request, _CHARACTERS)}",))
        brief = await ask_for(model, _Brief, "You classify a request.", [piece], tries=1)
        if brief is None:
            return None
        job: Job = brief.job if brief.kind == "change" else ""
        return Briefed(kind=brief.kind, job=job, forbidden=_real(brief.forbidden, sources))
    if not (chosen := await scored_brief.kind_and_job(model, request)):
        return None
    kind, job = chosen
    banned = () if kind == "answer" else await forbidden_in(model, request, sources)
    is_about_code = earlier and kind != "repair" and job not in ("chat", "run")
    refers = bool(is_about_code) and await scored_brief.refers_back(model, earlier, request)
    return Briefed(kind=kind, job=job, forbidden=banned, refers_back=refers)


async def forbidden_in(model: Model, text: str, sources: Sources) -> tuple[str, ...]:
    named = await asyncio.to_thread(files_in, text, sources)
    return tuple(await scored_brief.forbidden(model, text, named))


async def updated(
    model: Model, brief: Briefed, feedback: Sequence[str], sources: Sources
) -> Briefed | None:
    """Feedback may rule a file out, or back in. A capable model says the first by itself."""
    text = "\n".join(feedback[brief.heard :])
    named = await asyncio.to_thread(files_in, text, sources)
    if not named or (model.profile.leads_with_tools and set(named).isdisjoint(brief.forbidden)):
        return None
    kept = [path for path in brief.forbidden if path not in named]
    banned = (*kept, *await forbidden_in(model, text, sources))
    return brief.model_copy(update={"forbidden": banned, "heard": len(feedback)})


def _real(names: Sequence[str], sources: Sources) -> tuple[str, ...]:
    """The project's files, and its folders with a slash at the end."""
    found = []
    for name in (name.strip(" `'\",;()").removeprefix("./").rstrip("*.") for name in names):
        folder = f"{name.rstrip('/')}/"
        is_folder = any(path.startswith(folder) for path in sources.paths)
        found += [folder] if is_folder else files_named(name, sources) if name else []
    return tuple(dict.fromkeys(found))
