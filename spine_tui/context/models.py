"""Which model serves each part of one piece of work."""

from collections.abc import Callable

from spine_tui.context.images import Images
from spine_tui.context.model import Model
from spine_tui.events.log import Journal
from spine_tui.llm.provider import Provider
from spine_tui.settings.resolve import Settings
from spine_tui.settings.routing import entry_for, escalation, route
from spine_tui.settings.schema import LlmEntry
from spine_tui.workspace.snapshots import Snapshots


class Models:
    def __init__(
        self,
        settings: Settings,
        chosen: str | None,  # it overrides every route
        provider: Callable[[LlmEntry | None], Provider],
        journal: Journal,
        saved: Snapshots | None = None,  # where the images that prompts name are
    ) -> None:
        self._images = Images(journal, saved)
        self._settings = settings
        self._chosen = chosen and entry_for(settings, chosen)
        self._provider = provider
        self._journal = journal
        self._made: dict[LlmEntry | None, Model] = {}

    def at(self, phase: str, subagent: str = "") -> Model:
        return self._model(self._chosen or route(self._settings, phase, subagent))

    def stronger(self) -> tuple[Model, int] | None:
        """With its cap on tokens, if the user has opted in."""
        entry = escalation(self._settings)
        return (self._model(entry), entry.token_cap) if entry else None

    @property
    def seconds_fetching(self) -> float:
        return sum(model.seconds_fetching for model in self._made.values())

    def _model(self, entry: LlmEntry | None) -> Model:
        if entry not in self._made:
            self._made[entry] = Model(
                lambda: self._provider(entry),
                self._journal,
                profile=(entry and entry.profile) or self._settings.profile,
                temperature=entry.temperature if entry else None,
                images=self._images,
            )
        return self._made[entry]
