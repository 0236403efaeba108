"""Text to index terms: identifiers split, words stemmed, unspaced scripts cut into pairs."""

import re
import string
import unicodedata
from collections.abc import Callable

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

_LONGEST_WORD = 100
_MOST_QUERY_TERMS = 64
_MOST_REMEMBERED = 2**18
_PUNCTUATION = string.punctuation.replace("_", "").encode()
_TO_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
# Thai, kana, Han and Hangul: a word has no spaces around it, or takes its particles with it.
_UNSPACED = re.compile(r"([\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+)")
_WORD = re.compile(r"[\w\u0900-\u0dff]+")  # \w leaves out the vowel signs of Indic scripts
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![^\dA-Z_])|[A-Z]?[^\dA-Z_]+|\d+")
_FILLER_WORDS = (
    "a about an and any are as at be been being but by can could did do does doing for from had "
    "has have how i if in into is it its me my of on or our should so than that the their them "
    "then there these they this those to was we were what when where whether which while who "
    "why will with would you your"
)
_STEMMER = (
    TextAnalyzerBuilder(Tokenizer.raw())
    .filter(Filter.ascii_fold())
    .filter(Filter.stemmer("english"))
    .build()
)
_FILLER = frozenset(_STEMMER.analyze(word)[0] for word in _FILLER_WORDS.split())


class _Remembered(dict[str, str]):
    """Asked millions of times for a large project, and twice as fast as `lru_cache`."""

    def __init__(self, work: Callable[[str], str]) -> None:
        self._work = work

    def __missing__(self, key: str) -> str:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        value = self[key] = self._work(key)
        return value


def terms_of(text: str) -> str:
    """Separated by spaces, as the index takes them."""
    return " ".join(map(_TERMS.__getitem__, _runs(text)))


def words_of(text: str) -> list[str]:
    """Lower-case and unstemmed, with identifiers split."""
    return [part for run in _runs(text) for parts in _identifiers(run) for part in parts]


def query_terms(query: str) -> list[str]:
    """Without filler words and single letters, unless the query has nothing else."""
    terms = list(dict.fromkeys(terms_of(query).split()))
    telling = [t for t in terms if t not in _FILLER and (len(t) > 1 or not t.isascii())]
    return (telling or terms)[:_MOST_QUERY_TERMS]


def _runs(text: str) -> list[str]:
    return text.encode().translate(_TO_SPACES).decode().split()  # str.translate is far slower


def _terms_of_run(run: str) -> str:
    terms = []
    for parts in _identifiers(run):
        terms += parts if len(parts) == 1 else [*parts, "".join(parts)]
    return " ".join(map(_STEMS.__getitem__, terms))


_STEMS = _Remembered(lambda word: "".join(_STEMMER.analyze(word)))
_TERMS = _Remembered(_terms_of_run)


def _identifiers(run: str) -> list[list[str]]:
    if run.isascii() and run.isprintable():
        return [_parts(run)] if run.strip("_") else []
    found = []
    for number, piece in enumerate(_UNSPACED.split(unicodedata.normalize("NFKC", run))):
        if number % 2:
            found += [[piece[at : at + 2]] for at in range(max(1, len(piece) - 1))]
        else:
            found += filter(None, map(_parts, _WORD.findall(piece)))
    return found


def _parts(identifier: str) -> list[str]:
    identifier = identifier[:_LONGEST_WORD]
    if identifier.isascii():
        return list(map(str.lower, _PART.findall(identifier)))
    shape = "".join("A" if letter.isupper() else letter for letter in identifier)
    return [identifier[slice(*part.span())].casefold() for part in _PART.finditer(shape)]
