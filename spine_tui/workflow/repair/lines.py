"""Positions in the text of a function, and how suspect its lines are. Pure."""

import re
from collections.abc import Iterable, Iterator, Mapping

NOT_RUN = 0.1  # the weight of a line that no failing test runs
STRING = re.compile(r"""(["'])((?:\\.|(?!\1).)*)\1""")  # its quote, and its text


def first_letter(text: str, offset: int) -> int:
    return len(text) - len(text[offset:].lstrip())


def line_around(text: str, offset: int) -> tuple[int, int]:
    end = text.find("\n", offset)
    return text.rfind("\n", 0, offset) + 1, len(text) if end < 0 else end


def begins_a_line(text: str, offset: int) -> bool:
    at = first_letter(text, offset)
    return not text[line_around(text, at)[0] : at].strip()


def line_weights(
    numbered: Iterable[tuple[int, str]], suspicion: Mapping[int, float]
) -> Iterator[float]:
    last = 1.0
    for number, line in numbered:
        own = suspicion.get(number, NOT_RUN) if suspicion else 1.0
        # A line that no test ran may be where one that ran should have gone on.
        yield max(own, last / 2)
        last = own if line.strip() else last
