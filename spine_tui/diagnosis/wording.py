"""Reading what people and models write: yes and no, failed fixes, and repeats. Pure."""

import re
import unicodedata
from typing import Literal

Polarity = Literal["yes", "no", "unknown", "text"]

# "No, only upstairs" is a no; "No errors show" is a description.
_ALONE = r"\s*($|[.,;:!\n]|[-–—]\s)"
_YES = re.compile(
    r"(y|yes|yeah|yep|yup|ok|okay|sure|true|correct|confirmed|(it'?s |that |it )?fixed( it)?"
    rf"|(it|that) (works|worked|helped)( now)?)( it (is|does|did|was|has))?{_ALONE}"
)
_NO = re.compile(
    r"(n|no|nope|nah|never|false|not (really|at all)|no (change|luck|difference)"
    rf"|(it |that )?(didn'?t|did not) (work|help)|still (broken|fails|failing))"
    rf"( it (isn't|doesn't|didn't))?{_ALONE}"
)
_UNKNOWN = re.compile(
    r"((i'?m |i am |i )?((do not|don'?t) (know|remember)|(can ?not|can'?t) (tell|say|check)"
    r"|not sure|unsure|(have )?no (idea|clue))|idk|dunno|unknown|maybe|skip|pass|n/a|\?+)"
    r"( really| yet| either|,? sorry)?[\s.!]*$"
)
_WORKED = re.compile(
    r"^(yes|yeah|yep|yup)\b|\b(works|worked|working|fixed|fixes|solved|resolved|gone|passes"
    r"|did (it|the trick)|was it|all good)\b"
)
_DID_NOT_WORK = re.compile(
    r"(n'?t|\bnot) (fix|work|help|solve|do it|gone)|\bstill (fail|broken|happen|the same|there)"
    r"|^(no|nope)\b(?! (more|longer|errors?))|\bsame (error|problem)"
)
_DOUBT = re.compile(
    r"n'?t\b|\?|\b(not|never|nothing|but|still|only|except|partly|sometimes|if|until|before|used to"
    r"|again|maybe|will|on it)\b"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_FAILED_FIX = re.compile(
    r"\b(already|tried|(did|does|has)(n'?t| not) help\w*|no (luck|effect|difference|change)"
    r"|to no avail|changed nothing|nothing changed|re(start|boot|install|plac)ed|swapped)\b"
)
_FILLER = frozenset(
    """a an and any are as at be been being by can could did do does due for from has have how i
    if in is issue it its may might my of on or problem properly that the there this to was we
    were what when which with you your""".split()  # noqa: SIM905
)
_STEM_LETTERS = 5
_SAME = 0.75


def polarity(answer: str) -> Polarity:
    text = _plain(answer).strip()
    if _UNKNOWN.match(text):
        return "unknown"
    return "yes" if _YES.match(text) else "no" if _NO.match(text) else "text"


def outcome_of_fix(answer: str) -> Polarity:
    """Of "Did that fix it?", where people answer in a sentence. A hedged one stays text."""
    if (said := polarity(answer)) != "text":
        return said
    text = _plain(answer).strip()
    if _DID_NOT_WORK.search(text):
        return "no"
    return "yes" if _WORKED.search(text) and not _DOUBT.search(text) else "text"


def has_detail(answer: str) -> bool:
    """Whether it tells more than yes, no or "I don't know"."""
    text = _plain(answer).strip()
    opening = _UNKNOWN.match(text) or _YES.match(text) or _NO.match(text)
    return bool(keywords(text[opening.end() if opening else 0 :]))


def failed_fixes(problem: str) -> str:
    """The sentences that tell what was tried."""
    return " ".join(s for s in _SENTENCE_END.split(problem) if _FAILED_FIX.search(_plain(s)))


def keywords(text: str) -> frozenset[str]:
    words = re.findall(r"[^\W_]+", _plain(text))
    return frozenset(w.removesuffix("s")[:_STEM_LETTERS] for w in words if w not in _FILLER) - {""}


def same_meaning(one: str, other: str) -> bool:
    ours, theirs = keywords(one), keywords(other)
    return len(ours & theirs) >= _SAME * len(ours | theirs)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
