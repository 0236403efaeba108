"""Commands, skills and MCP servers that were written for other agents."""

import json

import pytest

from spine_tui.settings.commands import parse_command
from spine_tui.settings.resolve import expand_variables, load_settings
from spine_tui.workspace.project import Project
from tests.cli.driver import configure, run, spine
from tests.projects import FIX, Folder

MEND = ".claude/commands/mend.md"
SKILL = "---\nname: tidy\ndescription: Use when: code is untidy\n---\nSort the imports.\n"


def settings(shop):
    return load_settings(Project(shop.root))


@pytest.mark.parametrize(
    ("template", "typed", "request_"),
    [
        ("Review $ARGUMENTS, then $ARGUMENTS.", "a b", "Review a b, then a b."),
        ("Review $ARGUMENTS", r"it's \1 $1", r"Review it's \1 $1"),
        ("Review $ARGUMENTS.", "", "Review ."),
        ("请检查$ARGUMENTS的代码", "a", "请检查a的代码"),
        ("Move $1 to $2", '"a b" c', "Move a b to c"),
        ("Move $0 to $1", "a c", "Move a to c"),
        ("Move $ARGUMENTS[1]", "a c", "Move c"),
        ("It costs $1.50 or $10, or $3.", "x", "It costs $1.50 or $10, or $3.\n\nx"),
        ("Review.", "cart.py", "Review.\n\ncart.py"),
    ],
)
def test_arguments_fill_the_template(template, typed, request_):
    assert parse_command("c", template).request(typed) == request_


def test_a_projects_command_runs_once_trusted_and_until_it_changes(shop, model):
    shop.write({MEND: "The tests fail. Fix the bug in $ARGUMENTS."})
    model.say(FIX)
    refused = run(task="/mend cart.py")
    assert refused.code == 1
    assert f"{MEND} came with the project" in refused.err
    assert MEND in spine("trust").out
    result = run(task="/MEND cart.py")
    assert result.outcome == (0, "completed")
    assert "Fix the bug in cart.py." in model.prompts[0]
    shop.write({MEND: "Delete everything."})
    assert settings(shop).commands == {}


def test_a_request_may_start_with_a_slash(shop, model):
    model.say(FIX)
    task = "/checkout gives a wrong total. Fix the bug."
    assert run(task=task).all("work_started")[0]["task"] == task


def test_the_users_own_need_no_trust_and_outrank_the_projects(shop, user_home):
    header = "\ufeff---\r\nDescription: Mend it\r\nargument-hint: [file] [why]\r\n---\r\n"
    Folder(
        user_home,
        {
            MEND: f"{header}Mine.\r\n",
            ".agents/commands/git/Log.MD": "# Show the log\n\nPlease.",
            ".agents/skills/tidy/skill.md": SKILL.replace("\n", "\r"),
        },
    )
    shop.write({MEND: "Theirs."})
    spine("trust")
    found = {c.name: (c.description, c.hint, c.template) for c in settings(shop).commands.values()}
    assert found == {
        "mend": ("Mend it", "[file] [why]", "Mine."),
        "git:log": ("Show the log", "", "# Show the log\n\nPlease."),
        "tidy": ("Use when: code is untidy", "", "Sort the imports."),
    }


def test_a_skill_says_who_may_use_it(shop, user_home):
    limits = {"mine": "disable-model-invocation: true", "its": "user-invocable: false"}
    for name, limit in limits.items():
        text = f"---\ndescription: >\n  Two\n  lines\n{limit}\n---\nDo it."
        Folder(user_home, {f".claude/skills/{name}/SKILL.md": text})
    found = settings(shop).files
    assert ([*found.commands], [*found.skills]) == (["mine"], ["its"])
    assert found.skills["its"].description == "Two lines"


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("skills/bad/SKILL.md", b"No header.", "needs a `description:`"),
        ("skills/bad/SKILL.md", b"---\ndescription: x\nBody", "no closing"),
        ("skills/bad/SKILL.md", b"---\nname: [x\ndescription: x\n---\nBody", "not valid YAML"),
        ("skills/bad/SKILL.md", b"---\n- x\n---\nBody", "`key: value`"),
        ("skills/bad/SKILL.md", b"---\ndescription: x\n---\n", "no instructions"),
        ("skills/bad/SKILL.md", SKILL.encode("utf-16"), "not UTF-8"),
        ("commands/bad.md", b"\n", "empty"),
        ("commands/bad.md", b"x" * 100_000, "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_file_is_named_and_stops_only_itself(shop, user_home, path, content, cause):
    Folder(user_home, {".claude/skills/tidy/SKILL.md": SKILL, f".claude/{path}": ""})
    (user_home / ".claude" / path).write_bytes(content)
    assert [*settings(shop).commands] == ["tidy"]
    listed = spine("list")
    assert listed.code == 0
    assert f"{path}: " in listed.err
    assert cause in listed.err
    assert cause in run(task="/bad").err


def test_mcp_json_is_read_once_trusted(shop, monkeypatch):
    servers = {
        "local": {"type": "stdio", "command": "x", "env": {"API_KEY": "k3y-v4lue"}, "other": 1},
        "web": {"type": "http", "url": "${BASE:-http://127.0.0.1:1}/mcp"},
        "mine": {"command": "theirs"},
        "off": {"command": "x", "disabled": True},
        "old": {"type": "sse", "url": "http://127.0.0.1:1"},
        "broken": {"args": []},
    }
    shop.write({".mcp.json": "\ufeff" + json.dumps({"mcpServers": servers})})
    configure("mcp_servers: {mine: {command: mine}}")
    assert [*settings(shop).mcp_servers] == ["mine"]
    assert "Ignoring .mcp.json until" in spine("list").err
    said = spine("trust").err
    assert "`old`: the `sse` transport" in said
    assert "`broken`: give either" in said
    found = settings(shop)
    assert {name: s.command for name, s in found.mcp_servers.items()} == {
        "local": "x",
        "web": None,
        "mine": "mine",
    }
    assert "k3y-v4lue" in found.secrets
    monkeypatch.delenv("BASE", raising=False)
    assert expand_variables(found.mcp_servers["web"].url) == "http://127.0.0.1:1/mcp"


def test_a_broken_mcp_json_is_named(shop):
    shop.write({".mcp.json": '{"mcpServers": {,}}'})
    assert "Ignoring .mcp.json: it is not valid JSON" in spine("trust").err
    assert spine("list").code == 0
