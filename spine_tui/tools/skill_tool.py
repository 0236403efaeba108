"""The tool that loads a skill. It runs nothing: a skill's scripts are commands like any other."""

import os
from pathlib import Path

from spine_tui.policy.denied_paths import DeniedPaths
from spine_tui.policy.effects import Disposition, Effect
from spine_tui.policy.permissions import Ruling
from spine_tui.settings.skills import Skill
from spine_tui.tools.effects import Call, perform
from spine_tui.tools.read_tools import learn_keys, within_limit
from spine_tui.tools.specs import ToolContext, ToolError, tool
from spine_tui.workspace.files import read_file
from spine_tui.workspace.lines import split_lines


@tool("skills", only_reads=True)
async def skill(context: ToolContext, name: str, file: str = "", start_line: int = 1) -> str:
    """Load a skill's instructions, or another file of its folder."""
    found = context.skills.get(name.strip().lstrip("/").lower())
    if found is None:
        raise ToolError(f"There is no such skill. The skills are: {', '.join(context.skills)}.")
    files, file = context.tree.files, file.removeprefix(f"{found.place}/")
    is_main = file.lower() in ("", "skill.md")
    path = found.folder / ("SKILL.md" if is_main else file)
    rule = DeniedPaths(files.project.root, files.access.rules.unreadable).rule_for(str(path))
    ruling = Ruling(
        Disposition.DENY if rule else Disposition.ALLOW,
        f"a deny rule covers `{rule}`" if rule else "it only reads a skill that is in force",
        Effect.READ,
        grantable=False,
        network=False,
    )
    arguments, subject = {"name": found.name, "file": file}, f"skill {found.name} {file}".strip()
    async with perform(
        files.journal, Call("skill", arguments, subject, files.access.posture, ruling)
    ):
        lines = split_lines(found.instructions if is_main else _read(context, found, path))
    first = max(1, start_line)
    shown = within_limit(iter(lines[first - 1 :]), context.room)
    if (following := first + len(shown)) <= len(lines):
        shown.append(f"[For the rest, use start_line {following}.]")
    return "\n".join(shown)


def _read(context: ToolContext, skill: Skill, path: Path) -> bytes:
    is_inside = "\0" not in str(path) and Path(os.path.realpath(path)).is_relative_to(
        skill.folder.resolve()
    )
    content = read_file(path) if is_inside else None
    if content is None or b"\0" in content[:8000]:
        raise ToolError(f"The folder of {skill.name} has no such text file.")
    learn_keys(context, content)
    return content
