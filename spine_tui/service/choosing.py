"""Picking a model: finding those at hand, and fetching one that the user agreed to."""

from collections.abc import Sequence

from spine_tui.events.live import Notice, Waiting
from spine_tui.llm.models.discovery import Found, find_models
from spine_tui.llm.provider import ModelError, Progress
from spine_tui.service.session import Session
from spine_tui.settings.schema import LlmEntry


async def ensure_model(session: Session) -> None:
    """With none chosen, the best that is ready. Nothing is downloaded unasked."""
    if session.model is None and not session.settings.phases:
        for found in [found for found in await find_models() if not found.to_download][:1]:
            session.switch_to(LlmEntry(model=found.spec, base_url=found.base_url))
            session.listener(Notice(text=f"Using {found.spec} ({found.where}) from now on."))
    if not session.settings.phases:
        session.provider()


async def choose(session: Session, wanted: Found, smaller: Sequence[Found] = ()) -> Found:
    """Loads it and remembers it. If it cannot be had, the next of `smaller` is tried."""
    entry = LlmEntry(model=wanted.spec, base_url=wanted.base_url)

    def show(at: Progress) -> None:
        session.listener(Waiting(stage=at.stage, subject=wanted.spec, done=at.done, total=at.total))

    await session.unload_models()  # two may not fit the memory
    try:
        await session.provider(entry).load(show)
    except ModelError as error:
        if not smaller:
            raise
        session.listener(Notice(text=f"{error} Trying {smaller[0].spec} instead."))
        return await choose(session, smaller[0], smaller[1:])
    session.switch_to(entry)
    return wanted
