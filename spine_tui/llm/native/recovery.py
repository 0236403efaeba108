"""The ways to load a model, fastest first, and a record of the one that did not crash."""

import hashlib
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path
from typing import Literal, get_args

from platformdirs import user_state_path

# "plain" does without llama.cpp's special weight layouts: built by GCC 12, the kernels of the one
# for AMX fault at once. "cpu" does without the GPU as well.
Mode = Literal["fastest", "plain", "cpu"]
_MODES: tuple[Mode, ...] = get_args(Mode)


def modes_to_try(model: Path) -> tuple[Mode, ...]:
    with suppress(OSError, ValueError):
        return _MODES[_MODES.index(_record(model).read_text()) :]
    return _MODES


def remember(model: Path, mode: Mode) -> None:
    if mode != _MODES[0]:
        with suppress(OSError):  # then the next start finds it out again
            _record(model).parent.mkdir(parents=True, exist_ok=True)
            _record(model).write_text(mode)


def build_id() -> str:
    """Changes when llama.cpp is upgraded or built again."""
    library = distribution("llama-cpp-python")
    return hashlib.sha256(f"{library.version}{library.read_text('RECORD')}".encode()).hexdigest()


def _record(model: Path) -> Path:
    name = hashlib.sha256(f"{build_id()}{model.resolve()!r}".encode()).hexdigest()[:32]
    return user_state_path("spine-tui") / "load-modes" / name
