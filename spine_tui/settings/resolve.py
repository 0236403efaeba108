"""Joins the user's config, the project's and the environment into the settings in force."""

import os
import re
from dataclasses import dataclass
from typing import TypeVar, get_args

from spine_tui.events.vocabulary import WorkType
from spine_tui.policy.effects import Posture
from spine_tui.policy.permissions import Rules
from spine_tui.settings.approvals import Approvals, user_folder
from spine_tui.settings.schema import (
    Config,
    LlmEntry,
    Permissions,
    Providers,
    SettingsError,
    TaskType,
    read_config,
)
from spine_tui.workspace.files import fingerprint, read_file
from spine_tui.workspace.project import Project

DEFAULT_BUDGET_SECONDS = 300.0
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_STRICTNESS = (Posture.AUTONOMOUS, Posture.INTERACTIVE, Posture.DRY_RUN, Posture.LOCKED)
T = TypeVar("T")


@dataclass(frozen=True)
class Settings:
    model: LlmEntry | None
    entries: tuple[LlmEntry, ...]
    window: int | None
    check: str | None
    posture: Posture
    work_type: WorkType | None
    budget: float
    sandbox: bool
    rules: Rules
    withheld: tuple[str, ...]  # the project's keys that wait for `spine-tui trust`

    @property
    def key_variables(self) -> frozenset[str]:
        return frozenset(
            name for entry in self.entries for name in _VARIABLE.findall(entry.api_key or "")
        )


def load_settings(project: Project) -> Settings:
    user = read_config(user_folder() / "config.yaml")
    local, withheld = read_config(project.config_path), ()
    trusted = Approvals(project.root).current().trusted_config
    if trusted is None or trusted != fingerprint(read_file(project.config_path)):
        local, withheld = _without_powers(local, user)
    from_environment = os.environ.get("SPINE_MODEL", "").strip()
    work_type = _work_type_from_environment() or local.work_type or user.work_type
    return Settings(
        model=_first(
            _model(local), _model(user), LlmEntry(model=from_environment) if from_environment else None
        ),
        entries=local.providers.llm + user.providers.llm,
        window=local.window or user.window,
        check=local.check or user.check,
        posture=local.posture or user.posture or Posture.INTERACTIVE,
        work_type=WorkType(work_type) if work_type else None,
        budget=local.budget or user.budget or DEFAULT_BUDGET_SECONDS,
        sandbox=_first(local.sandbox, user.sandbox) is not False,
        rules=Rules(
            allow=user.permissions.allow + local.permissions.allow,
            deny=user.permissions.deny + local.permissions.deny,
        ),
        withheld=withheld,
    )


def expand_variables(text: str | None) -> str | None:
    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise SettingsError(f"The config uses {match[0]}, which is not set. Export it first.")
        return os.environ[match[1]]

    return text and _VARIABLE.sub(value, text)


def _first(*values: T | None) -> T | None:
    return next((value for value in values if value is not None), None)


def _model(config: Config) -> LlmEntry | None:
    if config.model:
        return LlmEntry(model=config.model)
    return next((entry for entry in config.providers.llm if entry.enabled), None)


def _work_type_from_environment() -> str:
    name = os.environ.get("SPINE_WORK_TYPE", "").strip().lower()
    if name and name not in get_args(TaskType):
        raise SettingsError(f"SPINE_WORK_TYPE is {name!r}; use {', '.join(get_args(TaskType))}.")
    return name


def _without_powers(local: Config, user: Config) -> tuple[Config, tuple[str, ...]]:
    """Drop whatever could run a command, reach a host or ask the user less often."""

    def leaves_machine(spec: str) -> bool:
        return ":" in spec and not spec.lower().startswith("ollama:")

    harmless: dict[str, object] = {}
    if local.check:
        harmless["check"] = None
    if local.model and leaves_machine(local.model):
        harmless["model"] = None
    if any(e.base_url or e.api_key or leaves_machine(e.model) for e in local.providers.llm):
        harmless["providers"] = Providers()
    if local.permissions.allow:
        harmless["permissions"] = Permissions(deny=local.permissions.deny)
    if local.sandbox is False:
        harmless["sandbox"] = None
    if local.work_type and "reviewed" not in local.work_type:
        harmless["work_type"] = None
    own_posture = user.posture or Posture.INTERACTIVE
    if local.posture and _STRICTNESS.index(local.posture) < _STRICTNESS.index(own_posture):
        harmless["posture"] = None
    return local.model_copy(update=harmless), tuple(harmless)
