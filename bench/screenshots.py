"""Remakes screenshots/ and the example of a repair: the real app and model, on a real bug.

python -m bench.screenshots
"""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from bench.examples import publish
from bench.real_bugs import environments, folders, tasks
from spine_tui.llm.models.catalog import REFERENCE_MODEL
from spine_tui.llm.registry import pull_model
from spine_tui.settings.approvals import Approvals
from tests.projects import Folder
from tests.tui import user as driving
from tests.tui.user import KEEP, PLAN, User, using

FOLDER = Path(__file__).parents[1] / "screenshots"
SIZE = 140, 40
BUG = "pathspec-0.12.1"


async def save(user: User, name: str) -> None:
    await user.waits(1)
    picture = user.app.export_screenshot(title="spine-tui")
    # Textual's pictures would fetch a font from another host.
    picture = re.sub(r"\s*@font-face \{.*?\}", "", picture, flags=re.DOTALL)
    picture = picture.replace("<svg ", '<svg xml:space="preserve" ', 1)
    (FOLDER / f"{name}.svg").write_text(picture, encoding="utf-8")


async def drive(request: str, check: str) -> None:
    async with using(SIZE, model=REFERENCE_MODEL, check=check) as user:
        await user.send(request)
        await user.at_gate(PLAN)
        await save(user, "plan")
        await user.answer(PLAN, "y")
        await user.at_gate(KEEP)
        await save(user, "fixed")
        await user.press("d")
        await user.sees("✓ keep")
        await user.press("s")
        await save(user, "review")
        await user.press("escape")
        await user.answer(KEEP, "y")
        await user.idle()
        commands = user.main.driver.commands
        await publish(await commands.session.log(), commands.tasks.last, "pathspec-bug")


def main() -> None:
    model = asyncio.run(pull_model(REFERENCE_MODEL, lambda _: None))
    task = next(task for task in tasks.load() if task.id == BUG)
    files, driving.PATIENCE = task.files(new_tests=True), 600
    with tempfile.TemporaryDirectory() as place:
        home = Path(place).resolve()
        folders.write(files, project := home / task.package.name)
        environments.install(task.package, project)
        homes = ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME")
        os.environ.update(dict.fromkeys(homes, str(home)), SPINE_MODELS_DIR=str(model.parent))
        os.environ.pop("NO_COLOR", None)
        os.chdir(project)
        Folder(project).commit()
        Approvals(project).add(checks=(check := task.check(files),))
        asyncio.run(drive(task.request(check, new_tests=True), check))


if __name__ == "__main__":
    main()
