"""Remakes screenshots/ by driving the real app and the reference model on the demo project.

python -m bench.screenshots
"""

import asyncio
import os
import re
import shutil
import tempfile
from pathlib import Path

from spine_tui.bundled import bundled_path
from spine_tui.llm.models.catalog import REFERENCE_MODEL
from spine_tui.llm.registry import pull_model
from spine_tui.settings.approvals import Approvals
from tests.projects import TASK, Folder
from tests.tui.user import CHECK, User, using

FOLDER = Path(__file__).parents[1] / "screenshots"


async def save(user: User, name: str) -> None:
    await user.waits(1)
    picture = user.app.export_screenshot(title="spine-tui")
    # Textual's pictures would fetch a font from another host.
    picture = re.sub(r"\s*@font-face \{.*?\}", "", picture, flags=re.DOTALL)
    (FOLDER / f"{name}.svg").write_text(picture, encoding="utf-8")


async def drive() -> None:
    async with using(model=REFERENCE_MODEL) as user:
        await user.send(TASK)
        await user.at_gate("Approve the plan?")
        await save(user, "plan")
        await user.answer("Approve the plan?", "y")
        await user.at_gate("Keep this change?")
        await save(user, "fixed")
        await user.press("d")
        await user.sees("✓ keep")
        await user.press("s")
        await save(user, "review")


def main() -> None:
    model = asyncio.run(pull_model(REFERENCE_MODEL, lambda _: None))
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as place:
        home = Path(place).resolve()
        homes = ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME")
        os.environ.update(dict.fromkeys(homes, str(home)), SPINE_MODELS_DIR=str(model.parent))
        os.environ.pop("NO_COLOR", None)
        os.chdir(shutil.copytree(bundled_path("casebooks", "demo"), home / "shop"))
        Folder(Path.cwd()).commit()
        Approvals(Path.cwd()).add(checks=(CHECK,))
        asyncio.run(drive())


if __name__ == "__main__":
    main()
