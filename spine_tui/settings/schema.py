"""The keys of a `config.yaml`. The string below each is its line in `docs/settings.md`."""

import difflib
import json
import operator
import os
import posixpath
import re
from collections.abc import Callable, Collection
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    model_validator,
)

from spine_tui.errors import SpineError
from spine_tui.events.vocabulary import WorkType
from spine_tui.policy.effects import Posture
from spine_tui.policy.errors import ManifestError
from spine_tui.policy.manifest import Manifest, parse_manifest
from spine_tui.policy.rules import RuleError, describe_character, parse_rules
from spine_tui.recall.options import Options
from spine_tui.settings.layers import HARMLESS, KEY_BY_KEY, Harmless, Joined

MAX_CRITIC_RETRIES = 20
_USUAL_WINDOW = 8192
_ROUTED = (
    "specify",
    "plan",
    "critic",
    "critic_specify",
    "critic_plan",
    "implement",
    "verify",
    "ask",
)
# SPINE's phases and helpers, which a block written for it may name. We have no such steps.
_SPINES_PHASES = (
    "exploration",
    "gap_plan",
    "classification",
    "summarization",
    "onboarding",
    "tasks",
)
_SUBAGENTS = ("researcher", "slice_implementer", "slice_verifier")


class SettingsError(SpineError):
    pass


def key_word(text: str) -> str:
    return text.strip().lower().replace("-", "_")


def _word(value: object) -> object:
    return key_word(value) if isinstance(value, str) else value


def _variable_if_named(key: str) -> str:
    """SPINE lets `api_key` be the bare name of a variable."""
    return f"${{{key}}}" if re.fullmatch(r"[A-Z][A-Z0-9_]*", key) and key in os.environ else key


def _unknown(word: str, known: Collection[str], what: str = "key") -> ValueError:
    if odd := next((c for c in word if not (c.isascii() and c.isprintable())), None):
        return ValueError(f"the {what} {word!r} holds {describe_character(odd)}; type it again")
    nearest = difflib.get_close_matches(word, known, 1)
    hint = f"did you mean `{nearest[0]}`?" if nearest else f"the {what}s are {', '.join(known)}"
    return ValueError(f"unknown {what} `{word}`; {hint}")


def _known_phases(routes: dict[str, Any]) -> dict[str, Any]:
    for key in routes:
        phase, *below = key.split("/")
        known = [phase, *(f"{phase}/subagents/{name}" for name in _SUBAGENTS)]
        if phase not in _ROUTED + _SPINES_PHASES:
            raise _unknown(phase, _ROUTED, "phase")
        if below and phase in _ROUTED and key not in known:
            raise _unknown(key, known, "phase")
    return routes


def _without_our_guards(block: Any) -> Any:
    keys = {key_word(str(key)) for key in block} if isinstance(block, dict) else set()
    for key in sorted(keys & {"permissions", "posture", "sandbox", "model", "providers", "check"}):
        raise ValueError(f"`{key}` has no effect in this block; move it to the top level")
    return block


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


def _drops_no_review(user: WorkType | None, project: WorkType) -> bool:
    return "reviewed" in project and ("critical" in project or "critical" not in (user or ""))


_WORD = BeforeValidator(_word)
_NO_MORE = Harmless(operator.ge)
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
    unused: ClassVar[tuple[str, ...]] = ()  # SPINE's keys, which mean nothing here
    synonyms: ClassVar[dict[str, str]] = {}

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, section: Any) -> Any:
        if not isinstance(section, dict):
            raise ValueError("expected `key: value` lines")
        typed = {}
        for written, value in section.items():
            if (word := str(written)) != word.strip():  # as when indented with no-break spaces
                raise _unknown(word, cls.model_fields)
            key = cls.synonyms.get(key_word(word), key_word(word))
            if key in typed:
                raise ValueError(f"`{key}` is given twice, the second time as `{word}`")
            if key not in (*cls.model_fields, *cls.unused):
                raise _unknown(key, cls.model_fields)
            typed[key] = value
        return {key: value for key, value in typed.items() if value is not None}


class Permissions(_Section):
    allow: Annotated[_Patterns, _USERS_FIRST] = ()
    """[Rules](policy.md#permission-rules) for what may run unasked."""
    deny: Annotated[_Patterns, _USERS_FIRST, HARMLESS] = ()
    """Rules for what never may, and for files that stay unread or unchanged."""

    @model_validator(mode="after")
    def _can_be_in_force(self) -> "Permissions":
        try:
            parse_rules(self.allow, self.deny)
        except RuleError as error:
            raise ValueError(str(error)) from None
        return self


class _Server(_Section):
    unused = (
        "type",
        "max_tokens",
        "max_completion_tokens",
        "request_timeout",
        "stream_usage",
        "reasoning",
    )

    base_url: str | None = None
    """The server's address."""
    api_key: _Key | None = None
    """Its key, best given as `${VARIABLE}`."""


