"""Tells a small model, which gets one tiny job at a time, from one that can plan and use tools."""

from weakref import WeakKeyDictionary

from spine_tui.llm.models.catalog import entry_named_in
from spine_tui.llm.provider import Provider

# What its first tool loop showed. A provider lasts as long as its session.
_uses_tools: WeakKeyDictionary[Provider, bool] = WeakKeyDictionary()


def is_capable(provider: Provider) -> bool:
    """Size says little, so a model outside the catalog is capable until it shows otherwise."""
    if entry := entry_named_in(provider.name):
        return entry.profile == "capable"
    abilities = provider.abilities
    # In-process we read the template, and one with no place for tools was not trained on them.
    return _uses_tools.get(provider, True) and (abilities.native_tools or not abilities.logits)


def note_tool_use(provider: Provider, *, worked: bool) -> bool:
    """Whether that demoted it."""
    was_capable = is_capable(provider)
    _uses_tools.setdefault(provider, worked)
    return was_capable and not is_capable(provider)
