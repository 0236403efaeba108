"""Which strategy wrote the patch, from the events of `spine-tui run --json`."""

from collections.abc import Sequence
from typing import Any

Event = dict[str, Any]


def strategy_of(events: Sequence[Event]) -> str:
    """A patch in doubt is held back, and accepted during a later strategy's turn."""
    first_seen, current, found = dict[str, str](), "", ""
    for event in events:
        if event["event"] == "attempt_started":
            current = event["strategy"]
        elif event["event"] == "candidate_judged":
            origin = first_seen.setdefault(event["diff"], current)
            found = origin if event["verdict"] == "passed" else found
    return found
