"""All that differs between a small model and a capable one, and telling which a model is."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from spine_tui.llm.models.catalog import entry_named_in
from spine_tui.llm.provider import Provider


@dataclass(frozen=True)
class Profile:
    plans: bool  # it writes the specification and plan of large work, and may stray from a plan
    leads_with_tools: bool  # rather than getting one short job at a time from code
    with_logits: tuple[str, ...]  # the order of the rewriting strategies, in-process
    reply_tokens: int  # in the tool loop
    thinking_tokens: int
    reading_rounds: int  # of a loop that only reads
    rounds: int
    rounds_without_edit: int
    result_characters: int  # at most, of one tool result; the window may allow fewer
    for_a_report: tuple[str, ...] = ()  # in place of `with_logits`, where the user describes a bug
    with_odds: tuple[str, ...] = ("direct patch", "token search", "resampling", "deep search")
    with_text_only: tuple[str, ...] = ("direct patch", "resampling", "token search")
    # Of the time that is left when each begins.
    search_share: float = 0.7
    deep_search_share: float = 0.8
    diagnosis_share: float = 0.5


PROFILES = {
    "small": Profile(
        plans=False,
        leads_with_tools=False,
        # A batch of branches costs about as much as one rewrite, and gives smaller patches.
        with_logits=("token search", "short patch", "deep search", "resampling"),
        # A bug that got as far as a report is seldom one wrong token.
        for_a_report=(
            *("quick search", "moves", "conditions", "edit sampling"),
            *("conditions", "short patch", "more edits", "conditions"),
            *("deep search", "resampling"),
        ),
        reply_tokens=512,
        thinking_tokens=0,
        reading_rounds=5,
        rounds=25,
        rounds_without_edit=10,
        result_characters=4000,
    ),
    "capable": Profile(
        plans=True,
        leads_with_tools=True,
        with_logits=("direct patch", "token search", "resampling", "deep search"),
        reply_tokens=8000,
        thinking_tokens=2000,
        reading_rounds=12,
        rounds=100,
        rounds_without_edit=30,
        result_characters=60_000,
    ),
}
# What its first tool loop showed. A provider lasts as long as its session.
_uses_tools: WeakKeyDictionary[Provider, bool] = WeakKeyDictionary()


def profile_of(provider: Provider) -> Profile:
    """Size says little, so a model outside the catalog is capable until it shows otherwise."""
    if entry := entry_named_in(provider.name):
        return PROFILES[entry.profile]
    abilities = provider.abilities
    # In-process we read the template, and one with no place for tools was not trained on them.
    able = _uses_tools.get(provider, True) and (abilities.native_tools or not abilities.logits)
    return PROFILES["capable" if able else "small"]


def note_tool_use(provider: Provider, *, worked: bool) -> bool:
    """Whether that demoted it."""
    was = profile_of(provider)
    _uses_tools.setdefault(provider, worked)
    return profile_of(provider) is not was
