"""Where the states of earlier prompts are kept, and how much room they get."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from spine_tui.llm.provider import ModelError

_DEFAULT_MEGABYTES = "2000"


@dataclass(frozen=True)
class CacheSettings:
    folder: str
    most_bytes: int

    @classmethod
    def from_environment(cls) -> "CacheSettings":
        size = os.environ.get("SPINE_PROMPT_CACHE_MB", "").strip() or _DEFAULT_MEGABYTES
        if not re.fullmatch(r"[0-9]{1,9}", size):
            raise ModelError(
                f"SPINE_PROMPT_CACHE_MB is '{size}'. Set it to a whole number of megabytes, or to "
                "0 for no cache on disk."
            )
        chosen = os.environ.get("SPINE_PROMPT_CACHE_DIR")
        folder = Path(chosen).expanduser() if chosen else user_cache_path("spine-tui") / "prompts"
        return cls(str(folder.absolute()), int(size) * 10**6)
