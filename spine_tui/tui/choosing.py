"""The app's side of picking a model."""

from pathlib import Path
from typing import Any

from textual.app import App
from textual.content import Content

from spine_tui.errors import SpineError
from spine_tui.llm.models.discovery import Found, find_models
from spine_tui.llm.native.build import NEEDS_A_COMPILER
from spine_tui.service.choosing import choose
from spine_tui.service.session import Session
from spine_tui.tui.screens.picker import Choice, pick
from spine_tui.tui.text import ALERT, MUTED, one_line, plain

_NOTE = "Best first, for this machine's memory. If a download fails, the next smaller one is tried."


async def pick_model(app: App[Any], session: Session, typed: str = "") -> Found | None:
    if typed:
        return await choose(session, Found(typed, "as typed"))
    found = await find_models()
    if not found:
        raise SpineError(f"No model was found. {NEEDS_A_COMPILER} Then type /model.")
    wanted = await pick(
        app, "Choose a model", _NOTE, [Choice(_label(model), model) for model in found]
    )
    if wanted is None:
        return None
    return await choose(session, wanted, found[found.index(wanted) + 1 :] * wanted.to_download)


def _label(model: Found) -> Content:
    name = Path(model.spec).name if model.spec.endswith(".gguf") else model.spec
    size = f"{model.size_gb:.1f} GB" * bool(model.size_gb)
    if model.to_download:
        untested = "" if model.tested else ", untested"
        where = plain(f"download {size} from {model.where}{untested}", ALERT)
    else:
        where = one_line(", ".join(filter(None, (size, model.where))), MUTED)
    return one_line(name).truncate(26, ellipsis=True, pad=True) + " " + where
