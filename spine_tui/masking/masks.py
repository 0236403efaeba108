"""What stands in for a secret. Its tag says which one it is, and nothing about its value."""

import hmac
import os
import re
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_state_path

WORD = "REDACTED"
MASK = re.compile(rf"\[{WORD}-[0-9a-f]{{8}}\]")
_KEY_BYTES = 32


def mask_for(secret: str) -> str:
    """The same in every run, so that work can resume. Keyed, so that no guess can be tested."""
    key = _key(user_state_path("spine-tui") / "mask-key")
    return f"[{WORD}-{hmac.digest(key, secret.encode(errors='replace'), 'sha256').hex()[:8]}]"


def added_masks(before: str, after: str) -> list[str]:
    return sorted(set(MASK.findall(after)) - set(MASK.findall(before)))


@cache
def _key(path: Path) -> bytes:
    """Where it cannot be kept, masks are as safe, but last only as long as this process."""
    fresh = os.urandom(_KEY_BYTES)
    with suppress(OSError):
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as draft:
                draft.write(fresh)
                os.link(draft.name, path)  # whole, and never over another process's
    with suppress(OSError):
        if len(kept := path.read_bytes()) == _KEY_BYTES:
            return kept
    return fresh
