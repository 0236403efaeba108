"""How likely the model finds each of a few endings of one prompt. Nothing is written."""

from collections.abc import Sequence

from spine_tui.llm.native.engine import Engine
from spine_tui.llm.native.meter import Meter
from spine_tui.process.channel import Channel


class Scoring:
    """One call. It counts as a prompt whose cached part is what the first opening reused."""

    def __init__(self, engine: Engine, channel: Channel) -> None:
        self._engine, self._channel = engine, channel
        self._meter = Meter(engine, channel)

    def endings(self, context: list[int], texts: list[list[int]]) -> list[float] | None:
        """The log-probability of each text's tokens past `context`. None when cancelled."""
        columns = enumerate(zip(context, *texts, strict=False))
        differing = (index for index, column in columns if len(set(column)) > 1)
        shared = context[: next(differing, len(context))]
        if not self._reach(shared):
            return None
        first = self._engine.log_probabilities()
        scores = []
        for text in texts:
            ending = text[len(shared) :]
            rest = self._rest(shared, ending) if len(ending) > 1 else 0.0
            if rest is None:
                return None
            scores.append(rest + float(first[ending[:1]].sum()))
        return scores

    def _rest(self, shared: Sequence[int], ending: list[int]) -> float | None:
        engine, total = self._engine, 0.0
        engine.reuse_prefix([*shared, ending[0]])
        if len(engine.tokens) < len(shared) and not self._reach(shared):
            return None
        for start in range(0, len(ending) - 1, engine.logits_batch):
            following = ending[start + 1 : start + 1 + engine.logits_batch]
            if self._channel.cancelled():
                return None
            engine.append(ending[start : start + len(following)], all_logits=True)
            total += sum(float(engine.log_probabilities(i)[t]) for i, t in enumerate(following))
            self._meter.count(len(following))
        return total

    def _reach(self, prompt: Sequence[int]) -> bool:
        had = self._engine.reuse_prefix(prompt)
        if not self._meter.read:
            self._meter.cached = had
        return self._meter.read_on(prompt)