class _Entry(_Server):
    name: _Text = ""
    """What other settings call it."""
    model: str
    """Its model."""
    enabled: bool = True
    """`false` sets it aside."""


class _Tuned(_Server):
    synonyms: ClassVar = {"window": "context_window", "max_concurrent_calls": "concurrency"}

    temperature: float | None = Field(default=None, ge=0, le=2)
    """From 0 to 2."""
    context_window: Annotated[_Window | None, _ZERO_IS_UNSET] = None
    """Tokens of prompt and reply together."""
    concurrency: Annotated[_Slots | None, _ZERO_IS_UNSET] = None
    """How many requests the server may get at once."""
    guided_decoding: bool | None = None
    """Whether the server can hold a reply to a JSON schema."""
    native_tools: bool | None = None
    """Whether the server takes tool definitions."""
    profile: _Profile = None
    """`small` or `capable`."""
    max_retries: int | None = Field(default=None, ge=0, le=100)
    """How often a failed request is sent again."""
    input_price: _Price | None = None
    """Dollars for a million tokens read."""
    cached_price: _Price | None = None
    """Dollars for a million tokens read from the cache."""
    output_price: _Price | None = None
    """Dollars for a million tokens written."""


class LlmEntry(_Entry, _Tuned):
    pass


def _entry_if_named(model: str) -> LlmEntry | None:
    return LlmEntry(model=model) if model else None


class Route(_Tuned):
    """A provider by name, a model, or neither; its other keys override that entry's."""

    provider: _Text | None = None
    """The name of an entry of `providers.llm`."""
    model: str | None = None
    """A model, in place of that entry's."""


class EscalationRoute(Route):
    token_cap: int = Field(default=100_000, ge=1)
    """The most tokens that it may use."""

    @model_validator(mode="after")
    def _names_a_model(self) -> "EscalationRoute":
        if not (self.provider or self.model):
            raise ValueError("name a `provider` or a `model`")
        return self


class RecallEntry(_Entry):
    """An embedder or a reranker."""

    model_config = ConfigDict(str_strip_whitespace=False)  # a prefix ends with its space

    query_prefix: str = ""
    """Put before each query."""
    document_prefix: str = ""
    """Put before each piece of code."""
    rerank_path: str | None = None
    """A reranking server's route, if not `rerank`."""


class Providers(_Section):
    llm: Annotated[tuple[LlmEntry, ...], _PROJECTS_FIRST] = ()
    """[Models and their servers](models.md#routing)."""
    embedding: Annotated[tuple[RecallEntry, ...], _PROJECTS_FIRST] = ()
    """[Embedders](recall.md) for search; the first that is enabled is used."""
    reranker: Annotated[tuple[RecallEntry, ...], _PROJECTS_FIRST] = ()
    """Rerankers for search."""
    phases: Annotated[
        dict[str, Annotated[Route, BeforeValidator(_provider_if_bare)]],
        BeforeValidator(_named),
        AfterValidator(_known_phases),
        _BY_NAME,
    ] = {}
    """A [model for each phase](models.md#routing), by the phase's name."""
    escalation: Annotated[EscalationRoute | None, BeforeValidator(_provider_if_bare)] = None
    """A stronger model, for when the usual one fails."""


class McpServer(_Section):
    transport: Annotated[Literal["stdio", "http", "streamable_http"] | None, _WORD] = None
    """`stdio` or `http`. It follows from `command` or `url`."""
    command: str | None = None
    """The program that serves on stdio."""
    args: Annotated[tuple[_Text, ...], BeforeValidator(_one_or_many)] = ()
    """Its arguments."""
    env: dict[str, _Text] = {}
    """Its variables."""
    url: str | None = None
    """The address of one that serves HTTP."""
    headers: dict[str, _Text] = {}
    """Sent with each request to it."""
    timeout: float = Field(default=60, gt=0, le=3600)
    """Seconds to wait for it."""
    enabled: bool = True
    """`false` sets it aside."""
    tools: dict[str, dict[str, Any]] = {}  # a spine-lite manifest's; `name` may be left out
    """Each tool's effects, as in a [manifest](policy.md#manifests)."""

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


def _inside_the_project(folder: str) -> str:
    path = posixpath.normpath(folder.strip().replace("\\", "/"))
    if path.startswith(("/", "~")) or path.partition("/")[0] == "..":
        raise ValueError("name a folder inside the project, by its path from the top")
    return "" if path == "." else path


