"""Copies of a recurrent state, which cannot be cut back the way that attention's cache can."""

from collections.abc import Iterable

import numpy
from numpy.typing import NDArray

State = NDArray[numpy.uint8]

_MOST_BYTES = 400 * 2**20
_FEWEST = 3
_SPACING = 512
# Another sample goes back one token. Another turn may go back over the reply's header.
_BEFORE_THE_END = (8, 1)


class Checkpoints:
    """Each by the number of tokens that it has seen."""

    def __init__(self) -> None:
        self.states: dict[int, State] = {}

    def wanted(self, start: int, end: int, point: int) -> list[int]:
        """Where to take them while reading. At `point`, the last two prompts parted."""
        regular = range(start - start % _SPACING, end, _SPACING)
        places = {*regular, point, *(end - back for back in _BEFORE_THE_END), end}
        return sorted(place for place in places if start < place <= end)

    def add(self, length: int, state: State) -> None:
        self.states[length] = state
        while len(self.states) > max(_FEWEST, _MOST_BYTES // max(1, state.nbytes)):
            lengths = sorted(self.states)
            # The one that saves the least reading goes, but the newest are the likeliest needed.
            gaps = zip(lengths[:-2], [0, *lengths], strict=False)
            del self.states[min(gaps, key=lambda gap: gap[0] - gap[1])[0]]

    def drop_after(self, length: int) -> None:
        self.states = {at: state for at, state in self.states.items() if at <= length}


def nearest(lengths: Iterable[int], wanted: int) -> int:
    return max((length for length in lengths if length <= wanted), default=0)
