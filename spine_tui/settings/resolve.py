"""Joins the user's config, the project's and the environment into the settings in force."""

import os
import re
from dataclasses import dataclass
from typing import TypeVar, get_args

from spine_tui.events.vocabulary import WorkType
from spine_tui.policy.effects import Posture
from spine_tui.policy.permissions import Rules
from spine_tui.recall.options import ModelChoice, Options
from spine_tui.settings.approvals import Approvals, user_folder
from spine_tui.settings.schema import (
    Config,
    LlmEntry,
    Permissions,
    RecallEntry,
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
    recall: Options  # its addresses and keys may still hold ${VARIABLES}
    api_keys: tuple[str, ...]  # of every provider, as typed
    withheld: tuple[str, ...]  # the project's keys that wait for `spine-tui trust`

    @property
    def key_variables(self) -> frozenset[str]:
        return frozenset(name for key in self.api_keys for name in _VARIABLE.findall(key))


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
            _model(local),
            _model(user),
            LlmEntry(model=from_environment) if from_environment else None,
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
        recall=_recall(local, user),
        api_keys=tuple(
            entry.api_key
            for providers in (local.providers, user.providers)
            for entry in (*providers.llm, *providers.embedding, *providers.reranker)
            if entry.api_key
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


def _recall(local: Config, user: Config) -> Options:
    default = Options()
    embedders = [e for e in local.providers.embedding + user.providers.embedding if e.enabled]
    embedder = _choice(embedders[0]) if embedders else default.embedder
    weight = _first(local.rrf_vector_weight, user.rrf_vector_weight)
    return Options(
        embedder=None if _first(local.vectors, user.vectors) is False else embedder,
        reranker=_reranker(local, user),
        index_tests=_first(local.index_tests, user.index_tests) is not False,
        k=local.recall_k or user.recall_k or default.k,
        vector_weight=default.vector_weight if weight is None else weight,
        rerank_pool=local.rerank_pool or user.rerank_pool or default.rerank_pool,
    )


def _reranker(local: Config, user: Config) -> ModelChoice | None:
    name = local.reranker_provider or user.reranker_provider
    if not name:
        return None
    for entry in local.providers.reranker + user.providers.reranker:
        if name in (entry.name, entry.model):
            return _choice(entry) if entry.enabled else None
    raise SettingsError(
        f"`reranker_provider` is {name!r}, but `providers.reranker` has no entry of that name. "
        "Add one to the config, or remove the key."
    )


def _choice(entry: RecallEntry) -> ModelChoice:
    return ModelChoice(**entry.model_dump(exclude={"name", "enabled"}))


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
    # Even a bare name would have us download, or send the project's text, as the project likes.
    dropped: dict[str, tuple[()]] = {"embedding": (), "reranker": ()}
    if any(e.base_url or e.api_key or leaves_machine(e.model) for e in local.providers.llm):
        dropped["llm"] = ()
    if (providers := local.providers.model_copy(update=dropped)) != local.providers:
        harmless["providers"] = providers
    harmless |= {key: None for key in ("reranker_provider", "vectors") if getattr(local, key)}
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
