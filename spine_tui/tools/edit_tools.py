"""The tools that change the draft, and those that speak to the user."""

import os
from pathlib import Path

from spine_tui.editing import regions
from spine_tui.editing.additions import add_symbol
from spine_tui.editing.search_replace import search_replace
from spine_tui.languages.symbols import find_symbols
from spine_tui.masking.cutting import head
from spine_tui.policy.paths import Place, locate
from spine_tui.tools.access import ConflictError, QuestionError
from spine_tui.tools.commands import CommandTools, describe_exit
from spine_tui.tools.read_tools import current, relative
from spine_tui.tools.specs import ToolContext, ToolError, tool
from spine_tui.tools.tree import Copy
from spine_tui.tools.unmasking import objection_to_call, objection_to_masks, unmasked
from spine_tui.workspace.changes import Changes
from spine_tui.workspace.files import Entry
from spine_tui.workspace.lines import split_lines
from spine_tui.workspace.patch import Change, Patch

_USUAL_SECONDS, _MOST_SECONDS = 30, 120
_DIFF_CHARACTERS = 800
_MAX_NEW_FILES = 500  # from one command
_MAX_NOTES = 5


@tool("core")
async def edit_file(context: ToolContext, file_path: str, old_string: str, new_string: str) -> str:
    """Replace unique text in a file."""
    path = relative(context, file_path)
    async with context.tree.files.drafting("edit_file", path):
        before = await _editable(context, path)
        if before is None or not old_string:
            raise ToolError("edit_file needs a file and text in it. Use write_file to make one.")
        old, new = (_unmasked(context, path, before, text) for text in (old_string, new_string))
        edit = search_replace(path, before.content, old, new)
        if edit.already_applied:
            return "Already applied."
        return f"Edited (tier {edit.tier}).\n{_put(context, path, before, edit.after)}"


@tool("core")
async def write_file(context: ToolContext, file_path: str, content: str) -> str:
    """Write a whole file."""
    path = relative(context, file_path)
    async with context.tree.files.drafting("write_file", path):
        before = await _editable(context, path)
        old = before.content if before else b""
        if old and path not in context.seen:
            raise ToolError(f"{path} exists. Read it first, and prefer edit_file.")
        content = _unmasked(context, path, before, content)
        new = regions.replace_lines(path, old, 1, len(split_lines(old)), content)
        _put(context, path, before, new)
        context.seen.add(path)
        return f"Wrote {path}."


@tool("edit")
async def replace_symbol(context: ToolContext, file_path: str, name: str, code: str) -> str:
    """Replace or add a function, class or Class.method."""
    path = relative(context, file_path)
    async with context.tree.files.drafting("edit_file", path):
        before = await _editable(context, path)
        old = before.content if before else b""
        defined = any(f".{s.name}".endswith(f".{name}") for s in find_symbols(path, old))
        code = _unmasked(context, path, before, code)
        new = (regions.replace_symbol if defined else add_symbol)(path, old, name, code)
        return _put(context, path, before, new) or "Already applied."


@tool("edit")
async def revert_changes(context: ToolContext, file_path: str = "") -> str:
    """Take back your edits."""
    path = relative(context, file_path) if file_path else "."
    async with context.tree.files.drafting("revert_changes", path):
        own = context.draft.since(context.base)
        context.draft = context.base | own.without([path] if file_path else own)
        return "Reverted."


@tool("shell")
async def bash(context: ToolContext, command: str, timeout: int = _USUAL_SECONDS) -> str:
    """Run a shell command in the project."""
    if objection := objection_to_call(command):
        raise ToolError(objection)
    tree, seconds = context.tree, max(1, min(timeout, _MOST_SECONDS))
    work = tree.files.journal.work
    started = work.seq
    result, seen = await CommandTools(tree).run_on_draft(command, context.draft, timeout=seconds)
    changes, was_apart = seen or Changes(), bool(context.draft and not seen)
    notes = ["It ran in the user's own files, without your edits."] * was_apart
    lasting = [path for path, trail in work.changes.items() if trail[-1].seq > started]
    if lasting and isinstance(tree, Copy):
        await tree.sync()
    tree.forget([path for path in (*lasting, *changes.found) if path not in context.draft])
    for path in lasting:
        if work.changes[path][0].before and (why := _objection(context, path, None)):
            raise ConflictError(
                f"{path} changed while `{command[:60]}` ran. {why} If that was not you, "
                f"`spine-tui undo {work.id}` restores it."
            )
    notes += _take(context, changes)
    return "\n".join([result.output.rstrip(), f"[{describe_exit(result)}]", *notes]).strip()


@tool("notes")
async def ask_user(context: ToolContext, question: str) -> str:
    """Ask the user what only they can know."""
    journal = context.tree.files.journal
    if (answer := journal.work.told.get(journal.storable(question))) is not None:
        return answer or "The user gave no answer. Decide for yourself."
    if journal.work.run and journal.work.run.attended:
        raise QuestionError(question)
    return "Nobody is there to answer. Decide for yourself."


@tool("notes")
async def inject_context(context: ToolContext, label: str, content: str) -> str:
    """Keep a note that outlasts old output."""
    return "Noted."  # the call itself is the note, and a summary keeps it


def _take(context: ToolContext, changes: Changes) -> list[str]:
    """Adds a command's changes to the draft. Gives what the model should know of the rest."""
    patch, root = changes.patch, context.tree.files.project.root
    refused = dict.fromkeys(changes.uncovered, "it made a file that is too large to keep.")
    if len(new := [path for path in patch if not patch[path].before]) > _MAX_NEW_FILES:
        refused |= dict.fromkeys(new, f"it made more than {_MAX_NEW_FILES} files.")
    for path in patch.files:
        entry = patch[path].after
        target = Path(path).parent / os.fsdecode(entry.content) if entry and entry.is_link else None
        if target and locate(str(target), root) is not Place.INSIDE:
            refused[path] = f"{path} would lead out of the project's files."
        elif why := _objection(context, path, patch[path]):
            refused[path] = why
    patch = patch.without({*refused, *(str(up) for path in refused for up in Path(path).parents)})
    if contested := [path for path in changes.contested if path in patch]:
        raise ConflictError(
            f"{', '.join(contested)} was edited meanwhile, so it was left as it is.", patch.diff
        )
    context.draft |= patch
    notes = [f"Its change was taken back: {why}" for why in dict.fromkeys(refused.values())]
    known = context.tree.mirror.listing.stamps
    notes += [
        f"Git ignores {path}, so the user will not get that change."
        for path in sorted(changes.ignored)
        if path in known
    ]
    return notes[:_MAX_NOTES]


def _objection(context: ToolContext, path: str, change: Change | None) -> str | None:
    assert context.objection
    files = context.tree.files
    masks = objection_to_masks(files.journal, path, change) if change else None
    return files.objection(path) or context.objection(path, change) or masks


async def _editable(context: ToolContext, path: str) -> Entry | None:
    if objection := _objection(context, path, Change(None, None)):
        raise ToolError(objection)
    return await current(context, path)


def _unmasked(context: ToolContext, path: str, before: Entry | None, text: str) -> str:
    return unmasked(context.tree.files.journal, path, before.content if before else b"", text)


def _put(context: ToolContext, path: str, before: Entry | None, after: bytes) -> str:
    edit = Patch({path: Change.to(before, after)})
    if edit and (objection := _objection(context, path, edit[path])):
        raise ToolError(objection)
    context.draft |= edit
    return head(edit.diff.partition("\n@@")[2].partition("\n")[2], _DIFF_CHARACTERS)
