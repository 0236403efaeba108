"""Tells a small model, which gets one tiny job at a time, from one that can plan and use tools."""

from weakref import WeakSet

from spine_tui.llm.catalog import entry_named_in
from spine_tui.llm.provider import Provider

_demoted: WeakSet[Provider] = WeakSet()  # a provider lasts as long as its session


def is_capable(provider: Provider) -> bool:
    """Size says little, so a model outside the catalog is capable until it shows otherwise."""
    if entry := entry_named_in(provider.name):
        return entry.profile == "capable"
    abilities = provider.abilities
    # In-process we read the template, and one with no place for tools was not trained on them.
    return provider not in _demoted and (abilities.native_tools or not abilities.logits)


def demote(provider: Provider) -> bool:
    """Whether that changed its profile."""
    was_capable = is_capable(provider)
    _demoted.add(provider)
    return was_capable and not is_capable(provider)
