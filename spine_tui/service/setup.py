"""A project's config file, the user's trust in it, and the demo project."""

import asyncio
import shutil
import tempfile
from pathlib import Path

from spine_tui.bundled import bundled_path
from spine_tui.errors import SpineError
from spine_tui.llm.models.catalog import REFERENCE_MODEL
from spine_tui.llm.models.discovery import served_models
from spine_tui.llm.native.build import is_built
from spine_tui.settings.approvals import Approvals
from spine_tui.settings.resolve import load_settings, notices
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
    """Trusts the project's files as they read now. Gives the keys and paths that this lets in."""
    project = Project.find()
    content, settings = read_file(project.config_path), load_settings(project)
    if content is None and not settings.files.versions:
        raise SpineError(
            f"There is no {project.config_path} to trust, and no skill, command or .mcp.json. "
            "`spine-tui init` makes a config."
        )
    approvals = Approvals(project.root)
    approvals.add(trusted_config=fingerprint(content), trusted_files=settings.files.versions)
    return (*settings.withheld, *settings.files.untrusted)


def what_is_ignored() -> list[str]:
    return [*notices(project := Project.find(), load_settings(project))]


def distrust() -> None:
    Approvals(Project.find().root).revoke()


def demo_model(folder: Path) -> str | None:
    """None for the user's own choice or a running server, where that spares a build."""
    if not is_built() and (load_settings(Project(folder)).model or asyncio.run(served_models())):
        return None
    return REFERENCE_MODEL


def copy_demo() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="spine-demo-")) / "shop"
    junk = shutil.ignore_patterns("__pycache__")
    shutil.copytree(bundled_path("casebooks", "demo"), folder, ignore=junk)
    Project(folder).prepare()
    return folder
