"""A first AGENTS.md. Code finds the facts, and a capable model writes the rest from the code."""

import asyncio
from collections import Counter
from pathlib import Path

from spine_tui.checks.discover import find_check
from spine_tui.checks.linters import find_linters
from spine_tui.errors import SpineError
from spine_tui.languages.sources import Sources
from spine_tui.service.choosing import ensure_model
from spine_tui.service.session import Session
from spine_tui.service.tasks.continuing import model_for
from spine_tui.service.tasks.locks import Locks
from spine_tui.service.tasks.tasks import Tasks
from spine_tui.workflow.patching import plain_work
from spine_tui.workspace.patch import Change, Patch

NAME = "AGENTS.md"
_FOLDERS = 8
_TASK = (
    f"Look through the project and write {NAME}, for a coding agent that is new to it: how to "
    "build and test, where things are, and the conventions that the code follows. Keep it under "
    "40 lines, and say only what you saw."
)


async def draft_house_rules(session: Session, tasks: Tasks) -> str:
    """Gives the diff, when code wrote it. The model's is ordinary work."""
    root, locks = session.project.root, Locks(session)
    if existing := next((p for p in root.iterdir() if p.name.upper() == NAME.upper()), None):
        raise SpineError(f"{existing.name} is already there. To change it, say how.")
    await ensure_model(session)
    await (model := model_for(session, (await session.log()).new())).load()
    if model.profile.leads_with_tools:
        await tasks.start(_TASK, kind="change", follows=tasks.last)
        return ""
    text = await asyncio.to_thread(_facts, session)
    patch = Patch({NAME: Change.to(None, text.encode())})
    async with locks.in_checkout() as log:
        files = locks.files(log.new())
        async with plain_work(files, "/init", f"{NAME} is drafted. Add your own rules to it."):
            await files.land(patch)
    return patch.diff


def _facts(session: Session) -> str:
    root, settings = session.project.root, session.settings
    check = find_check(root, session.options.check or settings.check)
    linters = find_linters(root) if settings.lint is None else settings.lint
    commands = [f"- Tests: `{check.command}`"] if check else []
    commands += [f"- Lint: `{command}`" for command in linters]
    paths = map(Path, Sources.of(root, session.access.rules.unreadable).code_paths)
    counts = Counter((f"{p.parts[0]}/" if p.parts[1:] else "./", p.suffix) for p in paths)
    layout = [
        f"- `{folder}`: {count} `{suffix}` file{'s' * (count > 1)}"
        for (folder, suffix), count in counts.most_common(_FOLDERS)
    ]
    sections = {"Commands": commands, "Layout": layout}
    parts = ["\n".join([f"## {name}\n", *lines]) for name, lines in sections.items() if lines]
    return "\n\n".join([f"# {root.name}", *parts]).replace(f"{root}/", "") + "\n"
