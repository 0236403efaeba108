"""Code-aware ranking."""

import re
from functools import lru_cache

from spine_tui.workspace.languages import language_of
from spine_tui.workspace.sources import is_test_path

_ASIDE = re.compile(
    r"(^|/)(examples?|samples?|demos?|docs?|bench\w*|vendor\w*|third.party|dist|build)/|\.d\.ts$|\.pyi$"
)


@lru_cache(maxsize=2**16)
def prior_of_path(path: str) -> float:
    return 0.5 if is_test_path(path) or _ASIDE.search(path) or not language_of(path) else 1.0
