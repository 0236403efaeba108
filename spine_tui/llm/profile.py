"""Tells a small model, which gets one tiny job at a time, from one that can plan and use tools."""

import re

_CAPABLE_PARAMETERS = 3e9
_SIZE_IN_NAME = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([bm])(?![a-z\d])", re.IGNORECASE)


def is_capable(name: str, parameters: int | None) -> bool:
    """A model that gives no size, as hosted ones do not, is taken to be large."""
    if parameters:
        return parameters >= _CAPABLE_PARAMETERS
    size = _SIZE_IN_NAME.search(name)
    return not size or float(size[1]) * (1e9 if size[2] in "bB" else 1e6) >= _CAPABLE_PARAMETERS
