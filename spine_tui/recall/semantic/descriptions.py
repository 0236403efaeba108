"""A chunk as the embedder sees it. Such models know English far better than code."""

import re

from spine_tui.languages.language import is_test_path
from spine_tui.recall.index.chunks import Chunk
from spine_tui.recall.index.terms import words_of

_WORDS = 120
_KEYWORDS = (
    "self cls this def class const let var function func fn return import export none null "
    "true false str int bool any else elif"
)
_SENTENCE = re.compile(r"[^\W\d] [^\W\d_]+ [^\W\d_]+ [^\W\d_]+\b|[\u0e00-\U0003ffff]")
_STATEMENTS = ("if ", "for ", "return ", "elif ", "assert ")


def description_of(chunk: Chunk) -> str:
    """Its name and place, its sentences whole, and each word of its code once."""
    folder_and_file = " ".join(chunk.path.rpartition(".")[0].split("/")[-2:])
    heading = f"{' '.join(words_of(chunk.symbol))} ({' '.join(words_of(folder_and_file))})"
    if chunk.symbol and is_test_path(chunk.path):
        return heading  # a test's name says what it is about, and tests are most of a project
    seen = set(_KEYWORDS.split())
    kept: list[str] = []
    for line in chunk.text.split("\n"):
        words = words_of(line)
        if not _SENTENCE.search(line) or line.lstrip().startswith(_STATEMENTS):
            kept += [word for word in dict.fromkeys(words) if len(word) > 1 and word not in seen]
        else:
            kept += words if line.isascii() else line.split()  # no character pairs for a model
        seen.update(words)
    return f"{heading}: {' '.join(kept[:_WORDS])}"
