"""Pairs each function that a patch changes with what it was. Pure."""

from collections import defaultdict
from collections.abc import Iterator

from spine_tui.languages.symbols import Symbol, find_symbols
from spine_tui.workflow.judging.split import content_of
from spine_tui.workspace.patch import Change


def rewritten_functions(path: str, change: Change) -> Iterator[tuple[Symbol | None, Symbol]]:
    """As it was, or `None` if it is new, and as it is. If in doubt, each that it may replace."""
    old, new = (_by_name(path, content_of(side)) for side in change)
    for name, namesakes in new.items():
        # With none of its namesakes gone, it may still shadow one.
        replaced = _apart_from(old[name], namesakes) or old[name]
        for now in _apart_from(namesakes, old[name]):
            if not replaced:
                yield None, now
            yield from ((was, now) for was in replaced)


def _by_name(path: str, source: bytes) -> defaultdict[str, list[Symbol]]:
    """Overloads share a name, and so do a getter and its setter."""
    found = defaultdict[str, list[Symbol]](list)
    for symbol in find_symbols(path, source):
        if symbol.kind != "class":
            found[symbol.name].append(symbol)
    return found


def _apart_from(symbols: list[Symbol], others: list[Symbol]) -> list[Symbol]:
    texts = {other.whole.text for other in others}
    return [symbol for symbol in symbols if symbol.whole.text not in texts]