class GitHub(_Section):
    allowed_senders: _Patterns = ()
    """The logins whose comments start work."""
    allowed_associations: _Patterns = ()
    """Or their roles, such as `MEMBER`."""
    own_login: str = ""
    """The bot's login, whose comments are ignored."""
    prefix: str = Field(default="/spine", min_length=1)
    """What a comment must begin with."""
    open_pull_requests: bool = False
    """Whether finished work becomes a pull request."""
    base_branch: str | None = None
    """The branch that those go into."""


class CheckEntry(_Section):
    command: str = Field(pattern=r"\S")
    """What to run."""
    folder: Annotated[str, AfterValidator(_inside_the_project)] = ""
    """Where, from the project's top."""
    junit: str = ""
    """The JUnit XML that it writes."""


class Config(_Section):
    """Every setting.

    A harmless one cannot run a command, pick a model or a host, or ask less, check less, send more
    or spend more than the user's own settings would.
    """

    model: Annotated[LlmEntry | None, _typed_as(str, _entry_if_named)] = None
    """A [model](models.md). Without it: `SPINE_MODEL`, your last choice, or the best installed."""
    window: Annotated[_Window | None, Harmless(lambda own, its: its <= (own or _USUAL_WINDOW))] = (
        None
    )
    """Tokens of prompt and reply together; 8,192 for a model that runs in-process."""
    profile: Annotated[_Profile, HARMLESS] = None
    """`small` or `capable`. Without it, [it follows from the model](models.md#profiles)."""
    check: str | None = None
    """The command that decides success. Without it, one is [found](checks.md)."""
    junit: str = ""
    """The JUnit XML that `check` writes, so that it is read test by test."""
    checks: tuple[CheckEntry, ...] = ()
    """Several [checks](checks.md), each for a folder."""
    test_timeout: Annotated[float, Field(gt=0, le=86_400), _NO_MORE] = 30.0
    """Seconds for one busy test. One that only waits gets 12 times that."""
    lint: Annotated[_Patterns | None, Harmless(lambda own, commands: not (own or commands))] = None
    """Lint and type-check commands. Without it, those that the project is set up for."""
    test_first: Annotated[bool, Harmless(operator.le)] = True
    """Whether the model writes a failing test where there is none."""
    posture: Annotated[Posture, _WORD, Harmless(_is_no_bolder)] = Posture.INTERACTIVE
    """[How much may happen unasked](policy.md#permission-rules)."""
    work_type: Annotated[
        WorkType | None,
        _typed_as(TaskType, WorkType),
        _WORD,
        Harmless(_drops_no_review),
    ] = None
    """Which [approvals and critics](use.md) a task has. `SPINE_WORK_TYPE` overrides it."""
    budget: Annotated[float, Field(gt=0, allow_inf_nan=False), _NO_MORE] = 300.0
    """Seconds for one run, not counting waits for tests. The app has no limit unless it is set."""
    sandbox: Annotated[bool, Harmless(lambda _, on: on)] = True
    """`false` suits tests that need a local database."""
    language_servers: Annotated[bool, _NO_MORE] = True
    """Whether an installed language server may tell the model of its errors."""
    permissions: Annotated[Permissions, KEY_BY_KEY] = Permissions()
    providers: Annotated[Providers, KEY_BY_KEY] = Providers()
    index_tests: Annotated[bool, _NO_MORE] = Options.index_tests
    """Whether [search](recall.md) covers tests."""
    vectors: Annotated[bool, Harmless(lambda _, on: not on)] = True
    """Whether search goes by meaning as well as by words."""
    recall_k: Annotated[int, Field(ge=1, le=1000), HARMLESS] = Options.k
    """How many hits a search gives."""
    rrf_vector_weight: Annotated[float, Field(ge=0, le=100), HARMLESS] = Options.vector_weight
    """The weight of meaning against words."""
    reranker_provider: str | None = None
    """The name of an entry of `providers.reranker`."""
    rerank_pool: Annotated[int, Field(ge=1, le=200), _NO_MORE] = Options.rerank_pool
    """How many hits it reorders."""
    max_critic_retries: int = Field(default=3, ge=0, le=MAX_CRITIC_RETRIES)
    """How often a critic may send work back. `SPINE_MAX_CRITIC_RETRIES` overrides it."""
    mcp_servers: Annotated[dict[_ServerName, McpServer], _BY_NAME] = {}
    """[Servers](configuration.md#mcp-servers) whose tools the model may call, by name."""
    keys: Annotated[dict[str, str], BeforeValidator(_named), _USERS_ONLY, HARMLESS] = {}
    """[The app's keys](configuration.md#keys-and-themes). Only your own config sets them."""
    github: GitHub = GitHub()
    """Work from [GitHub comments](unattended.md#github)."""
    trace_endpoint: str | None = Field(default=None, pattern=r"^https?://")
    """Where OpenTelemetry traces are sent."""
    spine: Annotated[Any, AfterValidator(_without_our_guards), HARMLESS] = None
    """SPINE's own block: accepted, not used."""
