"""`SPINE_DEBUG_LLM`: every request, retry and reply as a line of JSON, without secrets."""

import json
import os
import sys
from dataclasses import is_dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from weakref import WeakSet

from spine_tui.llm.provider import ModelError
from spine_tui.masking.secrets import Secrets
from spine_tui.private import FILE_MODE, tighten

_OFF = ("", "0", "false", "no", "off")
_ON = ("1", "true", "yes", "on")
_keys = Secrets(learns=False)
_known = WeakSet([_keys])


def keep_secret(key: str) -> None:
    _keys.add([key])


def keep_secrets(secrets: Secrets) -> None:
    """A session's, for as long as it lasts."""
    _known.add(secrets)


def without_secrets(text: str) -> str:
    for secrets in sorted(_known, key=lambda each: each is _keys):
        text = secrets.mask(text)
    return text


def log(event: str, **fields: object) -> None:
    setting = os.environ.get("SPINE_DEBUG_LLM", "").strip()
    if setting.lower() in _OFF:
        return
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    line = json.dumps({"llm": event, "at": now, **_plain(fields)}, default=str)
    if setting.lower() in _ON:
        print(line, file=sys.stderr, flush=True)
        return
    try:
        with open(setting, "a", opener=_privately) as file:
            print(line, file=file)
    except OSError as error:
        raise ModelError(
            f"Cannot write to {setting} ({error.strerror}). Set SPINE_DEBUG_LLM to 1 or to a file."
        ) from None


def _privately(path: str, flags: int) -> int:
    tighten(Path(path))
    return os.open(path, flags, FILE_MODE)


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return without_secrets(value) if isinstance(value, str) else value
