import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spine_tui.policy import (
    Effect,
    ManifestError,
    PolicyError,
    Posture,
    PostureError,
    decide,
    load_manifest,
    most_restrictive,
    transition,
)
from spine_tui.policy.canonical import canonical_json
from spine_tui.policy.manifest import CLAUDE_CODE_MANIFEST, agent_manifest, parse_manifest
from spine_tui.policy.receipt import replay

seeded = settings(derandomize=True, deadline=None, max_examples=60)
PRECEDENCE = ["destructive", "spawn", "execute", "network", "write", "read"]
effect_lists = st.lists(st.sampled_from(Effect), min_size=1)
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


def one_tool(**fields):
    return json.dumps({"tools": {"t": {"name": "t", "effects": ["read"], **fields}}})


def test_spine_lites_test_vector(manifest_path):
    receipt = decide(
        load_manifest(manifest_path), "wipe_cache", {"dir": "build"}, Posture.INTERACTIVE
    )
    assert receipt.hash == "2c412b8d82069d80543955dd8640f4c3b93147e2d379cc77636f62f7471756ab"
    assert len(receipt.to_dict()) == 8


@pytest.mark.parametrize(
    ("tool", "expected"),
    [
        ("peek", "allow allow allow allow"),
        ("run_tests", "deny allow deny deny"),
        ("wipe_cache", "escalate deny deny deny"),
        ("careful_peek", "escalate deny allow allow"),
        ("nuke", "allow allow deny deny"),
    ],
)
def test_dispositions_in_each_posture(manifest_path, tool, expected):
    manifest = load_manifest(manifest_path)
    assert [decide(manifest, tool, {}, p).disposition for p in Posture] == expected.split()


def test_lookup_is_exact(manifest_path):
    with pytest.raises(ManifestError, match="not declared"):
        decide(load_manifest(manifest_path), "Peek", {})


@pytest.mark.parametrize("current", Posture)
@pytest.mark.parametrize("target", Posture)
def test_transitions(current, target):
    if current in ("interactive", target) or target in ("interactive", "locked"):
        assert transition(current, target) is target
    else:
        with pytest.raises(PostureError):
            transition(current, target)


@seeded
@given(effect_lists, effect_lists)
def test_precedence(left, right):
    assert most_restrictive(left) == min(left, key=PRECEDENCE.index)
    assert most_restrictive(left + right) == most_restrictive(
        [most_restrictive(right), most_restrictive(left)]
    )


def test_no_effects_is_an_error():
    with pytest.raises(PolicyError):
        most_restrictive([])


def reversed_keys(value):
    if isinstance(value, dict):
        return {key: reversed_keys(value[key]) for key in reversed(value)}
    return [reversed_keys(item) for item in value] if isinstance(value, list) else value


@seeded
@given(st.dictionaries(st.text(), json_values, max_size=4), st.sampled_from(Posture))
def test_hash_depends_on_content_alone(arguments, posture):
    def receipt(given_arguments):
        return decide(agent_manifest(), "edit_file", given_arguments, posture)

    assert receipt(arguments).hash == receipt(reversed_keys(arguments)).hash
    assert receipt(arguments).hash != receipt({"wrapped": arguments}).hash
    stored = json.loads(receipt(arguments).canonical())
    assert stored["arguments"] == arguments
    assert replay(agent_manifest(), stored) == []


def test_canonical_form():
    assert (
        canonical_json({"b": [{"z": 1, "a": "é世"}], "a": None})
        == '{"a":null,"b":[{"a":"é世","z":1}]}'
    )
    assert json.loads(canonical_json("\udce9").encode()) == "\udce9"
    with pytest.raises(PolicyError):
        canonical_json(float("nan"))


def test_a_receipt_does_not_follow_later_changes_to_its_arguments():
    arguments = {"paths": ["a"]}
    receipt = decide(agent_manifest(), "read_file", arguments)
    arguments["paths"].append("b")
    assert receipt.arguments == {"paths": ["a"]}


def test_replay_names_what_changed():
    stored = decide(parse_manifest(one_tool()), "t", {}).to_dict()
    assert replay(parse_manifest(one_tool(require_confirmation=True)), stored) == [
        'disposition: was "allow", now "escalate"',
        "require_confirmation: was false, now true",
    ]
    assert "not declared" in replay(parse_manifest("{}"), stored)[0]
    assert "lacks" in replay(parse_manifest("{}"), {"tool": 3})[0]


def test_definitions_are_normalised():
    text = one_tool(
        name=" t ",
        effects=["read", "spawn", "read"],
        description=" d ",
        permitted_postures=["locked", "interactive", "locked"],
        metadata={"k": [1]},
    )
    assert parse_manifest(text).tools["t"] == (
        "t",
        ("spawn", "read"),
        "d",
        ("interactive", "locked"),
        False,
        {"k": [1]},
    )


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        b"\xe9",
        '{"version": 1}',
        '{"tools": null}',
        '{"tools": {"t": 1}}',
        '{"tools": {"": {"name": "", "effects": ["read"]}}}',
        '{"tools": {"t": {"name": "t"}}}',
        pytest.param("[" * 100_000, id="deep"),
        one_tool(name="u"),
        one_tool(effects=[]),
        one_tool(effects=["READ"]),
        one_tool(effects="read"),
        one_tool(effects=[{}]),
        one_tool(permitted_postures=[]),
        one_tool(permitted_postures=["x"]),
        one_tool(require_confirmation="maybe"),
        one_tool(description=1),
        one_tool(metadata=[]),
        one_tool(extra=1),
    ],
)
def test_invalid_manifests(text):
    with pytest.raises(ManifestError):
        parse_manifest(text)


def test_bom_and_crlf_load(manifest_path):
    clean = load_manifest(manifest_path)
    text = "\ufeff" + manifest_path.read_text().replace("\n", "\r\n")
    manifest_path.write_bytes(text.encode())
    assert load_manifest(manifest_path) == parse_manifest(text) == clean


def test_bundled_manifests_confirm_everything_destructive():
    for manifest in (agent_manifest(), load_manifest(CLAUDE_CODE_MANIFEST)):
        for tool in manifest.tools.values():
            assert tool.require_confirmation == (Effect.DESTRUCTIVE in tool.effects)
    assert all(agent_manifest().tools[f"bash:{e}"].effects == (e,) for e in Effect)
