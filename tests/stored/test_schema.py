"""The stored types and the agent's tools may grow, but what format 2 had stays as it was."""

import json
import re
from pathlib import Path

import pytest

from spine_tui.events.cases import Opening
from spine_tui.events.recorded import Recorded
from spine_tui.events.steps import Talk
from spine_tui.events.stored import RECORDED
from spine_tui.policy.manifest import agent_manifest

_PROSE = {"title", "description", "examples", "deprecated"}
# `breaks` looks into these. Any other keyword is a type, a limit or a default, and must be equal.
_NESTED = {"properties", "required", "enum", "const", "oneOf", "discriminator", "anyOf", "items"}
_NESTED |= {"additionalProperties", "$defs", "$ref"}


def pinned(name):
    return json.loads(Path(__file__).with_name(f"format-2.{name}.json").read_text())


def breaks(old_schema, new_schema):
    """Follows the data and not the classes' names, which are not stored."""

    def compare(old, new, where):
        old, new = _resolved(old, old_schema), _resolved(new, new_schema)
        for key in sorted((old.keys() | new.keys()) - _NESTED - _PROSE):
            if key == "default" and _still_defaults(old, new):
                continue
            if old.get(key, "none") != new.get(key, "none"):
                yield f"{where}: its {key} changed"
        if _values(new):
            yield from (f"{where}: {v} is gone" for v in sorted(_values(old) - _values(new)))
        if bool(_values(old)) != bool(_values(new)):
            yield f"{where}: its type changed"
        for name in sorted({*new.get("required", ())} - {*old.get("required", ())}):
            yield f"{where}.{name}: it needs a default"
        old_parts, new_parts = _parts(old), _parts(new)
        for step, part in old_parts.items():
            if step in new_parts:
                yield from compare(part, new_parts[step], where + step)
            else:
                yield f"{where}{step}: it is gone"

    return [*compare(old_schema, new_schema, "")]


def _resolved(node, schema):
    return schema["$defs"][node["$ref"].rpartition("/")[2]] | node if "$ref" in node else node


def _still_defaults(old, new):
    """Format 1 lacks some fields, so a default is stored meaning. A field may gain one."""
    return "default" not in old or old["default"] == new.get("default", "none")


def _values(node):
    return {node["const"]} if "const" in node else {*node.get("enum", ())}


def _parts(node):
    parts = {f".{name}": field for name, field in node.get("properties", {}).items()}
    if tagged := node.get("discriminator"):
        parts |= {f"<{tag}>": {"$ref": ref} for tag, ref in tagged["mapping"].items()}
    choices = node.get("anyOf", ())
    parts |= {f"({n} of {len(choices)})": choice for n, choice in enumerate(choices, 1)}
    for key in ("items", "additionalProperties"):
        if isinstance(node.get(key), dict):
            parts["[]"] = node[key]
    return parts


def test_the_stored_types_still_hold_all_that_format_2_could():
    assert breaks(pinned("schema"), RECORDED.json_schema()) == []


def changed(path, value):
    """The pinned schema with one entry set, or removed if the value is None."""
    node = schema = pinned("schema")
    *parents, last = path.split("/")
    for key in parents:
        node = node[key]
    if value is None:
        del node[last]
    else:
        node[last] = value
    return schema


@pytest.mark.parametrize(
    ("path", "value", "complaint"),
    [
        ("discriminator/mapping/note", None, "<note>: it is gone"),
        ("$defs/Failure/properties/detail", None, ".result.failures[].detail: it is gone"),
        ("$defs/Specification/properties/title", None, "<specification>.title: it is gone"),
        ("$defs/Usage/properties/cached/type", "string", ".usage.cached: its type changed"),
        ("$defs/ToolCall/properties/id/maxLength", 9, ".calls[].id: its maxLength changed"),
        ("$defs/Message/properties/role/enum", ["user"], ".messages[].role: tool is gone"),
        ("$defs/Status/enum", ["running"], "<report>.status: stalled is gone"),
        ("$defs/Noted/properties/text/enum", ["a"], "<note>.text: its type changed"),
        ("$defs/Noted/required", ["text", "author"], "<note>.author: it needs a default"),
        ("$defs/WorkStarted/properties/apart/default", True, ".apart: its default changed"),
        ("$defs/CheckResult/properties/exit_code", {"type": "integer"}, "code: its type changed"),
    ],
)
def test_a_breaking_change_is_named(path, value, complaint):
    assert complaint in "\n".join(breaks(pinned("schema"), changed(path, value)))


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("discriminator/mapping/remark", "#/$defs/Noted"),
        ("$defs/Usage/properties/thinking", {"type": "integer", "default": 0}),
        ("$defs/Message/properties/role/enum", ["system", "user", "assistant", "tool", "critic"]),
        ("$defs/Noted/properties/text/default", ""),
    ],
)
def test_an_addition_is_allowed(path, value):
    assert breaks(pinned("schema"), changed(path, value)) == []


def test_the_agents_tools_keep_their_names_and_effects():
    """`policy replay` decides each old receipt again from these."""
    then = {
        name: ({*tool["effects"]}, tool.get("require_confirmation", False))
        for name, tool in pinned("tools").items()
    }
    now = {
        name: ({*tool.effects}, tool.require_confirmation)
        for name, tool in agent_manifest().tools.items()
        if name in then
    }
    assert now == then


def test_every_event_has_a_headline_and_edges_over_its_own_fields():
    kinds = [*Recorded.__subclasses__(), *Talk.__subclasses__(), *Opening.__subclasses__()]
    for kind in (kind for kind in kinds if kind is not Talk):
        template = kind.template if kind.headline is Recorded.headline else ""
        named = {*re.findall(r"\{(\w+)", template), *(field for _, field in kind.edges)}
        assert named <= kind.model_fields.keys(), kind
