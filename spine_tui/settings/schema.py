"""The keys of a `config.yaml`, and reading one as people type it."""

import difflib
import json
import operator
import os
import re
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    ValidationError,
    model_validator,
)

from spine_tui.errors import SpineError
from spine_tui.events.vocabulary import WorkType
from spine_tui.policy.effects import Posture
from spine_tui.policy.errors import ManifestError
from spine_tui.policy.manifest import Manifest, parse_manifest
from spine_tui.recall.options import Options
from spine_tui.settings.layers import HARMLESS, KEY_BY_KEY, Harmless, Joined
from spine_tui.workspace.files import read_file

MAX_CONFIG_BYTES = 256 * 1024
MAX_CRITIC_RETRIES = 20


class SettingsError(SpineError):
    pass


def key_word(text: str) -> str:
    return text.strip().lower().replace("-", "_")


def _word(value: object) -> object:
    return key_word(value) if isinstance(value, str) else value


def _variable_if_named(key: str) -> str:
    """SPINE lets `api_key` be the bare name of a variable."""
    return f"${{{key}}}" if re.fullmatch(r"[A-Z][A-Z0-9_]*", key) and key in os.environ else key


def _named(entries: object) -> object:
    if not isinstance(entries, dict):
        return entries
    return {_word(key): entry for key, entry in entries.items() if entry is not None}


def _provider_if_bare(route: object) -> object:
    return {"provider": route} if isinstance(route, str) else route


def _as_typed(value: object) -> object:
    """YAML reads `8080` and `true` as other types, where a program wants their text."""
    return json.dumps(value) if isinstance(value, int | float) else value


def _one_or_many(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _typed_as(kind: object, convert: Callable[[Any], object]) -> GetPydanticSchema:
    return GetPydanticSchema(lambda _, schema: schema(Annotated[kind, AfterValidator(convert)]))


def _is_no_bolder(user: Posture, project: Posture) -> bool:
    strictness = (Posture.AUTONOMOUS, Posture.INTERACTIVE, Posture.DRY_RUN, Posture.LOCKED)
    return strictness.index(project) >= strictness.index(user)


_WORD = BeforeValidator(_word)
_USERS_FIRST, _BY_NAME = Joined(operator.add), Joined(operator.or_)
_PROJECTS_FIRST = Joined(lambda user, project: project + user)
_USERS_ONLY = Joined(lambda user, project: user)
TaskType = Literal["task", "critical_task", "reviewed_task", "critical_reviewed_task"]
_Patterns = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]
_Text = Annotated[str, BeforeValidator(_as_typed)]
_Key = Annotated[_Text, AfterValidator(_variable_if_named)]
_ServerName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.-]*$")]
_Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_Window = Annotated[int, Field(ge=512, le=2**21)]
_Slots = Annotated[int, Field(ge=1, le=1024)]
_Profile = Annotated[Literal["small", "capable"] | None, _WORD]
_ZERO_IS_UNSET = BeforeValidator(lambda value: value or None)  # as it is in SPINE


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, section: Any) -> Any:
        if not isinstance(section, dict):
            raise ValueError("expected `key: value` lines")
        typed = {_word(key): value for key, value in section.items() if value is not None}
        if cls.model_config.get("extra") != "ignore":
            for key in typed.keys() - cls.model_fields.keys():
                nearest = difflib.get_close_matches(str(key), cls.model_fields, 1)
                known = ", ".join(cls.model_fields)
                hint = f"did you mean `{nearest[0]}`?" if nearest else f"the keys are {known}"
                raise ValueError(f"unknown key `{key}`; {hint}")
        return typed


class Permissions(_Section):
    allow: Annotated[_Patterns, _USERS_FIRST] = ()
    deny: Annotated[_Patterns, _USERS_FIRST, HARMLESS] = ()


class _Server(_Section):
    model_config = ConfigDict(extra="ignore")  # SPINE's entries carry keys of their own

    base_url: str | None = None
    api_key: _Key | None = None


class _Entry(_Server):
    name: _Text = ""
    model: str
    enabled: bool = True


class _Tuned(_Server):
    temperature: float | None = Field(default=None, ge=0, le=2)
    context_window: Annotated[_Window | None, _ZERO_IS_UNSET] = Field(
        default=None, validation_alias=AliasChoices("context_window", "window")
    )
    concurrency: Annotated[_Slots | None, _ZERO_IS_UNSET] = Field(
        default=None, validation_alias=AliasChoices("concurrency", "max_concurrent_calls")
    )
    guided_decoding: bool | None = None
    native_tools: bool | None = None
    profile: _Profile = None
    max_retries: int | None = Field(default=None, ge=0, le=100)
    input_price: _Price | None = None
    cached_price: _Price | None = None
    output_price: _Price | None = None


class LlmEntry(_Entry, _Tuned):
    pass


def _entry_if_named(model: str) -> LlmEntry | None:
    return LlmEntry(model=model) if model else None


class Route(_Tuned):
    """A provider by name, a model, or neither; its other keys override that entry's."""

    provider: _Text | None = None
    model: str | None = None


class EscalationRoute(Route):
    token_cap: int = Field(default=100_000, ge=1)

    @model_validator(mode="after")
    def _names_a_model(self) -> "EscalationRoute":
        if not (self.provider or self.model):
            raise ValueError("name a `provider` or a `model`")
        return self


class RecallEntry(_Entry):
    """An embedder or a reranker."""

    model_config = ConfigDict(str_strip_whitespace=False)  # a prefix ends with its space

    query_prefix: str = ""
    document_prefix: str = ""
    rerank_path: str | None = None


