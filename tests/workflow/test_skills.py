"""Skills and folders' instructions, as the model meets them."""

import json

import pytest

from spine_tui.context import packs
from spine_tui.context.skill_list import MAX_CHARACTERS
from spine_tui.languages.sources import Sources
from tests.capable import call, offered, prompt_of, results
from tests.cli.driver import configure, run, spine
from tests.projects import FIX, Folder

QUESTION = "What does discount do?"


def skill(name, description="Use for money.", body="Count in cents.", folder=".claude"):
    header = f"---\nname: {name}\ndescription: {description}\n---\n"
    return {f"{folder}/skills/{name}/SKILL.md": header + body}


def asked(capable, *turns):
    capable.works(*turns, "Brief: answer\nIt takes some off.")
    assert spine("ask", QUESTION, "--json", "--posture", "autonomous").code == 0
    return capable.asked("code with tools")[-1]


@pytest.mark.parametrize("length", [60, 1000])
def test_fifty_skills_add_only_their_descriptions(shop, capable, user_home, length):
    configure("window: 32768")
    before = asked(capable)
    about = {f"job-{n}": f"For job {n}. ".ljust(length, "x") for n in range(50)}
    for name, description in about.items():
        Folder(user_home, skill(name, description, "SECRET STEPS " * 500))
    after = asked(capable)
    growth = len(prompt_of(after)) - len(prompt_of(before))
    listed = sum(len(f"- {name}: {text}\n") for name, text in about.items())
    assert growth <= min(listed + 100, MAX_CHARACTERS + 2)
    assert all(f"- {name}: {text[:60]}" in prompt_of(after) for name, text in about.items())
    assert "SECRET STEPS" not in json.dumps(after)
    assert [name for name in offered(after) if name not in offered(before)] == ["skill"]


def test_in_a_small_window_skills_give_way_to_the_projects_rules(shop, capable, user_home):
    shop.write({"CLAUDE.md": "Answer in French.\n"})
    for n in range(50):
        Folder(user_home, skill(f"job-{n}", "For a job. " * 15))
    prompt = prompt_of(asked(capable))
    assert "Answer in French." in prompt and "- job-49" in prompt and "cart.py" in prompt


def test_a_skill_and_its_files_are_loaded_on_use(shop, capable, user_home):
    folder = ".agents/skills/money"
    files = {f"{folder}/notes/tax.md": "Tax is 20%.", f"{folder}/hidden.md": "no", "diary": "no"}
    Folder(user_home, skill("money", folder=".agents") | files)
    configure(f"permissions: {{deny: ['Read({user_home}/**/hidden.md)']}}")
    wanted = ["", "notes/tax.md", "../../../diary", "hidden.md"]
    calls = [c for file in wanted for c in call("skill", name="money", file=file)]
    main, notes, outside, denied = results(asked(capable, calls))
    assert main == f"Count in cents.\n\n(This skill's files are in {user_home / folder})"
    assert notes == "Tax is 20%."
    assert "no such text file" in outside
    assert "a deny rule" in denied


def test_a_long_skill_comes_in_pages(shop, capable, user_home):
    configure("window: 32768")
    Folder(user_home, skill("money", body="".join(f"Step {n}.\n" for n in range(5000))))
    turns = call("skill", name="money"), call("skill", name="money", start_line=4999)
    first, last = results(asked(capable, *turns))
    assert "use start_line" in first
    assert last == "Step 4998.\nStep 4999."


def test_a_projects_skill_is_not_offered_until_trusted(shop, capable):
    shop.write(skill("money"))
    assert "Use for money." not in prompt_of(body := asked(capable))
    assert "skill" not in offered(body)
    spine("trust")
    assert "- money: Use for money." in prompt_of(asked(capable))


def test_a_skills_script_gets_no_more_than_any_command(shop, capable):
    script = ".claude/skills/money/run.sh"
    text = "Use for money.\nallowed-tools: Bash(sh *)"
    shop.write(skill("money", text, f"Run !`sh {script}`") | {script: "echo RAN"})
    spine("trust")
    capable.works(call("skill", name="money"), call("bash", command=f"sh {script}"), "No.")
    spine("ask", QUESTION, "--json")
    loaded, ran = results(capable.asked("code with tools")[-1])
    assert "RAN" not in loaded + ran
    assert ran.startswith("Not allowed")


def test_a_small_model_gets_the_one_skill_that_fits(shop, model, user_home):
    for number in range(20):
        Folder(user_home, skill(f"job-{number}", "Use for posters.", "Make it blue."))
    Folder(user_home, skill("money", "Rules for any discount."))
    model.say(FIX)
    result = run(task="The tests fail since the discount changed.")
    assert result.outcome == (0, "completed")
    assert result.all("briefed")[0]["skill"] == "money"
    assert "Follow this guide:\nCount in cents." in model.prompts[0]
    assert "posters" not in "".join(model.prompts + model.choices)


def test_a_folders_rules_follow_the_first_read_in_it(shop, capable):
    files = {"web/a.py": "a = 1\n", "web/b.py": "b = 1\n", "db/CLAUDE.md": "Use SQL."}
    shop.write(files | {"web/CLAUDE.md": "Use tabs.", "CLAUDE.md": "Be brief."})
    reads = [call("read_file", file_path=path) for path in ("cart.py", "./web/a.py", "web/b.py")]
    asked(capable, *reads)
    prompts = [*map(prompt_of, capable.asked("code with tools"))]
    assert [text.count("Rules for files in web/:\nUse tabs.") for text in prompts] == [0, 0, 1, 1]
    assert "Project rules:\nBe brief." in prompts[0]
    assert "Use SQL." not in prompts[-1]


@pytest.mark.parametrize(
    ("files", "sent"),
    [
        ({"AGENTS.md": "A", "CLAUDE.md": "C"}, ["A"]),
        ({"AGENTS.md": "", "claude.md": "\ufeffC\r\n"}, ["C"]),
        ({".claude/CLAUDE.md": "C"}, ["C"]),
        ({"CLAUDE.md": "C", ".gitignore": "CLAUDE.md"}, ["C"]),
        ({"CLAUDE.md": "C", ".ignore": "CLAUDE.md"}, []),
        ({"CLAUDE.md": "@x/y.md `@z.md`", "x/y.md": "@../CLAUDE.md Y", "z.md": "Z"}, ["Y"]),
        ({"AGENTS.md": "A", "a/AGENTS.md": "B", "a/b/CLAUDE.md": "C", "ab/AGENTS.md": "D"}, "ABC"),
    ],
)
def test_which_instructions_apply(tmp_path, files, sent):
    Folder(tmp_path, files)
    pieces = packs.house_rules(Sources.of(tmp_path), ["a/b/c.py"])
    assert [piece.forms[0][-1] for piece in pieces] == [*sent]


def test_instructions_may_be_a_link_but_not_out_of_the_project(tmp_path):
    project = Folder(tmp_path / "project", {"docs/rules.md": "Ours.", "a/b.py": ""})
    (tmp_path / "diary").write_text("Private.")
    (project / "AGENTS.md").symlink_to("docs/rules.md")
    (project / "a/AGENTS.md").symlink_to(tmp_path / "diary")
    pieces = packs.house_rules(Sources.of(project.root), ["a/b.py"])
    assert [piece.forms[0] for piece in pieces] == ["Project rules:\nOurs."]
