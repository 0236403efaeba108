"""States of earlier prompts, on disk, so that no request or run reads the same tokens again."""

import hashlib
import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy

from spine_tui.llm.native.cache_settings import CacheSettings
from spine_tui.llm.native.engine import Engine, Saved, shared_length

_FEWEST_TOKENS = 32  # fewer are read again sooner than a state is written or loaded
_SMALLEST_SHARE = 50  # and so is less than one part in this many of a long prompt
_UNREADABLE = (OSError, ValueError, KeyError, EOFError, BadZipFile)
_OURS = "*.kv.*"


@dataclass(frozen=True)
class _Entry:
    tokens: list[int]
    checkpoints: list[int]


class PromptCache:
    """Processes share the folder: a file appears whole or not at all, and may vanish any time."""

    def __init__(self, engine: Engine, settings: CacheSettings, identity: str) -> None:
        """`identity` covers whatever else a state depends on: the weights, the build, the mode."""
        self._engine = engine
        self._folder, self._most_bytes = Path(settings.folder), settings.most_bytes
        self._prefix = hashlib.sha256(identity.encode()).hexdigest()[:16]
        self._known: dict[Path, _Entry] = {}
        self._private = False

    def prepare(self, wanted: Sequence[int], *, private: bool, trims: bool = True) -> None:
        """Give the engine whichever state holds most of `wanted`, and keep what that loses.

        Without `trims`, the caller leaves any tokens beyond all of `wanted` in place.
        """
        engine = self._engine
        usable = {
            path: engine.usable(wanted, entry.tokens, entry.checkpoints)
            for path, entry in self._entries().items()
        }
        best = max(usable, key=usable.__getitem__, default=None)
        live = engine.usable(wanted, engine.tokens, engine.checkpoints.states)
        saved = self._load(best) if best and usable[best] >= live + _FEWEST_TOKENS else None
        # What the model wrote is not asked for again once a prompt has left it out.
        shared = shared_length(wanted, engine.tokens)
        if saved or shared < len(wanted) or trims:
            fewest = max(_FEWEST_TOKENS, engine.read_length // _SMALLEST_SHARE)
            self._keep(engine.read_length, 0 if saved else shared, fewest)
        if saved:
            engine.restore(saved)
        self._private = private or (self._private and not (saved or trims) and live == len(wanted))

    def keep_all(self) -> None:
        """At the end of a run, when no request waits for the writing."""
        if (length := len(self._engine.tokens)) >= _FEWEST_TOKENS:
            self._keep(length, 0, fewest=1)

    def _keep(self, length: int, staying: int, fewest: int) -> None:
        engine, entries = self._engine, self._entries()
        stored = (shared_length(engine.tokens, entry.tokens) for entry in entries.values())
        lost = length - max(staying, *stored, 0)
        if self._private or lost < fewest or engine.state_size() > self._most_bytes:
            return
        with suppress(OSError):  # a full or read-only disk only costs time
            for path, entry in entries.items():
                if shared_length(entry.tokens, engine.tokens) == len(entry.tokens):
                    path.unlink(missing_ok=True)
            self._make_room(engine.state_size())
            self._write(engine.save())

    def _entries(self) -> dict[Path, _Entry]:
        found = {}
        for path in self._folder.glob(f"{self._prefix}-*.kv.npz") if self._most_bytes else ():
            with suppress(*_UNREADABLE):
                found[path] = self._known.get(path) or _describe(path)
        self._known = found
        return {path: e for path, e in found.items() if len(e.tokens) <= self._engine.window}

    def _load(self, path: Path) -> Saved | None:
        try:
            path.touch()
            with numpy.load(path) as file:
                checkpoints = {at: file[f"at{at}"] for at in file["checkpoints"].tolist()}
                return Saved(file["tokens"].tolist(), file["state"], checkpoints)
        except _UNREADABLE:
            with suppress(OSError):
                path.unlink()
            return None

    def _write(self, saved: Saved) -> None:
        arrays: dict[str, Any] = {
            "tokens": numpy.array(saved.tokens, numpy.int32),
            "checkpoints": numpy.array([*saved.checkpoints], numpy.int32),
            "state": saved.state,
            **{f"at{at}": state for at, state in saved.checkpoints.items()},
        }
        name = hashlib.sha256(arrays["tokens"].tobytes()).hexdigest()[:32]
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, partial = tempfile.mkstemp(".kv.part", dir=self._folder)  # the owner's only
        try:
            with os.fdopen(descriptor, "wb") as file:
                numpy.savez(file, allow_pickle=False, **arrays)
            Path(partial).replace(self._folder / f"{self._prefix}-{name}.kv.npz")
        finally:
            Path(partial).unlink(missing_ok=True)

    def _make_room(self, size: int) -> None:
        """The least recently used go first, whichever model they belong to."""
        files = sorted(
            ((p.stat(), p) for p in self._folder.glob(_OURS)), key=lambda f: -f[0].st_mtime
        )
        for status, path in files:
            size += status.st_size
            if size > self._most_bytes:
                path.unlink(missing_ok=True)


def _describe(path: Path) -> _Entry:
    with numpy.load(path) as file:
        return _Entry(file["tokens"].tolist(), file["checkpoints"].tolist())
