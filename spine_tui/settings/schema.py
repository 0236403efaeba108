"""The keys of a `config.yaml`, and reading one as people type it."""

import difflib
from collections.abc import Hashable
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from spine_tui.errors import SpineError
from spine_tui.policy.effects import Posture
from spine_tui.workspace.files import read_file

MAX_CONFIG_BYTES = 256 * 1024


class SettingsError(SpineError):
    pass


def _word(value: object) -> object:
    return value.strip().lower().replace("-", "_") if isinstance(value, str) else value


def _one_or_many(value: object) -> object:
    return [value] if isinstance(value, str) else value


TaskType = Literal["task", "critical_task", "reviewed_task", "critical_reviewed_task"]
_Patterns = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]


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
    allow: _Patterns = ()
    deny: _Patterns = ()


class LlmEntry(_Section):
    model_config = ConfigDict(extra="ignore")  # SPINE's entries carry keys of their own

    name: str = ""
    model: str
    base_url: str | None = None
    api_key: str | None = None
    enabled: bool = True


class RecallEntry(LlmEntry):
    """An embedder or a reranker."""

    model_config = ConfigDict(str_strip_whitespace=False)  # a prefix ends with its space

    query_prefix: str = ""
    document_prefix: str = ""
    rerank_path: str | None = None


class Providers(_Section):
    model_config = ConfigDict(extra="ignore")

    llm: tuple[LlmEntry, ...] = ()
    embedding: tuple[RecallEntry, ...] = ()
    reranker: tuple[RecallEntry, ...] = ()


class Config(_Section):
    model: str | None = None
    window: int | None = Field(default=None, ge=512, le=2**21)
    check: str | None = None
    posture: Annotated[Posture | None, BeforeValidator(_word)] = None
    work_type: Annotated[TaskType | None, BeforeValidator(_word)] = None
    budget: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    sandbox: bool | None = None
    permissions: Permissions = Permissions()
    providers: Providers = Providers()
    index_tests: bool | None = None
    vectors: bool | None = None
    recall_k: int | None = Field(default=None, ge=1, le=1000)
    rrf_vector_weight: float | None = Field(default=None, ge=0, le=100)
    reranker_provider: str | None = None
    rerank_pool: int | None = Field(default=None, ge=1, le=200)
    spine: Any = None  # SPINE's own block: accepted, not used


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
