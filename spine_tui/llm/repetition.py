"""Telling a model that is stuck in a loop from one that writes repetitive code."""

_LONGEST_UNIT = 2000
_PROBE = 400
_REPEATS = 5
_PROSE_RUN = 800
_DATA_RUN = 3000  # tables of zeros and rules of dashes are long, and honest
_SHORTEST_PROSE_UNIT = 16


def is_looping(text: str, prompt: str) -> bool:
    """Whether `text` ends in a long run of one exact unit that is not copied from `prompt`."""
    if len(text) < _PROSE_RUN:
        return False
    probe_at = len(text) - _PROBE
    earlier = text.rfind(text[probe_at:], max(0, probe_at - _LONGEST_UNIT), len(text) - 1)
    if earlier < 0:
        return False
    period = probe_at - earlier
    prose = period >= _SHORTEST_PROSE_UNIT and any(map(str.isalpha, text[-period:]))
    length = max(_REPEATS * period, _PROSE_RUN if prose else _DATA_RUN)
    run = text[-length:]
    return len(run) == length and run[period:] == run[:-period] and run not in prompt
