"""A checkout of the project on a branch of its own. The user's checkout is never touched."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from spine_tui.errors import SpineError
from spine_tui.private import FILE_MODE, make_private_folder
from spine_tui.process.toolchains import ENVIRONMENT_FOLDERS
from spine_tui.workspace.borrowing import link_packages
from spine_tui.workspace.listing import role_of, walk
from spine_tui.workspace.project import Project

_SECONDS = 300
_NO_UPKEEP = ("-c", "gc.auto=0", "-c", "maintenance.auto=false")
_NAMELESS = {"user.name": "spine-tui", "user.email": "spine-tui@localhost"}


class GitError(SpineError):
    pass


def branch_for(work_id: str) -> str:
    return f"spine/patch-{work_id}"


def git(folder: Path, *arguments: str) -> str:
    """No hook runs: they are the project's code, and nobody was asked."""
    command = ["git", "--literal-pathspecs", "-c", f"core.hooksPath={os.devnull}", *arguments]
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitError(f"git could not run: {error}") from error
    if done.returncode:
        raise GitError(f"git failed: {(done.stderr or done.stdout).strip()[-400:]}")
    return done.stdout.strip()


def require_repository(project: Project) -> None:
    try:
        top = git(project.root, "rev-parse", "--show-toplevel", "HEAD").partition("\n")[0]
    except GitError:
        top = ""
    if not top or Path(top).resolve() != project.root:
        raise GitError(
            f"A worktree needs {project.root} to be the top of a git repository with a commit. "
            "Commit first, or leave out --worktree."
        )


def has_uncommitted_changes(project: Project) -> bool:
    return bool(git(project.root, "--no-optional-locks", "status", "--porcelain"))


def check_out(project: Project, work_id: str, start: str = "HEAD") -> Project:
    """Gives the work's worktree, making it if need be."""
    tree, branch = project.worktree(work_id), branch_for(work_id)
    ready = tree.root.with_suffix(".ready")
    if not (ready.exists() and (tree.root / ".git").exists()):
        remove(project, work_id)  # a kill may have left half of one
        exists = has_branch(project, work_id)
        place = (str(tree.root), branch) if exists else ("-b", branch, str(tree.root), start)
        make_private_folder(tree.root.parent)
        with _one_at_a_time(project):
            git(project.root, "worktree", "add", "--quiet", *place)
        _add_submodules(project.root, tree.root)
        _link_dependencies(project.root, tree.root)
        ready.touch(FILE_MODE)
    return tree


def _link_dependencies(home: Path, copy: Path) -> None:
    """Of every package. A workspace's links to its own members lead into the worktree."""
    for prefix, entries in walk(home):
        role, link = role_of(prefix, entries), copy / prefix
        if role == "dependencies" and not os.path.lexists(link):
            link.parent.mkdir(parents=True, exist_ok=True)
            if link.name == "node_modules":
                link_packages(home / prefix, link)
            else:
                link.symlink_to(home / prefix)
        if role or not (link.is_dir() or prefix.startswith(".pixi/")):
            entries.clear()
        for name in ("node_modules", *ENVIRONMENT_FOLDERS):
            if name in entries and entries[name].is_symlink() and not os.path.lexists(link / name):
                (link / name).symlink_to(home / prefix / name)


def _add_submodules(home: Path, copy: Path) -> None:
    """From the checkout's own clones, at the commits that the branch names."""
    for row in git(copy, "ls-files", "-z", "--stage").split("\0"):
        facts, _, path = row.partition("\t")
        if facts.startswith("160000 ") and (home / path / ".git").exists():
            git(copy, "clone", "--quiet", "--shared", "--no-checkout", "--", str(home / path), path)
            git(copy / path, "checkout", "--quiet", "--detach", facts.split()[1])
            _add_submodules(home / path, copy / path)


def committable(root: Path, paths: Sequence[str]) -> list[str]:
    """Those that git tracks or would add."""
    listing = git(
        root, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths
    )
    return [path for path in paths if path in listing.split("\0")]


def commit(tree: Project, paths: Sequence[str], message: str) -> None:
    """Only the named files. Doing it twice is harmless."""
    git(tree.root, "update-index", "--add", "--remove", "--replace", "--", *paths)
    if git(tree.root, "diff", "--cached", "--name-only"):
        unset = [k for k in _NAMELESS if not git(tree.root, "config", "--default", "", "--get", k)]
        identity = [word for key in unset for word in ("-c", f"{key}={_NAMELESS[key]}")]
        git(tree.root, *identity, *_NO_UPKEEP, "commit", "--quiet", "--no-gpg-sign", "-m", message)


def remove(project: Project, work_id: str) -> None:
    """The folder only. The branch stays."""
    folder = project.worktree(work_id).root
    folder.with_suffix(".ready").unlink(missing_ok=True)
    with _one_at_a_time(project):
        shutil.rmtree(folder, ignore_errors=True)
        if f"worktree {folder}\n" in git(project.root, "worktree", "list", "--porcelain"):
            git(project.root, "worktree", "remove", "--force", "--force", str(folder))


def delete_branch(project: Project, work_id: str) -> None:
    remove(project, work_id)
    if has_branch(project, work_id):
        with _one_at_a_time(project):
            git(project.root, "branch", "--quiet", "-D", branch_for(work_id))


def has_branch(project: Project, work_id: str) -> bool:
    return bool(git(project.root, "for-each-ref", f"refs/heads/{branch_for(work_id)}"))


def would_conflict(project: Project, branch: str) -> bool:
    """Git before 2.38 cannot tell, and its merge then stops in the usual way."""
    try:
        git(project.root, "merge-tree", "--write-tree", "HEAD", branch)
    except GitError as error:
        return "CONFLICT" in str(error)
    return False


def _one_at_a_time(project: Project) -> FileLock:
    """Git reads every worktree's records, and trips over one that is half made."""
    return project.file_lock("git")
