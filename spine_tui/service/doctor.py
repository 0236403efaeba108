"""Looks the set-up over, and says how to mend each fault. It downloads nothing."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from spine_tui.checks.check import Suite
from spine_tui.checks.discover import plain_words
from spine_tui.errors import SpineError
from spine_tui.ledger.connection import sqlite_shortfall
from spine_tui.llm.models.catalog import REFERENCE_MODEL, catalog, hub_model, names_a_file
from spine_tui.llm.models.discovery import find_models
from spine_tui.llm.native import build
from spine_tui.llm.provider import Message, Request
from spine_tui.recall.index.store import index_folder
from spine_tui.service.checks import check_for
from spine_tui.service.session import Session
from spine_tui.settings.resolve import notices
from spine_tui.settings.routing import entry_for

_ONE_TOKEN = Request((Message("user", "Hello"),), max_tokens=1)
_HOW_TO_NAME = "Set `check:` in the config, or pass --check."
_HOW_TO_BUILD = "The first task builds llama.cpp, or `spine-tui models build` does it now."


@dataclass(frozen=True)
class Finding:
    part: str
    state: Literal["ok", "note", "fault"]
    text: str
    remedy: str = ""


async def examine(session: Session) -> AsyncIterator[Finding]:
    for text in notices(session.project, session.settings):
        yield Finding("config", "note", text)
    yield await _model(session)
    yield _build()
    if shortfall := sqlite_shortfall():
        yield Finding("sqlite", "fault", *shortfall)
    for found in await asyncio.to_thread(_checks, session):
        yield found
    yield _sandbox(session)
    yield await _index(session)


def _build() -> Finding:
    if build.is_built():
        return Finding("build", "ok", "llama.cpp is installed")
    if build.can_run_models():
        return Finding("build", "note", "llama.cpp is not built yet", _HOW_TO_BUILD)
    return Finding("build", "note", "models need a server", build.NEEDS_A_COMPILER)


async def _model(session: Session) -> Finding:
    spec, entry = session.model, None
    if spec is None:
        found = await find_models()
        if not found or found[0].to_download:
            remedy = f"Run `spine-tui models pull {REFERENCE_MODEL}`, or start Ollama."
            return Finding("model", "fault", "none is chosen or found", remedy)
        spec = found[0].spec
        entry = entry_for(session.settings, spec)
    try:
        from_hub = spec.startswith("hf:") or any(model.name == spec.lower() for model in catalog())
        if from_hub and not hub_model(spec).path.is_file():
            remedy = f"Run `spine-tui models pull {spec}`."
            return Finding("model", "fault", f"{spec} is not here", remedy)
        provider = session.provider(entry)
        if (from_hub or names_a_file(spec)) and not build.is_built() and build.can_run_models():
            return Finding("model", "note", f"{spec} is here, but was not tried", _HOW_TO_BUILD)
        await provider.load(lambda _: None)
        await provider.generate(_ONE_TOKEN, lambda _: None)
    except SpineError as error:
        return Finding("model", "fault", f"{spec} does not run", str(error))
    return Finding("model", "ok", f"{provider.name} is ready, with a window of {provider.window:,}")


def _checks(session: Session) -> list[Finding]:
    project, settings = session.project, session.settings
    command = session.options.check or settings.check
    try:
        check = check_for(project.root, settings, command, project.start)
    except SpineError as error:
        return [Finding("tests", "fault", str(error))]
    if check is None:
        text = "no test command was found, so nothing can be verified"
        return [Finding("tests", "note", text, _HOW_TO_NAME)]
    linters = [Finding("lint", "ok", linter) for linter in check.linters]
    return [*(_suite(suite, project.root / suite.folder) for suite in check.suites), *linters]


def _suite(suite: Suite, folder: Path) -> Finding:
    if suite.problem:
        return Finding("tests", "fault", suite.problem)
    program = next((word for word in plain_words(suite.command) if "=" not in word), None)
    if program and not shutil.which(str(folder / program) if "/" in program else program):
        remedy = f"Install it. {_HOW_TO_NAME}"
        return Finding("tests", "fault", f"`{program}` is not installed", remedy)
    return Finding("tests", "ok", suite.at_top())


def _sandbox(session: Session) -> Finding:
    confinement = session.access.confinement
    causes = "; ".join(map(str, confinement.passed_over))
    remedies = [error.remedy for error in confinement.passed_over if error.remedy]
    if backend := confinement.backend:
        text = f"{backend.name} confines commands" + f", as {causes}" * bool(causes)
        if gaps := "; ".join(gap.text for gap in confinement.gaps):
            text += f". It does not cover: {gaps}"
        else:
            text += ". It does not hide the project's own files, variables or the system's files"
        return Finding("sandbox", "note" if gaps else "ok", text, " ".join(remedies))
    if not confinement.is_missing:
        remedy = "Take out `sandbox: false` or SPINE_SANDBOX."
        return Finding("sandbox", "note", "turned off, so the model's code runs unconfined", remedy)
    if session.access.approvals.current().unconfined:
        remedies.append("You let this project's checks run without; `trust --revoke` ends that.")
    else:
        remedies.append("Until then, you are asked before the model's code runs.")
    return Finding("sandbox", "note", f"there is none: {causes}", " ".join(remedies))


async def _index(session: Session) -> Finding:
    remedy = "Run `spine-tui index`."
    if not (session.project.state.exists() and index_folder(session.project).exists()):
        return Finding("index", "note", "not built yet; the first search builds it", remedy)
    try:
        done = await session.search.refresh()
        await session.search.code("index", refresh=False)
    except SpineError as error:
        return Finding("index", "fault", str(error), "Run `spine-tui index --wipe`.")
    if notes := session.search.notes:
        return Finding("index", "note", " ".join(notes), remedy)
    return Finding("index", "ok", f"{done.files:,} files")
