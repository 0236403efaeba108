"""A project's config file, the user's trust in it, and the demo project."""

import shutil
import tempfile
from pathlib import Path

from spine_tui.bundled import bundled_path
from spine_tui.errors import SpineError
from spine_tui.settings.approvals import Approvals
from spine_tui.settings.resolve import load_settings
from spine_tui.workspace.files import fingerprint, read_file, write_atomically
from spine_tui.workspace.project import Project

DEMO_TASK = "The tests fail. Fix the bug."

_TEMPLATE = b"""\
# Every key is optional. Some take effect only after `spine-tui trust`.
# model: granite-3.3-2b
# check: python -m pytest -q
# budget: 300
# permissions:
#   allow: ["npm run lint"]
#   deny: ["git push *"]
"""


def initialise(folder: Path) -> Path:
    """Gives the config file; one that exists is left as it is."""
    if not folder.is_dir():
        raise SpineError(f"{folder} is not a folder. Name the project's folder instead.")
    project = Project(folder)
    project.prepare()
    if not project.config_path.exists():
        write_atomically(project.config_path, _TEMPLATE)
    return project.config_path


def trust() -> tuple[str, ...]:
    """Trust the config as it reads now. Gives the keys that this lets through."""
    project = Project.find()
    content = read_file(project.config_path)
    if content is None:
        raise SpineError(f"There is no {project.config_path} to trust. `spine-tui init` makes one.")
    withheld = load_settings(project).withheld
    Approvals(project.root).add(trusted_config=fingerprint(content))
    return withheld


def distrust() -> None:
    Approvals(Project.find().root).revoke()


def copy_demo() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="spine-demo-")) / "shop"
    junk = shutil.ignore_patterns("__pycache__")
    shutil.copytree(bundled_path("casebooks", "demo"), folder, ignore=junk)
    Project(folder).prepare()
    return folder
