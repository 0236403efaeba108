"""Whether a message asks a question, wants a change, or goes on from the last one. Pure."""

import re

_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n|,? (?:and|then) (?=\w)")
_POLITE = r"(?:(?:please|also|now|then|and|just|ok|so|(?:can|could|would|will) you|let'?s),?\s+)*"
_ORDER = re.compile(
    rf"{_POLITE}(add|build|change|convert|correct|create|delete|document|fill|finish|fix|get|handle"
    r"|implement|improve|make|move|refactor|remove|rename|repair|replace|rewrite|simplify|support"
    r"|tidy|update|use|write)\b",
    re.IGNORECASE,
)
_ASKING = re.compile(
    rf"{_POLITE}(explain|describe|summari[sz]e|(tell|show) me|(what|where|why|how|which|who)('s|"
    r"\s+(\w+\s+)?(is|are|was|were|do|does|did|can|would|should|calls|uses|happens)))\b",
    re.IGNORECASE,
)
_GREETING = re.compile(r"(hi|hello|hey|thanks|thank you)\W*", re.IGNORECASE)
_GOES_ON = re.compile(
    r"(also|now|and|then|instead|actually|next|no,|but|same|do the same|what about|why\W*$)\b"
    r"|^\W*(\w+\W+){1,4}(it|that|them|this one)\b|.*\b(too|as well|instead|again)\W*$",
    re.IGNORECASE,
)


def is_question(text: str) -> bool:
    """A message that also gives an order is work."""
    sentences = [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]
    if any(map(_ORDER.match, sentences)):
        return False
    asks = text.rstrip().endswith(("?", "？")) or any(map(_ASKING.match, sentences))
    return asks or bool(_GREETING.fullmatch(text.strip()))


def goes_on(text: str) -> bool:
    return bool(_GOES_ON.match(text.strip()))
