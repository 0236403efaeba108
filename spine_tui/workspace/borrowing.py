"""What a working copy borrows from the checkout: dependencies, history and large data."""

import os
from pathlib import Path

from spine_tui.process.sandbox import Sandbox
from spine_tui.workspace.mirror import Mirror
from spine_tui.workspace.pool import remove


def as_mounts(mirror: Mirror, *, network: bool) -> Sandbox:
    """The copy then stands at the project's own path, so installs and links need no change."""
    shared, read_only = _borrowed(mirror)
    for path in (*shared, *read_only):
        remove(mirror.folder / path)  # a mount would follow a link
    return Sandbox(network, mirror.folder, tuple(shared), tuple(read_only))


def as_links(mirror: Mirror) -> None:
    shared, read_only = _borrowed(mirror)
    for path in (*shared, *read_only):
        remove(mirror.folder / path)
        if Path(path).name == "node_modules":
            _link_packages(mirror.source / path, mirror.folder / path)
        else:
            (mirror.folder / path).symlink_to(mirror.source / path)


def _borrowed(mirror: Mirror) -> tuple[list[str], list[str]]:
    def with_role(*roles: str) -> list[str]:
        return [path for path, role in mirror.listing.skipped.items() if role in roles]

    def usable(paths: list[str]) -> list[str]:
        """A patch may have deleted the folder around one, or put a link in its place."""
        parents = ((path, (mirror.folder / path).parent) for path in paths)
        return [path for path, parent in parents if parent.is_dir() and parent.resolve() == parent]

    return usable(with_role("dependencies")), usable(
        [*with_role("history", "data"), *mirror.too_large]
    )


def _link_packages(source: Path, own: Path) -> None:
    """One by one, so that a workspace's relative link to a sibling package stays in the copy."""
    own.mkdir()
    for entry in os.scandir(source):
        if entry.is_symlink():
            (own / entry.name).symlink_to(Path(entry).readlink())
        elif entry.is_dir() and (entry.name.startswith("@") or entry.name == ".bin"):
            _link_packages(Path(entry), own / entry.name)
        else:
            (own / entry.name).symlink_to(entry.path)
