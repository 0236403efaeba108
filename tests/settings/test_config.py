import json
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from spine_tui.service.cases.casebook_folder import preferences
from spine_tui.settings.approvals import Approvals
from spine_tui.settings.preferences import user_folder
from spine_tui.settings.resolve import load_settings
from spine_tui.tui import themes
from spine_tui.workspace.project import Project
from tests.cli.driver import configure, execute, spine
from tests.projects import Folder

CONFIG = ".spine/config.yaml"
PLAIN = "budget: 20\nposture: dry_run\npermissions:\n  deny: ['cat café']\n"


def settings(shop):
    return load_settings(Project(shop.root))


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN,
        PLAIN.replace("\n", "\r\n"),
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        "---\n\nBudget: '20'  # s\nPOSTURE: Dry-Run\nmodel:\npermissions:\n    deny: cat café",
    ],
    ids=["plain", "CRLF", "BOM", "UTF-16", "as typed"],
)
def test_a_config_as_people_save_it(shop, saved):
    shop.write({CONFIG: saved})
    found = settings(shop)
    assert (found.budget, found.posture, found.rules.deny) == (20, "dry_run", ("cat café",))


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("bugdet: 20", "did you mean `budget`"),
        ("budget: -1", "`budget`"),
        ("posture: bold", "`posture`"),
        ("- a list", "key: value"),
        ("permissions:\n  deny: a\n  deny: b", "line 3: `deny` appears twice"),
        ("permissions:\n\tdeny: a", "line 2"),
        (PLAIN.encode("latin-1"), "not UTF-8"),
        ("check: !!python/name:os.system", "line 1"),
        ("[" * 50_000, "nested too deeply"),
        ("#" * 300_000, "over the limit"),
        ("permissions: {deny: 'Bsh(touch:*)'}", "the rule 'Bsh(touch:*)' cannot be used"),
        ("permissions:\n\u00a0\u00a0deny: a", "U+00A0 NO-BREAK SPACE"),
        ("permissions: {de\u200bny: a}", "U+200B"),
        ("budget: 2\nposture:\u00a0locked", "Line 2 holds a no-break space"),
        ("permissions: {denied: }", "did you mean `deny`"),
        ("permissions: {<<: {Deny: a}, deny: b}", "`deny` is given twice"),
        ("spine: {permissions: {deny: a}}", "move it to the top level"),
        ("providers: {lmm: []}", "did you mean `llm`"),
        ("providers: {llm: [{model: a, enable: false}]}", "did you mean `enabled`"),
        ("providers: {llm: [{model: a, window: 600, context_window: 700}]}", "given twice"),
        ("providers: {embedding: [{model: a, baseurl: b}]}", "did you mean `base_url`"),
        ("providers: {escalation: {model: a, tokencap: 1}}", "did you mean `token_cap`"),
        ("providers: {phases: {plan: {provder: a}}}", "did you mean `provider`"),
        ("providers: {phases: {implemnt: a}}", "did you mean `implement`"),
        ("providers: {phases: {plan/subagent/researcher: a}}", "`plan/subagents/researcher`"),
        ("spine: &a [*a]", "aliases repeat too much"),
        (PLAIN.encode("utf-16-le"), "not UTF-8"),
    ],
    ids=count(),
)
def test_a_bad_config_names_its_fault(shop, saved, cause):
    shop.write({CONFIG: saved})
    result = execute("ls")
    assert (result.code, CONFIG in result.err, cause in result.err) == (1, True, True), result.err


def test_a_config_under_the_other_extension_is_not_passed_over(shop):
    shop.write({".spine/config.yml": PLAIN})
    assert "config.yml is not read" in execute("ls").err


def test_a_spine_users_file_is_accepted(shop):
    entries = [
        "{name: old, model: 'ollama:a', enabled: false}",
        "{name: local, type: vllm, stream_usage: true, max_concurrent_calls: 2, model: 'ollama:b'}",
    ]
    phases = "phases: {critic: local, onboarding/doc-manager: {provider: local, max_tokens: 9}}"
    configure(f"spine: {{x: 1}}\nproviders:\n  {phases}\n  llm: [{', '.join(entries)}]")
    found = settings(shop).model
    assert (found.model, found.concurrency) == ("ollama:b", 2)


def test_the_project_goes_before_the_user_and_rules_add_up(shop, monkeypatch):
    monkeypatch.setenv("SPINE_MODEL", "ollama:last")
    assert settings(shop).model.model == "ollama:last"
    configure("model: ollama:users\nbudget: 3\nwindow: 1024\npermissions: {deny: a}")
    shop.write({CONFIG: "budget: 2\npermissions: {deny: b}"})
    found = settings(shop)
    assert (found.model.model, found.budget, found.window) == ("ollama:users", 2, 1024)
    assert found.rules.deny == ("a", "b")


def test_init_writes_a_config_that_changes_nothing_and_hides_from_git(shop):
    shop.commit()
    defaults = settings(shop)
    assert spine("init").code == 0
    assert (settings(shop), shop.git("status", "--short")) == (defaults, "")
    shop.write({CONFIG: PLAIN})
    spine("init")
    assert shop.read(CONFIG) == PLAIN


def test_approvals_given_at_the_same_time_are_all_kept(shop):
    patterns = [f"tool{number} *" for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        [*pool.map(lambda pattern: Approvals(shop.root).add(patterns=(pattern,)), patterns)]
    assert sorted(Approvals(shop.root).current().patterns) == patterns


def test_damaged_approvals_are_named(shop):
    configure("")
    (user_folder() / "approvals.json").write_text("{")
    assert "approvals.json is damaged" in execute("ls").err


def test_choices_that_an_earlier_version_saved_still_load(shop, user_home):
    approved = {"trusted_config": None, "checks": ["make test"], "patterns": []}
    saved = {
        "config/spine-tui/approvals.json": json.dumps({str(shop.root): approved}),
        "config/spine-tui/model.json": '{"base_url":"http://127.0.0.1:1","model":"openai:m"}',
        "config/spine-tui/casebooks.json": '{"auto_save":true}',
        "state/spine-tui/theme": "spine-light",
    }
    Folder(user_home, saved)
    model = settings(shop).model
    assert (model.model, model.base_url) == ("openai:m", "http://127.0.0.1:1")
    assert Approvals(shop.root).current().checks == ["make test"]
    assert (preferences().auto_save, themes.CHOSEN.read()) == (True, "spine-light")


def test_a_damaged_choice_of_model_or_theme_is_forgotten(shop, user_home):
    Folder(user_home, {"config/spine-tui/model.json": "{", "state/spine-tui/theme": b"\xff"})
    assert (settings(shop).model, themes.CHOSEN.read()) == (None, themes.DEFAULT)


def test_a_key_that_the_project_overrides_is_still_a_secret(shop):
    configure("providers: {escalation: {model: 'openai:big', api_key: '${MY_KEY}'}}")
    shop.write({CONFIG: "providers: {escalation: {model: 'ollama:big'}}"})
    spine("trust")
    found = settings(shop)
    assert (found.escalation.model, "MY_KEY" in found.key_variables) == ("ollama:big", True)
