"""Joins the user's config, the project's and the environment into the settings in force."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar, get_args

from spine_tui.events.vocabulary import WorkType
from spine_tui.llm.registry import key_variables, prefixes, spec_on_backend
from spine_tui.policy.effects import Posture
from spine_tui.policy.permissions import Rules
from spine_tui.recall.options import ModelChoice, Options
from spine_tui.settings.approvals import Approvals, user_folder
from spine_tui.settings.choice import remembered_model
from spine_tui.settings.schema import (
    MAX_CRITIC_RETRIES,
    Config,
    EscalationRoute,
    GitHub,
    LlmEntry,
    McpServer,
    Permissions,
    RecallEntry,
    Route,
    SettingsError,
    TaskType,
    read_config,
)
from spine_tui.workspace.files import fingerprint, read_file
from spine_tui.workspace.project import Project

DEFAULT_BUDGET_SECONDS = 300.0
_DEFAULT_CRITIC_RETRIES = 3
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_NAME = re.compile(r"(?i)(key|token|secret|password|authorization|cookie)$")
_OWN_KEYS = ("SPINE_API_KEY", "SPINE_INVOKE_KEY", "SPINE_WEBHOOK_SECRET")
# What people type for a server that wants no key. Masking these would garble ordinary text.
_NO_KEY = {"vllm", "ollama", "lm-studio", "empty", "none", "dummy", "local", "not-needed"}
_STRICTNESS = (Posture.AUTONOMOUS, Posture.INTERACTIVE, Posture.DRY_RUN, Posture.LOCKED)
T = TypeVar("T")


@dataclass(frozen=True)
class Settings:
    model: LlmEntry | None
    entries: tuple[LlmEntry, ...]
    phases: Mapping[str, Route]
    escalation: EscalationRoute | None
    max_critic_retries: int
    mcp_servers: Mapping[str, McpServer]  # the enabled ones
    window: int | None
    keys: Mapping[str, str]  # only the user's own
    github: GitHub
    trace_endpoint: str | None
    profile: str | None
    check: str | None
    lint: tuple[str, ...] | None  # None: those that the project is set up for
    test_first: bool
    posture: Posture
    work_type: WorkType | None
    budget: float
    sandbox: bool
    rules: Rules
    recall: Options  # its addresses and keys may still hold ${VARIABLES}
    api_keys: tuple[str, ...]  # of every provider and MCP server, as typed
    withheld: tuple[str, ...]  # the project's keys that wait for `spine-tui trust`

    @property
    def key_variables(self) -> frozenset[str]:
        named = (name for key in self.api_keys for name in _VARIABLE.findall(key))
        return frozenset([*named, *_OWN_KEYS, *key_variables()])

    @property
    def secrets(self) -> list[str]:
        keys = (*map(os.environ.get, self.key_variables), *self.api_keys)
        return [
            key.strip() for key in keys if key and "${" not in key and key.lower() not in _NO_KEY
        ]


def load_settings(project: Project) -> Settings:
    user = read_config(user_folder() / "config.yaml")
    local = read_config(project.config_path)
    withheld: tuple[str, ...] = ()
    trusted = Approvals(project.root).current().trusted_config
    if trusted is None or trusted != fingerprint(read_file(project.config_path)):
        local, withheld = _without_powers(local, user)
    retries = _first(_retries_from_environment(), local.max_critic_retries, user.max_critic_retries)
    servers = user.mcp_servers | local.mcp_servers
    work_type = _work_type_from_environment() or local.work_type or user.work_type
    return Settings(
        model=_model(local) or _model(user) or _model_from_environment() or remembered_model(),
        entries=local.providers.llm + user.providers.llm,
        phases=user.providers.phases | local.providers.phases,
        escalation=local.providers.escalation or user.providers.escalation,
        max_critic_retries=_DEFAULT_CRITIC_RETRIES if retries is None else retries,
        mcp_servers={name: server for name, server in servers.items() if server.enabled},
        window=local.window or user.window,
        keys=user.keys,
        github=local.github or user.github or GitHub(),
        trace_endpoint=local.trace_endpoint or user.trace_endpoint,
        profile=local.profile or user.profile,
        check=local.check or user.check,
        lint=_first(local.lint, user.lint),
        test_first=_first(local.test_first, user.test_first) is not False,
        posture=local.posture or user.posture or Posture.INTERACTIVE,
        work_type=WorkType(work_type) if work_type else None,
        budget=local.budget or user.budget or DEFAULT_BUDGET_SECONDS,
        sandbox=_first(local.sandbox, user.sandbox) is not False,
        rules=Rules(
            allow=user.permissions.allow + local.permissions.allow,
            deny=user.permissions.deny + local.permissions.deny,
        ),
        recall=_recall(local, user),
        api_keys=(*_keys(local), *_keys(user)),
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


def _model_from_environment() -> LlmEntry | None:
    model = os.environ.get("SPINE_MODEL", "").strip()
    backend = os.environ.get("SPINE_BACKEND", "").strip().lower()
    if backend and backend not in prefixes():
        raise SettingsError(f"SPINE_BACKEND is {backend!r}; use {', '.join(prefixes())}.")
    return LlmEntry(model=spec_on_backend(model, backend)) if model or backend else None


def _retries_from_environment() -> int | None:
    text = os.environ.get("SPINE_MAX_CRITIC_RETRIES", "").strip()
    if text and not (re.fullmatch(r"\d{1,3}", text) and int(text) <= MAX_CRITIC_RETRIES):
        raise SettingsError(
            f"SPINE_MAX_CRITIC_RETRIES is {text!r}; use a number from 0 to {MAX_CRITIC_RETRIES}."
        )
    return int(text) if text else None


def _keys(config: Config) -> Iterator[str]:
    providers = config.providers
    routes = (*providers.phases.values(), providers.escalation)
    for entry in (*providers.llm, *providers.embedding, *providers.reranker, *routes):
        if entry and entry.api_key:
            yield entry.api_key
    for server in config.mcp_servers.values():
        for name, value in (server.env | server.headers).items():
            if _SECRET_NAME.search(name):
                yield from value.split()[-1:]  # without "Bearer"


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
        if any(spec == entry.name for entry in user.providers.llm):
            return True  # the user's own entry may be a hosted one
        return ":" in spec and not spec.lower().startswith("ollama:")

    def only_names_a_local_model(entry: LlmEntry) -> bool:
        keys = entry.model_dump(exclude_none=True).keys()
        return keys <= {"name", "model", "enabled"} and not leaves_machine(entry.model)

    harmless: dict[str, object] = {}
    harmless |= {
        key: None for key in ("check", "lint", "github", "trace_endpoint") if getattr(local, key)
    }
    if local.model and leaves_machine(local.model):
        harmless["model"] = None
    # Even a bare name would have us download, or send the project's text, as the project likes.
    dropped: dict[str, object] = {"embedding": (), "reranker": (), "phases": {}, "escalation": None}
    if not all(map(only_names_a_local_model, local.providers.llm)):
        dropped["llm"] = ()
    if (providers := local.providers.model_copy(update=dropped)) != local.providers:
        harmless["providers"] = providers
    harmless |= {key: None for key in ("reranker_provider", "vectors") if getattr(local, key)}
    unset: dict[str, object] = {"mcp_servers": {}, "max_critic_retries": None}
    harmless |= {key: value for key, value in unset.items() if getattr(local, key) != value}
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
