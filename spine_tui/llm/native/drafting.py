"""Guesses a reply's next tokens from the text so far: prompt-lookup decoding. Pure.

An edit mostly repeats the code that it was shown, and one pass checks several guesses in less
time than it takes to write them one by one.
"""

from collections.abc import Sequence

import numpy

# Guesses, by the tokens that match. With the token before them, they fill the kernels' rows of 4
# or 16. On a CPU a wrong guess costs half as much as a token, so a long draft needs a long match.
_SHORT_MATCH, _SHORT_DRAFT = 3, 3
_LONG_MATCH, _LONG_DRAFT = 24, 15


def draft(tokens: Sequence[int]) -> list[int]:
    """What followed the last time that the text ended most as it does now."""
    text = numpy.asarray(tokens)
    ends, matched = numpy.arange(1, len(text)), 0
    while matched < min(_LONG_MATCH, len(text)):
        longer = ends[(ends > matched) & (text[ends - matched - 1] == text[-matched - 1])]
        if not len(longer):
            break
        ends, matched = longer, matched + 1
    if matched < _SHORT_MATCH:
        return []
    return [
        *tokens[ends[-1] : ends[-1] + (_LONG_DRAFT if matched == _LONG_MATCH else _SHORT_DRAFT)]
    ]
