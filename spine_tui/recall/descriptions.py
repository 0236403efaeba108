"""A chunk as the embedder sees it. Such models know English far better than code."""

from spine_tui.recall.chunks import Chunk
from spine_tui.recall.terms import words_of
from spine_tui.workspace.sources import is_test_path

_WORDS = 110
_KEYWORDS = (
    "self cls this def class const let var function func fn return import export none null "
    "true false str int bool any else elif"
)
_NOISE = frozenset(_KEYWORDS.split())


def description_of(chunk: Chunk) -> str:
    place = " ".join(words_of(" ".join(chunk.path.rpartition(".")[0].split("/")[-2:])))
    heading = f"{' '.join(words_of(chunk.symbol))} ({place})"
    if is_test_path(chunk.path) and chunk.symbol:
        return heading  # a test's name says what it is about, and tests are most of a project
    words = dict.fromkeys(w for w in words_of(chunk.text) if len(w) > 1 and w not in _NOISE)
    return f"{heading}: {' '.join(list(words)[:_WORDS])}"
