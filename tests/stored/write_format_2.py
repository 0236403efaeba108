"""How `format-2.tar.xz` and the two pins were written. NEVER run it again over those files.

They stand for what users have on disk, so a test that fails on them has found a fault in the code.
This script imports the code and the scripted models of commit 699bda6, and runs only there:

    mkdir -p /tmp/fixtures/code && git archive 699bda6 | tar -x -C /tmp/fixtures/code
    PYTHONPATH=/tmp/fixtures/code python tests/stored/write_format_2.py NEW_FOLDER
"""

import asyncio
import json
import os
import shutil
import sys
import tarfile
import threading
from contextlib import chdir
from pathlib import Path
from unittest import mock

from spine_tui.service.decisions import Decision

from spine_tui.events.stored import RECORDED
from spine_tui.events.vocabulary import WorkType
from spine_tui.policy import Posture
from spine_tui.service.options import Options
from spine_tui.service.session import Session
from spine_tui.service.tasks import Tasks
from spine_tui.workspace.project import Project
from tests.capable import CapableModel, call, edit, objection, part, plan, write
from tests.cli.driver import configure, run, run_arguments, spine, started, wait_until
from tests.diagnosis.adviser import PROBLEM, advise
from tests.projects import FIX, FIXED_CART, SHOP, TASK, WRONG, Folder
from tests.scripted import PATIENCE, ScriptedModel

TOP = Path("/tmp/fixtures")
CHECK = "python3 -m unittest"
TYPO, MENDED = "Fix the typo in README.md", "# Shop\n\nIt sells things.\n"
MEND = edit("cart.py", "amount + amount", "amount - amount")
FEATURE = "Add tax and shipping to the shop."
TEST_EXTRAS = """\
import unittest


class ExtrasTest(unittest.TestCase):
    def test_extras(self):
        from shipping import shipping
        from tax import tax

        self.assertEqual(tax(40) + shipping(40), 9)
"""


def in_the_app(posture, work_type, *decisions):
    """Some gates open only with a person there."""

    async def attend():
        options = Options(check=CHECK, attended=True, posture=posture)
        async with Session.open(options, lambda event: None) as session:
            tasks = Tasks(session)
            report = await tasks.start(TASK, work_type)
            for decision in decisions:
                report = await tasks.resume(report.work_id, decision)

    asyncio.run(attend())


def permission_for_checks(shop, model):
    spine("run", TASK, "--check", CHECK)


def permission_for_a_command(shop, capable):
    capable.works(MEND, call("bash", command="rm README.md"))
    in_the_app(Posture.INTERACTIVE, WorkType.TASK, Decision("approve", scope="task"))


def critic(shop, model):
    run("--type", "reviewed_task", check=CHECK)


def feature_objected_to(shop, capable):
    capable.on("You review a plan", objection("Round the tax to whole cents."))
    run(task=FEATURE, check=CHECK)


def keep(shop, model):
    in_the_app(Posture.AUTONOMOUS, WorkType.REVIEWED_TASK, Decision("approve"))


def review_in_place(shop, model):
    model.say(MENDED)
    run(task=TYPO, check=CHECK)


def review_not_applied(shop, model):
    model.say(WRONG)
    run(check=CHECK)


def question(shop, capable):
    capable.works(MEND, call("ask_user", question="In cents?"))
    in_the_app(Posture.AUTONOMOUS, WorkType.TASK)


def killed_mid_edit(shop, model):
    model.say(WRONG)
    with started(*run_arguments(check=CHECK)):
        wait_until(lambda: WRONG in shop.read("cart.py"))
    assert WRONG in shop.read("cart.py")


def feature_killed(shop, capable):
    reached = threading.Event()
    capable.works(write("tax.py", "def tax(amount):\n    return amount // 10\n"), "Done.", at="s1")
    capable.works(
        write("shipping.py", "def shipping(amount):\n    return 5\n"),
        lambda body: reached.set() or threading.Event().wait(),
        at="s2",
    )
    with started(*run_arguments(task=FEATURE, check=CHECK)):
        assert reached.wait(PATIENCE)


def killed_in_a_command(shop, model):
    configure("permissions:\n  allow: ['mv *', 'sed *', 'sleep *']")
    with started("exec", "sed -i s/sum/max/ cart.py; mv open.sh moved; sleep 100"):
        wait_until((shop / "moved").exists)
    assert any(shop.root.glob(".spine/before-*.zip"))


def completed(shop, model):
    run(check=CHECK)


def undone(shop, model):
    run(check=CHECK)
    spine("undo")


def queued(shop, model):
    """One item finished on its branch, one parked in its worktree, and one pending."""
    shop.commit()
    for task, reply in ((TASK, FIX), (TYPO, MENDED)):
        model.say(reply)
        spine("queue", "add", task)
        spine("worker", "--until-empty", "--check", CHECK)
    spine("queue", "add", TASK)


