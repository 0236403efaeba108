"""Which configured model serves a phase, and what it takes to open it."""

from dataclasses import dataclass, fields

from spine_tui.llm.provider import Provider, Tuning
from spine_tui.llm.registry import open_provider
from spine_tui.settings.resolve import Settings, expand_variables
from spine_tui.settings.schema import LlmEntry, Route, SettingsError, key_word

_ABOUT_THE_SERVER = {"base_url", "api_key", "concurrency", "max_retries", "guided_decoding"}


class Escalation(LlmEntry):
    token_cap: int  # of prompt and output together, for one work item


def route(settings: Settings, phase: str, subagent: str = "") -> LlmEntry | None:
    """None when nothing is configured. A route that names no model adjusts the next match."""
    phases = ["critic", phase] if phase.startswith("critic_") else [phase]
    keys = phases + [f"{name}/subagents/{subagent}" for name in phases if subagent]
    matches = [(key, found) for key in keys if (found := settings.phases.get(key_word(key)))]
    entry = settings.model and entry_for(settings, settings.model)
    for key, found in matches:
        entry = _follow(settings, found, f"providers.phases.{key}", entry) or entry
    return entry


def escalation(settings: Settings) -> Escalation | None:
    """The stronger model, if the user has opted in to one."""
    wanted = settings.escalation
    entry = wanted and _follow(settings, wanted, "providers.escalation", settings.model)
    if wanted is None or entry is None:
        return None
    return Escalation(**entry.model_dump(), token_cap=wanted.token_cap)


def entry_for(settings: Settings, choice: str | LlmEntry) -> LlmEntry:
    """A bare name or model stands for the enabled entry that has it, if there is one."""
    if isinstance(choice, LlmEntry):
        if choice in settings.entries or choice != LlmEntry(model=choice.model):
            return choice
        choice = choice.model
    entries = (e for e in settings.entries if e.enabled and choice in (e.model, e.name))
    return next(entries, LlmEntry(model=choice))


@dataclass(frozen=True)
class Connection:
    """Entries that differ only in name or temperature give equal ones, and share a provider."""

    model: str
    base_url: str | None
    api_key: str | None  # as typed
    window: int | None
    tuning: Tuning

    @classmethod
    def to(cls, entry: LlmEntry, settings: Settings) -> "Connection":
        tuning = Tuning(**{field.name: getattr(entry, field.name) for field in fields(Tuning)})
        window = entry.context_window or settings.window
        return cls(entry.model, entry.base_url, entry.api_key, window, tuning)

    def open(self) -> Provider:
        return open_provider(
            self.model,
            base_url=expand_variables(self.base_url),
            api_key=expand_variables(self.api_key),
            window=self.window,
            tuning=self.tuning,
        )


def _follow(settings: Settings, route: Route, where: str, base: LlmEntry | None) -> LlmEntry | None:
    """None when the route leads to a disabled entry, or to none."""
    if route.provider:
        named = [entry for entry in settings.entries if entry.name == route.provider]
        if not named:
            known = ", ".join(entry.name for entry in settings.entries if entry.name) or "none"
            raise SettingsError(
                f"`{where}` names the provider {route.provider!r}, but `providers.llm` has no "
                f"entry of that name (it has: {known}). Correct the name, or add the entry."
            )
        base = next((entry for entry in named if entry.enabled), None)
        if base is None:
            return None
    kept = base.model_dump(exclude_none=True) if base else {}
    if base and route.model and route.model != base.model:
        # An address and its key never pass to another kind of server, nor prices to another model.
        same_kind = route.model.partition(":")[0] == base.model.partition(":")[0]
        kept = {key: kept[key] for key in _ABOUT_THE_SERVER & kept.keys() if same_kind}
    joined = kept | route.model_dump(exclude_none=True, exclude={"provider", "token_cap"})
    return LlmEntry(**joined) if "model" in joined else None
