"""Decoding branches with a real model, in-process and from saved states."""

import pytest

from spine_tui.llm.native.branch_decoder import NativeBranchDecoder
from spine_tui.llm.native.branch_styles import GreedyLines, SampledEdits
from spine_tui.llm.native.cache_settings import CacheSettings
from spine_tui.llm.native.engine import Engine
from spine_tui.llm.native.prompt_cache import PromptCache
from spine_tui.llm.native.vocabulary import Vocabulary
from spine_tui.llm.provider import Usage
from tests.llm.driving import ignore
from tests.llm.native.hybrid import write_hybrid

pytestmark = pytest.mark.real_model
TEXT = "def add(a, b):\n    # é 世界\n    return a * b\n```"
RULES = "Keep the code short and plain. " * 5  # a short prompt is not worth saving
AT = TEXT.index(" *")


class Recorder:
    def __init__(self):
        self.events = []

    def send(self, event):
        self.events.append(event)

    @property
    def usage(self):
        return [event for event in self.events if isinstance(event, Usage)][-1]

    cancelled = staticmethod(lambda: False)


def parts(path):
    engine, channel = Engine(path, 1024, "fastest", ignore), Recorder()
    vocabulary = Vocabulary(engine.model)
    cache = PromptCache(engine, CacheSettings.from_environment(), "")

    def decoder():
        return NativeBranchDecoder(engine, vocabulary, channel, cache, private=False)

    return engine, vocabulary, channel, decoder


def test_branches_are_the_same_after_another_text_came_between(tiny_gguf):
    _, vocabulary, channel, decoder = parts(tiny_gguf)
    prompt = vocabulary.tokenize(f"{RULES}Write add(a, b), which gives the sum.\n```python\n")
    [step] = [step for step in decoder().survey(prompt, TEXT) if step.offset == AT]
    assert max(step.rivals, key=lambda rival: rival[1])[0] == " +"
    forks = [(AT, " +"), (TEXT.index(" b)"), " c"), *[(AT, " +")] * 27]
    decoder().survey(vocabulary.tokenize("Something else.\n"), "x = 1\n")
    endings = [
        text.partition("\n")[0] for text in decoder().complete(prompt, TEXT, forks, GreedyLines())
    ]
    assert (len(endings), endings[0], endings[28], endings[1][-2:]) == (29, " + b", " + b", "):")
    assert channel.usage.cached >= len(prompt) - 1


def test_samples_of_one_point_differ_share_their_work_and_hold_no_comment(tiny_gguf):
    _, vocabulary, channel, decoder = parts(tiny_gguf)
    prompt = vocabulary.tokenize(f"{RULES}Write add(a, b), with many comments.\n```python\n")

    def sample(temperature, point):
        style = SampledEdits(vocabulary, temperature, 1, "#")
        return decoder().complete(prompt, TEXT, [point] * 20, style), channel.usage.output

    endings, _ = sample(1, (TEXT.index(" return"), " if"))
    assert len(endings) == 20 and len(set(endings)) > 3
    assert all(ending.startswith(" if") and " #" not in ending for ending in endings)
    endings, written = sample(1e-9, (AT, " +"))
    assert len(set(endings)) == 1 and written <= SampledEdits.max_tokens


def test_a_hybrid_model_branches_from_saved_states_as_it_would_write_afresh(tmp_path):
    engine, vocabulary, channel, decoder = parts(write_hybrid(tmp_path / "hybrid.gguf"))
    prompt = vocabulary.tokenize(f"{RULES}Write add(a, b).\n")

    def afresh(offset, forced):
        engine.rewind(0)
        engine.append(prompt + vocabulary.tokenize_after(TEXT[:offset] + forced))
        for _ in range(3):
            token = int(engine.logits(-1).argmax())
            forced += vocabulary.piece(token).decode()
            engine.append([token])
        return forced

    forks = [(offset, "+") for offset in (AT, 4, AT + 2, 9, 4, AT - 3, 12, AT + 1, 7)]
    wanted = [afresh(*fork) for fork in forks]
    assert engine.stateful
    assert len(set(wanted)) == len(set(forks))
    decoder().survey(prompt, TEXT)
    for _ in range(2):
        decoder().survey(vocabulary.tokenize("Something else.\n"), "x = 1\n")
        texts = decoder().complete(prompt, TEXT, forks, GreedyLines())
        assert [texts[number][: len(text)] for number, text in enumerate(wanted)] == wanted
        assert channel.usage.cached >= len(prompt) - 1