def cases(folder):
    """One left open in the file that `SPINE_DB` names, and one solved and saved."""
    with ScriptedModel() as model, mock.patch.dict(os.environ, model.environment):
        model.say(advise)
        with mock.patch.dict(os.environ, SPINE_DB=str(folder / "open.spine.sqlite")):
            shown = {"open": spine("diagnose", PROBLEM, "--json", stdin="I don't know\n")}
        orders = [f"/spine setup {folder}", "/spine rule-out C1 They are new."]
        typed = "\n".join([*orders, "Mostly after rain.", "yes", "no", *["yes"] * 9])
        shown["solved"] = spine("diagnose", PROBLEM, "--json", "--save", "solved", stdin=typed)
    for name, result in shown.items():
        read = as_read(folder / f"{name}.spine.sqlite") | {"case": result.all("case")[-1]}
        (folder / f"{name}.json").write_text(json.dumps(read))


def as_read(*casebook):
    return {
        "audit": spine("ledger", "verify", "--json", *casebook).events[0] | {"path": None},
        "events": spine("ledger", "list", "--json", "-n", 10_000, *casebook).events[::-1],
    }


def project(scenario, folder):
    shop = Folder(TOP / "shop", SHOP | {"open.sh": b"#!/bin/sh\r\necho caf\xe9"})
    (shop / "open.sh").chmod(0o755)
    if scenario in (feature_objected_to, feature_killed):
        shop.write({"cart.py": FIXED_CART, "test_extras.py": TEST_EXTRAS})
    shutil.copytree(shop.root, folder / "original")
    configure("window: 32768")
    with CapableModel() as capable, ScriptedModel() as small, chdir(shop.root):
        small.say(FIX)
        capable.on("root cause", "")
        slices = part("s1", "tax.py"), part("s2", "shipping.py", needs=["s1"])
        capable.plans(plan(*slices))
        model = capable if "capable" in scenario.__code__.co_varnames else small
        with mock.patch.dict(os.environ, model.environment):
            scenario(shop, model)
    origin = Project(shop.root).origin
    shutil.copytree(shop.root, folder / "shop")
    # Reading may repair what a kill left, so it comes after the copy.
    with chdir(shop.root):
        read = as_read() | {"origin": origin, "works": spine("list", "--json").events}
    (folder / "read.json").write_text(json.dumps(read))
    shutil.rmtree(shop.root)


def without_prose(schema):
    """A field may itself be called `title`, but then its value is a schema and no text."""
    if isinstance(schema, list):
        return [*map(without_prose, schema)]
    if not isinstance(schema, dict):
        return schema
    prose = [key for key in ("description", "title") if isinstance(schema.get(key), str)]
    return {key: without_prose(value) for key, value in schema.items() if key not in prose}


def line_each(entries):
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    return "{\n" + ",\n".join(lines) + "\n}"


def pins(target):
    schema = without_prose(RECORDED.json_schema())
    types = line_each(schema.pop("$defs"))
    (target / "format-2.schema.json").write_text(
        f'{json.dumps(schema)[:-1]},\n"$defs": {types}}}\n'
    )
    tools = json.loads((TOP / "code/spine_tui/policy/manifests/agent.json").read_text())["tools"]
    (target / "format-2.tools.json").write_text(line_each(without_prose(tools)) + "\n")


def ownerless(entry):
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


def main(target):
    assert Path(sys.modules["spine_tui"].__file__).is_relative_to(TOP / "code")
    target.mkdir()  # a new folder, so that nothing committed is written over
    folders = {name: TOP / name.lower() for name in ("HOME", "TMPDIR", "GIT_TEMPLATE_DIR")}
    for folder in (*folders.values(), TOP / "all/cases"):
        folder.mkdir(parents=True)
    os.environ.clear()
    os.environ |= {name: str(folder) for name, folder in folders.items()}
    os.environ.update(PATH="/usr/bin:/bin", PYTHONPATH=str(TOP / "code"), SPINE_LOCAL_SERVERS="")
    for scenario in (
        *(permission_for_checks, permission_for_a_command, critic, feature_objected_to, keep),
        *(review_in_place, review_not_applied, question, killed_mid_edit, feature_killed),
        *(killed_in_a_command, completed, undone, queued),
    ):
        project(scenario, TOP / "all" / scenario.__name__)
    with chdir(Folder(TOP / "desk").root):
        cases(TOP / "all/cases")
    with tarfile.open(target / "format-2.tar.xz", "x:xz") as archive:
        for folder in sorted((TOP / "all").iterdir()):
            archive.add(folder, folder.name, filter=ownerless)
    pins(target)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
