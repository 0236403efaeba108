"""Manifests: the declared effects of each tool, in spine-lite's format.

The hook imports this on every tool call, so it does without dataclasses and pathlib,
which together take longer to import than Python takes to start.
"""

import json
import os
from collections.abc import Mapping
from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple, TypeVar

from spine_tui.policy.effects import Effect, Posture
from spine_tui.policy.errors import ManifestError

_MAX_BYTES = 16 * 1024 * 1024
_BUNDLED = os.path.join(os.path.dirname(__file__), "manifests")  # noqa: PTH118, PTH120
CLAUDE_CODE_MANIFEST = f"{_BUNDLED}/claude-code.json"

_Member = TypeVar("_Member", bound=StrEnum)


class ToolDefinition(NamedTuple):
    name: str
    effects: tuple[Effect, ...]  # strongest first
    description: str | None
    permitted_postures: tuple[Posture, ...] | None  # None means any
    require_confirmation: bool
    metadata: Mapping[str, Any]

    @property
    def rationale(self) -> str:
        """Receipts hash this text, so its wording is fixed."""
        return (
            f"tool {self.name!r} declares effects [{', '.join(sorted(self.effects))}]; "
            f"dominant under PRECEDENCE is {self.effects[0].value!r}"
        )


class Manifest(NamedTuple):
    tools: Mapping[str, ToolDefinition]

    def definition(self, tool: str) -> ToolDefinition:
        if tool not in self.tools:
            raise ManifestError(f"tool {tool!r} is not declared in the manifest")
        return self.tools[tool]


def load_manifest(path: str | os.PathLike[str]) -> Manifest:
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise ManifestError(f"cannot read the manifest {path}: {error.strerror}") from error
    if len(data) > _MAX_BYTES:
        raise ManifestError(f"the manifest {path} is larger than {_MAX_BYTES >> 20} MiB")
    return parse_manifest(data)


def parse_manifest(data: bytes | str) -> Manifest:
    try:
        document = json.loads(
            data.removeprefix("\ufeff") if isinstance(data, str) else data,
            object_pairs_hook=_without_repeats,
        )
    except (ValueError, RecursionError) as error:
        raise ManifestError(f"the manifest is not valid UTF-8 JSON: {error}") from error
    fields = _object(document, "the manifest", allowed=("tools",))
    tools = _object(fields.get("tools", {}), "'tools'")
    return Manifest({key: _definition(key, value) for key, value in tools.items()})


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON lets the last of two equal keys win, which could drop a `require_confirmation`."""
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ManifestError(f"the key {key!r} appears twice in the manifest")
        fields[key] = value
    return fields


@cache
def agent_manifest() -> Manifest:
    """The manifest of our own agent's tools."""
    return load_manifest(f"{_BUNDLED}/agent.json")


def _definition(key: str, value: object) -> ToolDefinition:
    where = f"tool {key!r}"
    fields = _object(value, where, allowed=ToolDefinition._fields)
    name = fields.get("name")
    if not isinstance(name, str) or not key or name.strip() != key:
        raise ManifestError(f"{where}: 'name' must be non-empty and equal to its key")
    description = fields.get("description")
    if not isinstance(description, str | None):
        raise ManifestError(f"{where}: 'description' must be a string or null")
    confirm = fields.get("require_confirmation", False)
    if not isinstance(confirm, bool):
        raise ManifestError(f"{where}: 'require_confirmation' must be true or false")
    postures = fields.get("permitted_postures")
    if postures is not None:
        postures = _members(Posture, postures, f"{where}: 'permitted_postures'")
    return ToolDefinition(
        name=key,
        effects=_members(Effect, fields.get("effects"), f"{where}: 'effects'"),
        description=description and description.strip(),
        permitted_postures=postures,
        require_confirmation=confirm,
        metadata=_object(fields.get("metadata", {}), f"{where}: 'metadata'"),
    )


def _object(value: object, where: str, allowed: tuple[str, ...] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ManifestError(f"{where} must be a JSON object")
    for key in value:
        if allowed is not None and key not in allowed:
            raise ManifestError(f"{where} has the unknown key {key!r}; use {', '.join(allowed)}")
    return value


def _members(kind: type[_Member], values: object, where: str) -> tuple[_Member, ...]:
    """The listed members, deduplicated and in the enumeration's own order."""
    known = list(kind)
    if not isinstance(values, list) or not values:
        raise ManifestError(f"{where} must be a non-empty list of {', '.join(known)}")
    for value in values:
        if value not in known:
            raise ManifestError(f"{where} has the unknown value {value!r}; use {', '.join(known)}")
    return tuple(member for member in known if member in values)
