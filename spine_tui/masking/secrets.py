"""The one place where a text loses its secrets."""

import json
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple

from spine_tui.masking.files import read_values
from spine_tui.masking.finder import Finder
from spine_tui.masking.masks import MASK, mask_for
from spine_tui.masking.shapes import shaped, stray_key_lines
from spine_tui.masking.telling import looks_random, secrets_in
from spine_tui.masking.values import Span, Values

_MAX_LEARNT = 5000
_SHORTEST_LEARNT = 12
_REMEMBERED_CHARACTERS = 4_000_000


class Known(NamedTuple):
    """What another process needs to mask as this one does."""

    values: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()


class Secrets:
    """A value stays known once it has been seen, even if its file changes or goes."""

    def __init__(
        self, values: Iterable[str] = (), examples: Iterable[str] = (), *, learns: bool = True
    ) -> None:
        """With `learns`, a key that was found by its shape is from then on known by value."""
        self._lock = threading.RLock()
        self._values = Values()
        self._told: set[str] = set()
        self._examples = set(examples)  # the placeholders of files such as .env.example
        self._learns = learns
        self._finders: dict[Path, Finder] = {}
        self._variables: set[tuple[str, str]] = set()
        self._is_stale = False
        self._behind: dict[str, str] = {}  # by mask
        self._masked: dict[str, str] = {}  # a prompt is masked again at each turn
        self._masked_size = 0
        self.add(values)

    def add(self, values: Iterable[str]) -> None:
        with self._lock:
            for value in values:
                self._told.add(value)
                self._know(value)

    def watch(self, root: Path) -> None:
        """Know the environment's secrets, and those of the files below `root`."""
        with self._lock:
            self._finders.setdefault(root, Finder(root))
            self._is_stale = True

    def look_again(self) -> None:
        """Files may have changed. They are read when something is next masked."""
        self._is_stale = bool(self._finders)

    def known(self) -> Known:
        with self._lock:
            self._catch_up()
            return Known(tuple(sorted(self._told)), tuple(sorted(self._examples)))

    def mask(self, text: str) -> str:
        """Lines stay as they are numbered, and masking twice changes nothing more."""
        with self._lock:
            self._catch_up()
            if (masked := self._masked.get(text)) is None:
                masked = self._mask(text)
                if self._masked_size > _REMEMBERED_CHARACTERS:
                    self._forget_results()
                self._masked[text] = masked
                self._masked_size += len(text)
            return masked

    def mask_json(self, text: str) -> str:
        """It stays JSON, and a secret gets the mask that it has when it is not escaped."""
        try:
            data = json.loads(text)
            if (masked := self.mask_all(data)) != data:
                text = json.dumps(masked, ensure_ascii=False)
        except (ValueError, RecursionError):
            return self.mask(text)
        with suppress(ValueError):
            json.loads(by_name := self.mask(text))  # a field's name may be the only sign
            return by_name
        return text

    def mask_all(self, value: Any) -> Any:
        """Every text in plain data."""
        if isinstance(value, str) and not isinstance(value, Enum):
            return self.mask(value)
        if isinstance(value, list | tuple):
            return [self.mask_all(item) for item in value]
        if isinstance(value, dict):
            return {self.mask_all(key): self.mask_all(item) for key, item in value.items()}
        return value

    def mask_bytes(self, content: bytes) -> bytes:
        return self.mask(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def behind(self, mask: str) -> str | None:
        """The text that this process has put that mask in place of."""
        return self._behind.get(mask)

    def _mask(self, text: str) -> str:
        masks = [found.span() for found in MASK.finditer(text)]
        shapes = (span for span in shaped(text) if text[slice(*span)] not in self._examples)
        found = [*_clear_of(masks, shapes)]
        for value in (text[start:end] for start, end in found) if self._learns else ():
            is_key = len(value) >= _SHORTEST_LEARNT and " " not in value and looks_random(value)
            if is_key and len(self._values.all) < _MAX_LEARNT:
                self._know(value)
        found += _clear_of(masks, (*self._values.spans(text), *stray_key_lines(text)))
        parts, done = list[str](), 0
        for start, end in _joined(found):
            mask = mask_for(secret := text[start:end])
            self._behind[mask] = secret
            parts += (text[done:start], mask)
            done = end
        return "".join([*parts, text[done:]])

    def _know(self, value: str) -> None:
        if self._values.add(value):
            self._forget_results()

    def _forget_results(self) -> None:
        self._masked, self._masked_size = {}, 0

    def _catch_up(self) -> None:
        if not self._is_stale:
            return
        self._is_stale = False
        variables = {*os.environ.items()} - self._variables
        self._variables |= variables
        in_variables = {s for n, v in variables for s in secrets_in(n, v, among_secrets=False)}
        for root, finder in [*self._finders.items()]:
            read = [read_values(name, content) for name, content in finder.changed()]
            found = in_variables.union(*(secrets for secrets, _ in read))
            # A password that is the project's own name would take every path with it.
            self.add(value for value in found if value not in finder.names or looks_random(value))
            if examples := {value for _, others in read for value in others} - self._examples:
                self._examples |= examples
                self._forget_results()
            if not root.exists():
                del self._finders[root]


def _joined(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start < joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def _clear_of(masks: list[Span], spans: Iterable[Span]) -> Iterator[Span]:
    """What touches a mask has been dealt with."""
    index = 0
    for start, end in sorted(spans):
        while index < len(masks) and masks[index][1] <= start:
            index += 1
        if index == len(masks) or masks[index][0] >= end:
            yield start, end
