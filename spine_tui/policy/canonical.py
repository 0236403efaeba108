"""The one spelling of a JSON value that gets hashed."""

import json

from spine_tui.policy.errors import PolicyError


def canonical_json(value: object) -> str:
    """Keys sorted at every depth, no spaces, and non-ASCII text left unescaped."""
    try:
        text = json.dumps(
            value, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False
        )
    except (TypeError, ValueError, RecursionError) as error:
        raise PolicyError(f"the value cannot be written as JSON: {error}") from error
    # A lone surrogate has no UTF-8 form, and Python's escape for it is also JSON's.
    return text.encode("utf-8", "backslashreplace").decode()
