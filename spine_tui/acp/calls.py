"""How a tool call is shown in an editor: its title and kind, its output and its diffs."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from acp import schema

from spine_tui.context.packs import clip, fenced
from spine_tui.errors import SpineError
from spine_tui.llm.calls import parsed_arguments
from spine_tui.llm.provider import ToolCall
from spine_tui.masking.secrets import Secrets
from spine_tui.visible import visible
from spine_tui.workspace.patch import FileVersions
from spine_tui.workspace.project import Project

_TOOLS_BY_KIND = {
    "read": ("read_file",),
    "search": ("grep", "glob", "ls", "recall", "references"),
    "edit": ("edit_file", "write_file", "replace_symbol", "edit_notebook", "revert_changes"),
    "delete": ("delete_file",),
    "move": ("move_file",),
    "execute": ("bash", "run_tests"),
    "think": ("todo", "spawn_agent"),
}
_KINDS = {tool: kind for kind, tools in _TOOLS_BY_KIND.items() for tool in tools}
_TITLE_CHARACTERS, _OUTPUT_CHARACTERS = 200, 8000
_MAX_DIFF_BYTES = 2**20  # for one file


def title(text: str) -> str:
    return visible(" ".join(text.split()))[:_TITLE_CHARACTERS]


def verbatim(text: str, *, whole: bool = False) -> list[Any]:
    """Editors render Markdown, which would drop or restyle parts of a command."""
    shown = visible(text if whole else clip(text, _OUTPUT_CHARACTERS)).rstrip()
    block = schema.TextContentBlock(text=fenced(shown, ""))
    return [schema.ContentToolCallContent(content=block)] if shown else []


@dataclass
class Files:
    project: Project
    secrets: Secrets

    def described(self, call: ToolCall) -> dict[str, Any]:
        arguments = parsed_arguments(call)
        fields: dict[str, Any] = {
            "title": title(" ".join([call.name, *map(str, [*arguments.values()][:1])])),
            "kind": _KINDS.get(call.name, "other"),
            "raw_input": arguments,
        }
        if isinstance(path := arguments.get("file_path"), str):
            fields["locations"] = [schema.ToolCallLocation(path=str(self.project.root / path))]
        return fields

    def diffs(self, files: Iterable[FileVersions]) -> Iterator[schema.FileEditToolCallContent]:
        """Of the text files whose saved copies are still kept."""
        for file in files:
            with suppress(SpineError, UnicodeDecodeError):
                old, new = self._text(file.before), self._text(file.after)
                if (old or "") != (new or ""):
                    path = str(self.project.root / file.path)
                    yield schema.FileEditToolCallContent(
                        path=path, old_text=old, new_text=new or ""
                    )

    def _text(self, name: str | None) -> str | None:
        if name is None:
            return None
        content = self.project.snapshots.load(name, "a file")
        if len(content) > _MAX_DIFF_BYTES or b"\0" in content:
            raise SpineError("It cannot be shown.")
        return self.secrets.mask(content.decode("utf-8-sig"))


def between(earlier: Iterable[FileVersions], later: Iterable[FileVersions]) -> list[FileVersions]:
    """What one step did to a draft."""
    old, new = ({file.path: file for file in files} for files in (earlier, later))
    return [
        FileVersions(
            path=path,
            before=old[path].after if path in old else file.before,
            after=new[path].after if path in new else file.before,
        )
        for path, file in (old | new).items()
        if old.get(path) != new.get(path)
    ]
