"""Joins the user's config, the project's and the environment into the settings in force."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, get_args

from pydantic import InstanceOf, TypeAdapter

from spine_tui.events.vocabulary import WorkType, listed
from spine_tui.llm.registry import key_variables, prefixes, spec_on_backend
from spine_tui.policy.rules import Rules, parse_rules
from spine_tui.recall.options import ModelChoice, Options
from spine_tui.settings.agent_files import AgentFiles, find_agent_files
from spine_tui.settings.approvals import Approvals
from spine_tui.settings.commands import CustomCommand
from spine_tui.settings.config_file import read_config
from spine_tui.settings.layers import overlay
from spine_tui.settings.preferences import Preference, user_folder
from spine_tui.settings.schema import (
    MAX_CRITIC_RETRIES,
    Config,
    EscalationRoute,
    LlmEntry,
    RecallEntry,
    Route,
    SettingsError,
    TaskType,
)
from spine_tui.workspace.project import Project

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_SECRET_NAME = re.compile(r"(?i)(key|token|secret|password|authorization|cookie)$")
_RETRIES = [str(count) for count in range(MAX_CRITIC_RETRIES + 1)]
_OWN_KEYS = ("SPINE_API_KEY", "SPINE_INVOKE_KEY", "SPINE_WEBHOOK_SECRET")
# What people type for a server that wants no key. Masking these would garble ordinary text.
_NO_KEY = {"vllm", "ollama", "lm-studio", "empty", "none", "dummy", "local", "not-needed"}

_ENTRY = TypeAdapter[LlmEntry | None](LlmEntry | None)
LAST_MODEL = Preference[LlmEntry | None](
    lambda: user_folder() / "model.json",
    _ENTRY.validate_json,
    lambda entry: _ENTRY.dump_json(entry, include={"model", "base_url"}, exclude_none=True),
    default=b"null",
)


class Settings(Config, defer_build=True):
    """The config in force, and what follows from it."""

    entries: tuple[LlmEntry, ...]
    phases: Mapping[str, Route]
    escalation: EscalationRoute | None
    rules: Rules
    recall: Options  # its addresses and keys may still hold ${VARIABLES}
    api_keys: tuple[str, ...]  # of every provider and MCP server, as typed
    budget_is_chosen: bool  # by a config, rather than by default
    withheld: tuple[str, ...]  # the project's keys that wait for `spine-tui trust`
    files: InstanceOf[AgentFiles]

    @property
    def commands(self) -> Mapping[str, CustomCommand]:
        return self.files.commands

    @property
    def key_variables(self) -> frozenset[str]:
        named = (name for key in self.api_keys for name, _ in _VARIABLE.findall(key))
        return frozenset([*named, *_OWN_KEYS, *key_variables()])

    @property
    def secrets(self) -> list[str]:
        keys = (*map(os.environ.get, self.key_variables), *self.api_keys)
        return [
            key.strip() for key in keys if key and "${" not in key and key.lower() not in _NO_KEY
        ]


def load_settings(project: Project) -> Settings:
    user, _ = read_config(user_folder() / "config.yaml")
    local, version = read_config(project.config_path)
    approved = Approvals(project.root).current()
    trusted = version is not None and approved.trusted_config == version
    config, withheld = overlay(user, local, trusted=trusted)
    files = find_agent_files(project.root, approved.trusted_files)
    config = config.model_copy(update={"mcp_servers": files.servers | config.mcp_servers})
    rules = parse_rules(config.permissions.allow, config.permissions.deny)
    named = (_model(local) if trusted else None) or _model(user)
    hint = f"a number from 0 to {MAX_CRITIC_RETRIES}"
    retries = _from_environment("SPINE_MAX_CRITIC_RETRIES", _RETRIES, hint)
    work_type = _from_environment("SPINE_WORK_TYPE", get_args(TaskType))
    derived: dict[str, Any] = {
        "max_critic_retries": int(retries or config.max_critic_retries),
        "work_type": WorkType(work_type) if work_type else config.work_type,
        "model": named or _model_from_environment() or LAST_MODEL.read(),
        "entries": config.providers.llm,
        "phases": config.providers.phases,
        "escalation": config.providers.escalation,
        "rules": rules,
        "mcp_servers": {name: each for name, each in config.mcp_servers.items() if each.enabled},
        "recall": _recall(config, rules),
        "api_keys": (*_keys(config), *_keys(user)),  # an overridden key is still a secret
        "budget_is_chosen": "budget" in config.model_fields_set,
        "withheld": withheld,
        "files": files,
    }
    return Settings.model_construct(**vars(config) | derived)


def notices(project: Project, settings: Settings) -> Iterator[str]:
    """Of all that is set up and yet not in force."""
    if keys := ", ".join(settings.withheld):
        path = project.config_path
        yield f"Ignoring {keys} in {path} until you have read it and run `spine-tui trust`."
    if paths := settings.files.untrusted:
        them = "them" if paths[1:] else "it"
        yield f"Ignoring {listed(paths)} until you have read {them} and run `spine-tui trust`."
    yield from settings.files.problems


def expand_variables(text: str | None) -> str | None:
    def value(match: re.Match[str]) -> str:
        if match[2] is not None:
            return os.environ.get(match[1]) or match[2]
        if match[1] not in os.environ:
            raise SettingsError(f"The config uses {match[0]}, which is not set. Export it first.")
        return os.environ[match[1]]

    return text and _VARIABLE.sub(value, text)


def _model(config: Config) -> LlmEntry | None:
    return config.model or next((entry for entry in config.providers.llm if entry.enabled), None)


def _from_environment(name: str, allowed: Collection[str], hint: str = "") -> str:
    text = os.environ.get(name, "").strip().lower()
    if text and text not in allowed:
        raise SettingsError(f"{name} is {text!r}; use {hint or ', '.join(allowed)}.")
    return text


def _model_from_environment() -> LlmEntry | None:
    model = os.environ.get("SPINE_MODEL", "").strip()
    backend = _from_environment("SPINE_BACKEND", prefixes())
    return LlmEntry(model=spec_on_backend(model, backend)) if model or backend else None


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


def _recall(config: Config, rules: Rules) -> Options:
    embedders = (_choice(entry) for entry in config.providers.embedding if entry.enabled)
    return Options(
        embedder=next(embedders, Options.embedder) if config.vectors else None,
        reranker=_reranker(config, config.reranker_provider) if config.reranker_provider else None,
        index_tests=config.index_tests,
        denied=rules.unreadable,
        k=config.recall_k,
        vector_weight=config.rrf_vector_weight,
        rerank_pool=config.rerank_pool,
    )


def _reranker(config: Config, name: str) -> ModelChoice | None:
    for entry in config.providers.reranker:
        if name in (entry.name, entry.model):
            return _choice(entry) if entry.enabled else None
    raise SettingsError(
        f"`reranker_provider` is {name!r}, but `providers.reranker` has no entry of that name. "
        "Add one to the config, or remove the key."
    )


def _choice(entry: RecallEntry) -> ModelChoice:
    return ModelChoice(**entry.model_dump(exclude={"name", "enabled"}))