class Providers(_Section):
    model_config = ConfigDict(extra="ignore")

    llm: Annotated[tuple[LlmEntry, ...], _PROJECTS_FIRST] = ()
    embedding: Annotated[tuple[RecallEntry, ...], _PROJECTS_FIRST] = ()
    reranker: Annotated[tuple[RecallEntry, ...], _PROJECTS_FIRST] = ()
    phases: Annotated[
        dict[str, Annotated[Route, BeforeValidator(_provider_if_bare)]],
        BeforeValidator(_named),
        _BY_NAME,
    ] = {}
    escalation: Annotated[EscalationRoute | None, BeforeValidator(_provider_if_bare)] = None


class McpServer(_Section):
    transport: Annotated[Literal["stdio", "http", "streamable_http"] | None, _WORD] = None
    command: str | None = None
    args: Annotated[tuple[_Text, ...], BeforeValidator(_one_or_many)] = ()
    env: dict[str, _Text] = {}
    url: str | None = None
    headers: dict[str, _Text] = {}
    timeout: float = Field(default=60, gt=0, le=3600)
    enabled: bool = True
    tools: dict[str, dict[str, Any]] = {}  # a spine-lite manifest's; `name` may be left out

    def manifest(self, prefix: str = "") -> Manifest:
        tools = {
            prefix + key: tool | {"name": f"{prefix}{tool.get('name', key)}"}
            for key, tool in self.tools.items()
        }
        return parse_manifest(json.dumps({"tools": tools}, default=str))

    @model_validator(mode="after")
    def _is_complete(self) -> "McpServer":
        if bool(self.command) == bool(self.url):
            raise ValueError("give either `command` (stdio) or `url` (HTTP)")
        if self.transport and (self.transport == "stdio") != bool(self.command):
            raise ValueError("`transport: stdio` goes with `command`, and `http` with `url`")
        try:
            self.manifest()
        except ManifestError as error:
            raise ValueError(str(error)) from None
        return self


class GitHub(_Section):
    allowed_senders: _Patterns = ()
    allowed_associations: _Patterns = ()
    own_login: str = ""
    prefix: str = Field(default="/spine", min_length=1)
    open_pull_requests: bool = False
    base_branch: str | None = None


class Config(_Section):
    """Every setting. A harmless one cannot run a command, pick a model or a host, or ask less."""

    model: Annotated[LlmEntry | None, _typed_as(str, _entry_if_named)] = None
    window: Annotated[_Window | None, HARMLESS] = None
    profile: Annotated[_Profile, HARMLESS] = None
    check: str | None = None
    # None: the linters that the project is set up for.
    lint: Annotated[_Patterns | None, Harmless(lambda _, commands: not commands)] = None
    test_first: Annotated[bool, HARMLESS] = True
    posture: Annotated[Posture, _WORD, Harmless(_is_no_bolder)] = Posture.INTERACTIVE
    work_type: Annotated[
        WorkType | None,
        _typed_as(TaskType, WorkType),
        _WORD,
        Harmless(lambda _, name: "reviewed" in name),
    ] = None
    budget: Annotated[float, Field(gt=0, allow_inf_nan=False), HARMLESS] = 300.0
    sandbox: Annotated[bool, Harmless(lambda _, on: on)] = True
    permissions: Annotated[Permissions, KEY_BY_KEY] = Permissions()
    providers: Annotated[Providers, KEY_BY_KEY] = Providers()
    index_tests: Annotated[bool, HARMLESS] = Options.index_tests
    vectors: Annotated[bool, Harmless(lambda _, on: not on)] = True
    recall_k: Annotated[int, Field(ge=1, le=1000), HARMLESS] = Options.k
    rrf_vector_weight: Annotated[float, Field(ge=0, le=100), HARMLESS] = Options.vector_weight
    reranker_provider: str | None = None
    rerank_pool: Annotated[int, Field(ge=1, le=200), HARMLESS] = Options.rerank_pool
    max_critic_retries: int = Field(default=3, ge=0, le=MAX_CRITIC_RETRIES)
    mcp_servers: Annotated[dict[_ServerName, McpServer], _BY_NAME] = {}
    keys: Annotated[dict[str, str], BeforeValidator(_named), _USERS_ONLY, HARMLESS] = {}
    github: GitHub = GitHub()
    trace_endpoint: str | None = Field(default=None, pattern=r"^https?://")
    spine: Annotated[Any, HARMLESS] = None  # SPINE's own block: accepted, not used


class _NoRepeatedKeys(yaml.SafeLoader):
    """YAML lets the last of two equal keys win, which could silently drop a deny rule."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if _word(key.value) in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"`{key.value}` appears twice", problem_mark=key.start_mark
                    )
                seen.add(_word(key.value))
        return super().construct_mapping(node, deep)


def read_config(path: Path) -> Config:
    content = read_file(path) or b""
    try:
        if len(content) > MAX_CONFIG_BYTES:
            raise ValueError(f"it is over the limit of {MAX_CONFIG_BYTES // 1024} KB")
        return Config.model_validate(yaml.load(content, _NoRepeatedKeys) or {})
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        cause = first["msg"].removeprefix("Value error, ")
        problem = f"`{where}`: {cause}" if where else cause
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        problem = f"{line}{error.problem}"
    except yaml.reader.ReaderError as error:
        problem = f"it is not UTF-8 text ({error.reason})"
    except RecursionError:
        problem = "it is nested too deeply"
    except ValueError as error:
        problem = str(error)
    raise SettingsError(f"Bad config file {path}: {problem}\nCorrect it, or delete the file.")
