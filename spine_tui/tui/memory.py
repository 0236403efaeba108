"""Keeps the garbage collector's pauses short, however long the conversation grows."""

import gc

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000
_is_managed = False


def manage() -> None:
    """For a process that is nothing but the app."""
    global _is_managed
    _is_managed = True
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)


def settle(*, collect: bool = True) -> None:
    """What is alive between two jobs will last, so no later collection need look through it."""
    if _is_managed:
        if collect:
            gc.collect()
        gc.freeze()
