"""The tools that change the draft."""

from pathlib import Path
from typing import Literal

from spine_tui.editing import notebooks, regions
from spine_tui.editing.additions import add_symbol
from spine_tui.editing.losses import unexplained_loss
from spine_tui.editing.search_replace import search_replace
from spine_tui.languages.symbols import find_symbols
from spine_tui.masking.cutting import head
from spine_tui.masking.files import is_secret_file
from spine_tui.tools.read_tools import all_paths, current, relative
from spine_tui.tools.specs import ToolContext, ToolError, tool
from spine_tui.tools.unmasking import objection_to_masks, unmasked
from spine_tui.workspace.files import Entry
from spine_tui.workspace.lines import split_lines
from spine_tui.workspace.patch import Change, Patch

_DIFF_CHARACTERS = 800


@tool("core")
async def edit_file(context: ToolContext, file_path: str, old_string: str, new_string: str) -> str:
    """Replace unique text in a file."""
    path = relative(context, file_path)
    async with context.tree.files.drafting("edit_file", path):
        before = await _editable(context, path)
        if before is None or not old_string:
            raise ToolError("edit_file needs a file and text in it. Use write_file to make one.")
        if notebooks.is_notebook(path):
            raise ToolError(f"{path} is a notebook. Use edit_notebook.")
        old, new = (_unmasked(context, path, before, text) for text in (old_string, new_string))
        edit = search_replace(path, before.content, old, new)
        if edit.already_applied:
            return "Already applied."
        diff = _put(context, path, before, edit.after)
        return "Edited." if edit.tier == 1 else f"Edited, where the text nearly matched:\n{diff}"


@tool("core")
async def write_file(context: ToolContext, file_path: str, content: str) -> str:
    """Write a whole file."""
    path = relative(context, file_path)
    async with context.tree.files.drafting("write_file", path):
        before = await _editable(context, path)
        old = before.content if before else b""
        content = _unmasked(context, path, before, content)
        new = regions.replace_lines(path, old, 1, len(split_lines(old)), content)
        _require_whole(context, path, old, new)
        _put(context, path, before, new)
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


@tool("files")
async def delete_file(context: ToolContext, file_path: str) -> str:
    """Delete a file."""
    path = relative(context, file_path, follow=False)
    async with context.tree.files.drafting("edit_file", path):
        _take(context, Patch({path: Change(await _existing(context, path), None)}))
        return f"Deleted {path}."


@tool("files")
async def move_file(context: ToolContext, file_path: str, new_path: str) -> str:
    """Move or rename a file. Its importers are not changed."""
    path, files = relative(context, file_path, follow=False), context.tree.files
    target = relative(context, new_path)
    if new_path.endswith("/") or any(p.startswith(f"{target}/") for p in all_paths(context)):
        target = f"{target}/{Path(path).name}"
    async with files.drafting("edit_file", path), files.drafting("write_file", target):
        entry = await _existing(context, path)
        if is_secret_file(Path(path).name) and not is_secret_file(Path(target).name):
            raise ToolError(f"{path} holds secrets, which {target} would expose. Leave it there.")
        if entry.is_link:
            raise ToolError(f"{path} is a link, which may lead elsewhere once moved. Use bash.")
        if await _editable(context, target) is not None:
            raise ToolError(f"{target} exists. Delete it first, or choose another name.")
        _take(context, Patch({path: Change(entry, None), target: Change(None, entry)}))
        return f"Moved {path} to {target}."


@tool("edit")
async def edit_notebook(
    context: ToolContext,
    file_path: str,
    cell: int,
    source: str = "",
    mode: notebooks.Mode = "replace",
    cell_type: Literal["code", "markdown"] = "code",
) -> str:
    """Replace, insert or delete a notebook's cell, counted from 1."""
    path = relative(context, file_path)
    async with context.tree.files.drafting("edit_file", path):
        if (before := await _editable(context, path)) is None:
            raise ToolError(f"There is no file {path}. Use write_file to make one.")
        source = _unmasked(context, path, before, source)
        after = notebooks.edit_cell(path, before.content, cell, source, mode, cell_type)
        _put(context, path, before, after)
        return f"Cell {cell}: done. Later cells are renumbered after an insert or a delete."


async def _existing(context: ToolContext, path: str) -> Entry:
    if objection := objection_to(context, path, Change(None, None)):
        raise ToolError(objection)
    entry = context.draft[path].after if path in context.draft else await context.tree.read(path)
    if entry is None or entry.is_folder:
        raise ToolError(f"There is no file {path}. For a folder, name each of its files.")
    return entry


def _require_whole(context: ToolContext, path: str, old: bytes, new: bytes) -> None:
    """A rewrite may drop only lines that the model has seen, and not many definitions."""
    journal, shown, kept = context.tree.files.journal, context.shown(), {*split_lines(new)}
    is_its_own = path in context.draft and not context.draft[path].before
    for number, line in enumerate(() if is_its_own else split_lines(old), 1):
        text = line.strip()
        if line not in kept and text not in shown and journal.secrets.mask(text) not in shown:
            raise ToolError(
                f"That would drop lines of {path} that you have not read, from line {number}. "
                "Read it first, and prefer edit_file."
            )
    others = (change.after for name, change in context.draft.items() if name != path)
    told = [journal.work.task, *journal.work.feedback]
    told += [entry.content.decode(errors="replace") for entry in others if entry]
    if loss := unexplained_loss(path, old, new, "\n".join(told)):
        raise ToolError(f"{loss} If that is meant, use edit_file, or delete_file first.")


def objection_to(context: ToolContext, path: str, change: Change | None) -> str | None:
    if context.objection is None:
        return "This request asks only for an answer, so no file may change."
    files = context.tree.files
    masks = objection_to_masks(files.journal, path, change) if change else None
    return files.objection(path) or context.objection(path, change) or masks


async def _editable(context: ToolContext, path: str) -> Entry | None:
    if objection := objection_to(context, path, Change(None, None)):
        raise ToolError(objection)
    return await current(context, path)


def _unmasked(context: ToolContext, path: str, before: Entry | None, text: str) -> str:
    return unmasked(context.tree.files.journal, path, before.content if before else b"", text)


def _take(context: ToolContext, edit: Patch) -> None:
    for path, change in edit.items():
        if objection := objection_to(context, path, change):
            raise ToolError(objection)
    context.draft |= edit


def _put(context: ToolContext, path: str, before: Entry | None, after: bytes) -> str:
    edit = Patch({path: Change.to(before, after)})
    _take(context, edit)
    return head(edit.diff.partition("\n@@")[2].partition("\n")[2], _DIFF_CHARACTERS)
