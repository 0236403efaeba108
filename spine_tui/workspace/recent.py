"""The lines that changed lately: those not yet committed, or else those of the last commit."""

import re
from pathlib import Path

from spine_tui.workspace.worktree import GitError, git

_MAX_LINES = 400  # a larger change points at nothing in particular
_MARK = re.compile(r"^\+\+\+ b/(.+?)\t?$|^@@ \S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
# A repository's own config can name programs for git to run, and none of them is wanted here.
_PLAIN = ("-c", "core.fsmonitor=", "-c", "core.quotePath=false", "--no-optional-locks")
_DIFF = ("diff", "-U0", "--no-ext-diff", "--no-textconv", "--no-color", "--dst-prefix=b/")


def recent_lines(root: Path) -> set[tuple[str, int]]:
    if not (root / ".git").exists():
        return set()
    try:
        diff = git(root, *_PLAIN, *_DIFF, "HEAD") or git(root, *_PLAIN, *_DIFF, "HEAD~", "HEAD")
    except GitError:
        return set()
    found, path = set[tuple[str, int]](), ""
    for named, start, count in _MARK.findall(diff):
        path = named or path
        if start:
            found.update(
                (path, int(start) + n) for n in range(min(_MAX_LINES + 1, max(1, int(count or 1))))
            )
        if len(found) > _MAX_LINES:
            return set()
    return found
