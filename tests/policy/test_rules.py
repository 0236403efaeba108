"""A rule is in force, or is refused with the cause."""

import re

import pytest

from spine_tui.policy.effects import Posture
from spine_tui.policy.manifest import parse_manifest
from spine_tui.policy.permissions import (
    rule_on_check,
    rule_on_command,
    rule_on_file,
    rule_on_foreign_tool,
)
from spine_tui.policy.rules import RuleError, parse_rules
from tests.projects import Folder

FILES = ["secrets/key.txt", "app/[id]/page.tsx", "src/a.py", "conf/real.ini", "my notes.md"]


@pytest.fixture
def root(tmp_path):
    folder = Folder(tmp_path / "project", dict.fromkeys(FILES, ""))
    (folder / "shortcut").symlink_to("secrets/key.txt")
    (folder / ".env").symlink_to("conf/real.ini")
    return folder.root


def on_command(root, command, *, allow=(), deny=(), posture=Posture.AUTONOMOUS):
    rules = parse_rules(allow, deny)
    return rule_on_command(command, root=root, posture=posture, rules=rules, sandboxed=True)


def on_file(root, path, rule, *, write=False):
    rules, posture = parse_rules(deny=[rule]), Posture.AUTONOMOUS
    return rule_on_file(path, root=root, write=write, posture=posture, rules=rules).disposition


@pytest.mark.parametrize(
    "rule",
    [
        *("git\u00a0tag\u202f*", "git\ttag\u3000*", "\ufeffgit ta\u200bg *", "git  tag ＊\n"),
        *("GIT Tag *", "git “tag” *", "git tag:*", "bash git tag *", "Bash: git tag *"),
        *("Bash(git tag:*)", "bash(git tag *)", "Shell (git tag)", "run_shell_command(git tag)"),
    ],
)
def test_a_command_rule_is_in_force_however_it_is_typed(root, rule):
    assert on_command(root, "git tag v1", deny=[rule]).disposition == "deny"
    assert on_command(root, "git status", deny=[rule]).disposition == "allow"


def test_a_prefix_ends_at_a_word_and_a_family_of_scripts_stays_one(root):
    def ruled(command, rule):
        return on_command(root, command, allow=[rule], posture=Posture.INTERACTIVE).disposition

    assert [ruled(c, "Bash(Touch:*)") for c in ("touch a", "touchpad")] == ["allow", "escalate"]
    scripts = ("npm run test:unit", "npm run test")
    assert [ruled(command, "npm run test:*") for command in scripts] == ["allow", "escalate"]
    assert on_command(root, "git branch -d a", deny=["git branch -D *"]).disposition != "deny"


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("", "empty"),
        ("touch \u202e*", "U+202E"),
        ("git push –force", "U+2013"),
        ("t\u043euch *", "CYRILLIC"),
        ("touch *, rm *", "several rules"),
        ("Read(a) Read(b)", "several rules"),
        ("touch *\nrm *", "several rules"),
        ("curl * | sh", "each part"),
        ("CI=1 make *", "each part"),
        ("$ touch *", "begin with a program"),
        ("echo 'a *", "not closed"),
        ("Bash(touch:*", "closing bracket"),
        ("Bsh(touch:*)", "a tool `Bsh`"),
        ("WebFetch(domain:example.com)", "a tool `WebFetch`"),
        ("WebSearch", "a tool `WebSearch`"),
        ("raed_file secrets/*", "no tool `raed_file`"),
        ("read_file", "name the paths"),
        ("bash", "every command"),
        ("Read(secrets\\key.txt)", "with `/`"),
        ("Read(!src)", "cannot begin"),
        ("Read(a|b)", "one path"),
        ("mcp search lookup secret", "no arguments"),
    ],
)
def test_a_rule_that_could_not_work_is_refused(rule, cause):
    with pytest.raises(RuleError, match=re.escape(cause)):
        parse_rules(deny=[rule])


def test_no_rule_allows_a_file_tool_more():
    with pytest.raises(RuleError, match="no allow rule"):
        parse_rules(allow=["Read(~/a)"])


