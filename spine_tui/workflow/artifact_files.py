"""Copies of each phase's artifact, as JSON and Markdown, for people to read."""

from pydantic import JsonValue

from spine_tui.events.artifacts import GapPlan, PhaseArtifact
from spine_tui.workspace.files import FileError, write_atomically
from spine_tui.workspace.project import Project

# Many `npm test` scripts have Prettier check every file, hidden or not. This makes it skip ours.
_PRETTIER = b"parser: markdown\nrequirePragma: true\n"


def write_artifact(
    project: Project, work_id: str, phase: str, artifact: PhaseArtifact | GapPlan
) -> None:
    folder = project.state / "artifacts" / work_id / phase
    if not folder.resolve().is_relative_to(project.state):
        raise FileError(f"{folder} leads out of {project.state}. Remove it and retry.")
    write_atomically(folder.parent / ".prettierrc", _PRETTIER)
    as_json = artifact.model_dump_json(indent=2, exclude={"kind"}) + "\n"
    write_atomically(folder / f"{artifact.kind}.json", as_json.encode())
    write_atomically(folder / f"{artifact.kind}.md", as_markdown(artifact).encode())


def as_markdown(artifact: PhaseArtifact | GapPlan) -> str:
    lines = [f"# {artifact.kind.replace('_', ' ').capitalize()}"]
    for name, value in artifact.model_dump(mode="json", exclude={"kind"}).items():
        if value:
            body = _items(value, "") if isinstance(value, list) else [str(value)]
            lines += ["", f"## {name.replace('_', ' ').capitalize()}", "", *body]
    return "\n".join(lines) + "\n"


def _items(value: JsonValue, indent: str) -> list[str]:
    if isinstance(value, list):
        return [line for item in value for line in _items(item, indent)]
    if not isinstance(value, dict):
        return [f"{indent}- {value}"]
    lines: list[str] = []
    for name, inner in value.items():
        # A record's first field heads it, and the others nest below.
        margin = f"{indent}  " if lines else indent
        if isinstance(inner, list) and inner:
            lines += [f"{margin}- {name}:", *_items(inner, f"{margin}  ")]
        elif inner not in ("", [], None):
            lines.append(f"{margin}- {name}: {inner}")
    return lines
