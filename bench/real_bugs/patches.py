"""What an arm changed in the package's code. A patch quotes upstream, so only the cache has it."""

import difflib
import hashlib
import json
from pathlib import Path

from bench.real_bugs import releases, syntax
from bench.real_bugs.packages import Package
from bench.real_bugs.releases import Files

Patch = dict[str, bytes | None]  # None deletes the file


def taken_from(folder: Path, package: Package, before: Files) -> Patch:
    """Tests, their settings and scratch files stay behind."""
    roots = [folder / name for name in package.code]
    found = {
        file.relative_to(folder).as_posix(): file
        for root in roots
        for file in (root, *root.rglob("*"))
        if file.is_file() and file.resolve().is_relative_to(folder)
    }
    names = sorted(filter(package.is_source, {*before, *found}))
    after = {name: found[name].read_bytes() if name in found else None for name in names}
    return {name: content for name, content in after.items() if content != before.get(name)}


def applied(patch: Patch, files: Files) -> Files:
    return {name: content for name, content in (files | patch).items() if content is not None}


def hash_of(patch: Patch, before: Files) -> str:
    """Ignores formatting and comments, so that one label serves each spelling of a patch."""

    def meaning(name: str, content: bytes | None) -> str | None:
        return None if content is None else syntax.meaning(name, content)

    changed = {
        name: after
        for name, content in patch.items()
        if (after := meaning(name, content)) != meaning(name, before.get(name))
    }
    text = json.dumps(changed, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12] if changed else ""


def diff(patch: Patch, before: Files, context: int = 8) -> str:
    def lines(content: bytes | None) -> list[str]:
        return (content or b"").decode(errors="replace").splitlines()

    return "\n".join(
        line
        for name, content in patch.items()
        for line in difflib.unified_diff(
            lines(before.get(name)), lines(content), name, name, n=context, lineterm=""
        )
    )


def saved_at(task: str, patch_hash: str) -> Path:
    return releases.HOME / "patches" / f"{task}.{patch_hash}.diff"
