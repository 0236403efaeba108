"""Notices a rewrite that loses much of a file, which a model does by slip far more than by plan."""

import re

from spine_tui.editing.lexical import split_comment
from spine_tui.languages.symbols import find_symbols
from spine_tui.workspace.lines import split_lines

_MANY_LINES = 20
_MAX_NAMED = 5


def unexplained_loss(path: str, before: bytes, after: bytes, explanation: str) -> str | None:
    """`explanation` is the request, and wherever else the lost code may have gone."""
    old, new = ([x.strip() for x in split_lines(side) if x.strip()] for side in (before, after))
    if len(old) > 2 >= len(new) and after.count(b"\\n") > before.count(b"\\n") + 1:
        return f"That would make {path} one line, with `\\n` for each line break. Use real ones."
    was, now = ({s.bare_name: None for s in find_symbols(path, side)} for side in (before, after))
    told = set(re.findall(r"\w+", explanation))
    lost = [name for name in was if name not in now and name not in told]
    comments = (line for line in set(new) - set(old) if not split_comment(line)[0].strip())
    if len(lost) - len(now.keys() - was.keys()) >= 2 - any(comments):
        return f"That would lose {', '.join(lost[:_MAX_NAMED])} from {path}."
    if not was and len(old) >= _MANY_LINES and len(new) < len(old) / 3:
        return f"That would leave {len(new)} of the {len(old)} lines of {path}."
    return None
