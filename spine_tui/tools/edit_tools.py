"""The tools that change the draft. Only `bash` puts it into the files, and takes it out again."""

from collections.abc import Callable

from spine_tui.editing.additions import add_symbol
from spine_tui.editing.regions import replace_lines, replace_symbol
from spine_tui.editing.search_replace import search_replace
from spine_tui.languages.symbols import find_symbols
from spine_tui.tools.access import ConflictError
from spine_tui.tools.commands import CommandTools, describe_exit
from spine_tui.tools.draft import Files, Ground
from spine_tui.tools.files import FileTools
from spine_tui.tools.read_tools import ReadTools, ToolError
from spine_tui.workspace.diff import unified_diff
from spine_tui.workspace.lines import split_lines

_USUAL_SECONDS, _MOST_SECONDS = 30, 120
_DIFF_CHARACTERS = 800


class EditTools:
    def __init__(
        self,
        read_tools: ReadTools,
        files: FileTools,
        commands: CommandTools,
        ground: Ground,
        base: Files,
        objection: Callable[[str], str | None],
    ) -> None:
        self._read_tools = read_tools
        self._files = files
        self._commands = commands
        self._ground = ground
        self._base = base  # what earlier slices made
        self._objection = objection  # why a path may not change

    async def edit_file(self, file_path: str, old_string: str, new_string: str) -> str:
        path = self._read_tools.relative(file_path)
        async with self._files.drafting("edit_file", path):
            before = await self._editable(path)
            if before is None or not old_string:
                raise ToolError(
                    "edit_file needs a file and text in it. Use write_file to make one."
                )
            edit = search_replace(path, before, old_string, new_string)
            if edit.already_applied:
                return "Already applied."
            return f"Edited (tier {edit.tier}).\n{self._put(path, before, edit.after)}"

    async def write_file(self, file_path: str, content: str) -> str:
        path = self._read_tools.relative(file_path)
        async with self._files.drafting("write_file", path):
            before = await self._editable(path)
            if before and path not in self._read_tools.seen:
                raise ToolError(f"{path} exists. Read it first, and prefer edit_file.")
            after = replace_lines(path, before or b"", 1, len(split_lines(before or b"")), content)
            self._put(path, before, after)
            self._read_tools.seen.add(path)
            return f"Wrote {path}."

    async def replace_symbol(self, file_path: str, name: str, code: str) -> str:
        path = self._read_tools.relative(file_path)
        async with self._files.drafting("edit_file", path):
            before = await self._editable(path)
            defined = any(
                f".{s.name}".endswith(f".{name}") for s in find_symbols(path, before or b"")
            )
            after = (replace_symbol if defined else add_symbol)(path, before or b"", name, code)
            return self._put(path, before, after) or "Already applied."

    async def revert_changes(self, file_path: str = "") -> str:
        draft = self._read_tools.draft
        paths = [self._read_tools.relative(file_path)] if file_path else [*draft]
        async with self._files.drafting("revert_changes", paths[0] if file_path else "."):
            for path in paths:
                draft.pop(path, None)
            draft.update({path: self._base[path] for path in paths if path in self._base})
            return "Reverted."

    async def bash(self, command: str, timeout: int = _USUAL_SECONDS) -> str:
        ground, draft, work = self._ground, self._read_tools.draft, self._files.journal.work
        async with ground.lock, ground.in_place(draft):
            started = work.seq
            seconds = max(1, min(timeout, _MOST_SECONDS))
            result = await self._commands.run(command, timeout=seconds, into_draft=True)
            changed = {
                p: new for p, new in ground.edits_in_place().items() if draft.get(p, 0) != new
            }
        refused = {path: why for path in changed if (why := self._objection(path))}
        draft.update({path: new for path, new in changed.items() if path not in refused})
        lasting = [p for p, trail in work.changes.items() if trail[-1].seq > started]
        ground.forget(path for path in lasting if path not in draft)
        for path in lasting:
            if work.changes[path][0].before and (why := self._objection(path)):
                raise ConflictError(
                    f"{path} changed while `{command[:60]}` ran. {why} If that was not you, "
                    f"`spine-tui undo {work.id}` restores it."
                )
        notes = [f"Its change was taken back: {why}" for why in refused.values()]
        return "\n".join([result.output.rstrip(), f"[{describe_exit(result)}]", *notes]).strip()

    async def _editable(self, path: str) -> bytes | None:
        if objection := self._objection(path):
            raise ToolError(objection)
        await self._ground.original(path)
        return await self._read_tools.content(path)

    def _put(self, path: str, before: bytes | None, after: bytes) -> str:
        self._read_tools.draft[path] = after
        return (
            unified_diff(path, before, after)
            .partition("\n@@")[2]
            .partition("\n")[2][:_DIFF_CHARACTERS]
        )
