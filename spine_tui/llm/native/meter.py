"""Reading a prompt with its progress, and counting the tokens of one call."""

from collections.abc import Sequence

from spine_tui.llm.native.engine import Engine
from spine_tui.llm.provider import Progress, Usage
from spine_tui.process.channel import Channel


class Meter:
    def __init__(self, engine: Engine, channel: Channel) -> None:
        self._engine, self._channel = engine, channel
        self.cached = self.read = self._written = 0

    def count(self, read: int = 0, written: int = 0) -> None:
        self.read, self._written = self.read + read, self._written + written
        self._channel.send(Usage(self.cached + self.read, self.cached, self._written))

    def read_on(self, prompt: Sequence[int]) -> bool:
        """From the start of it that the engine holds. False when cancelled."""
        engine, had = self._engine, len(self._engine.tokens)
        for _ in engine.read(prompt[had:], self._channel.cancelled):
            self.count(read=len(engine.tokens) - had)
            had = len(engine.tokens)
            self._channel.send(Progress("reading", had, len(prompt)))
        return had == len(prompt)