@pytest.mark.parametrize(
    "rule",
    [
        *("Read(secrets/**)", "Read(./secrets/)", "read(/secrets/*)", "Read(**/KEY.txt)"),
        *("Read({root}/secrets)", "Read(/{root}/secrets/**)", "Read(../project/secrets)"),
        *("read_file secrets/*", "Grep(*.{txt,pem})", "Read(ke[x-z].t?t)", "Read('key.txt')"),
        *("secrets", "secrets/*", "*.txt", "cat secrets/key.txt", "* secrets/*"),
    ],
)
def test_a_path_rule_is_in_force_however_it_is_typed(root, rule):
    rule = rule.replace("{root}", str(root))
    for path in ("secrets/key.txt", "src/../Secrets/KEY.txt", "shortcut"):
        assert [on_file(root, path, rule, write=w) for w in (False, True)] == ["deny"] * 2
    assert [on_file(root, path, rule) for path in ("src/a.py", ".")] == ["allow"] * 2
    worktree = Folder(root / ".spine/worktrees/1").root
    assert on_file(worktree, "secrets/key.txt", rule) == "deny"


@pytest.mark.parametrize(
    ("rule", "path", "read", "write"),
    [
        ("Read(.env)", "conf/real.ini", "deny", "deny"),
        ("Read(app/[id])", "app/[id]/page.tsx", "deny", "deny"),
        ("Read(my\u00a0notes.md)", "my notes.md", "deny", "deny"),
        ("my notes.md", "my notes.md", "deny", "deny"),
        ("Edit(src/**)", "src/new.py", "allow", "deny"),
        ("Write", "src/a.py", "allow", "deny"),
        ("Read(./a.py)", "src/a.py", "allow", "allow"),
        ("Read(project)", "src/a.py", "allow", "allow"),
        ("docker", "docker/compose.yml", "allow", "allow"),
        ("cat *", "src/a.py", "allow", "allow"),
    ],
)
def test_what_a_path_rule_covers(root, rule, path, read, write):
    assert [on_file(root, path, rule, write=w) for w in (False, True)] == [read, write]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        *((c, "deny") for c in ("cat secrets/key.txt", "cd secrets && head *", "cat */k*")),
        *((c, "deny") for c in ("wc < shortcut", "cp secrets/key.txt a", "echo > secrets/new")),
        *((c, "deny") for c in ("grep -rn KEY", "grep -R KEY .", "rg KEY", "git grep KEY")),
        *((c, "deny") for c in ("git show HEAD:secrets/key.txt", "sh -c 'cat secrets/*'")),
        *((c, "deny") for c in ("sed -i s/a/b/ src/a.py", "rm -r src", "echo >> src/a.py")),
        ("""python -c "print(open('secrets/key.txt').read())" """, "deny"),
        ("python - <<E\nprint(open('secrets/key.txt').read())\nE", "deny"),
        *((c, "escalate") for c in ("python x.py", "cat $F", "tar cf a.tar .", "git diff")),
        *((c, "escalate") for c in ("find . -type f | xargs cat", "git log -p")),
        *((c, "allow") for c in ("cat src/a.py", "grep -r secrets src", "ls -R", "git status")),
        *((c, "allow") for c in ("git log --oneline", "touch new", "find . -name '*.py'")),
    ],
)
def test_a_path_rule_covers_commands(root, command, expected):
    deny = ["Read(secrets/**)", "Edit(src)"]
    assert on_command(root, command, deny=deny).disposition == expected
    if expected == "deny":
        assert on_command(root, command, allow=["*"], deny=deny).disposition == "deny"


def test_code_runs_unasked_when_it_is_allowed_or_a_check_or_nothing_is_there_to_hide(root):
    deny, posture = ["Read(secrets)"], Posture.AUTONOMOUS
    rules = parse_rules(deny=deny)
    rulings = [
        on_command(root, "pytest", allow=["pytest *"], deny=deny),
        on_command(root, "pytest", deny=["Read(*.pem)"]),
        rule_on_check("pytest", root=root, posture=posture, rules=rules, approved=True),
    ]
    assert [ruling.disposition for ruling in rulings] == ["allow"] * 3


@pytest.mark.parametrize(
    "rule",
    ["mcp search lookup", "MCP Search *", "mcp search", "mcp__search__lookup", "search__lookup"],
)
def test_a_rule_for_an_mcp_tool(rule):
    manifest = parse_manifest('{"tools": {"lookup": {"name": "lookup", "effects": ["read"]}}}')
    deny, posture = parse_rules(deny=[rule]).deny, Posture.INTERACTIVE
    rulings = [
        rule_on_foreign_tool(manifest, "lookup", f"mcp {server} lookup", posture, (), deny)
        for server in ("search", "other")
    ]
    assert [ruling.disposition for ruling in rulings] == ["deny", "allow"]
