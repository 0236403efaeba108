"""What a working copy borrows from the checkout: dependencies, history and large data."""

import os
from dataclasses import replace
from pathlib import Path

from spine_tui.process.sandbox import PACKAGE_CACHES, Sandbox
from spine_tui.workspace.mirror import Mirror
from spine_tui.workspace.pool import remove
from spine_tui.workspace.scan import size_of


def in_copy(mirror: Mirror, sandbox: Sandbox | None) -> tuple[Path, Sandbox | None]:
    """Readies the copy for a command. Gives the folder in which that runs, and its sandbox."""
    dependencies = _usable(mirror, _with_role(mirror, "dependencies"))
    rest = _usable(mirror, (*_with_role(mirror, "history"), *large(mirror)))
    mounts = sandbox is not None and sandbox.backend.mounts
    for path in (*dependencies, *rest):
        remove(mirror.folder / path)  # a mount would follow a link
        if mounts:
            continue
        if Path(path).name == "node_modules":
            link_packages(mirror.source / path, mirror.folder / path)
        else:
            (mirror.folder / path).symlink_to(mirror.source / path)
    if sandbox is None:
        return mirror.folder, None
    # Code left among the dependencies would be in no diff, and would later run unconfined.
    if sandbox.trusted:
        sandbox = replace(sandbox, shared=dependencies, read_only=rest)
    else:
        sandbox = replace(sandbox, read_only=(*dependencies, *rest))
    if mounts:  # at the project's own path, installs and links need no change
        return mirror.source, replace(sandbox, copy=mirror.folder)
    return mirror.folder, replace(sandbox, checkout=mirror.source)


def in_checkout(
    mirror: Mirror, sandbox: Sandbox | None, spared: tuple[str, ...]
) -> tuple[Path, Sandbox | None]:
    if sandbox is None or sandbox.trusted:
        return mirror.source, sandbox
    kept = _with_role(mirror, "dependencies", "history")
    return mirror.source, replace(sandbox, read_only=(*kept, *spared))


def large(mirror: Mirror, over: int | None = None) -> tuple[str, ...]:
    """What is too large to copy, and any file of more bytes than `over`."""
    stamps = mirror.listing.stamps.items()
    files = [path for path, stamp in stamps if size_of(stamp) > over] if over else []
    return *_with_role(mirror, "data"), *mirror.too_large, *files


def _with_role(mirror: Mirror, *roles: str) -> tuple[str, ...]:
    return tuple(path for path, role in mirror.listing.skipped.items() if role in roles)


def _usable(mirror: Mirror, paths: tuple[str, ...]) -> tuple[str, ...]:
    """A patch may have deleted the folder around one, or put a link in its place."""
    parents = ((path, (mirror.folder / path).parent) for path in paths)
    return tuple(path for path, parent in parents if parent.is_dir() and parent.resolve() == parent)


def link_packages(source: Path, own: Path) -> None:
    """One by one, so that a workspace's relative link to a sibling package stays in the copy."""
    own.mkdir()
    for entry in os.scandir(source):
        if entry.name in PACKAGE_CACHES:
            continue
        if entry.is_symlink():
            (own / entry.name).symlink_to(Path(entry).readlink())
        elif entry.is_dir() and (entry.name.startswith("@") or entry.name == ".bin"):
            link_packages(Path(entry), own / entry.name)
        else:
            (own / entry.name).symlink_to(entry.path)
