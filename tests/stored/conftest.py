import json
import shutil
import tarfile
from pathlib import Path

import pytest

from spine_tui.workspace.project import Project
from tests.projects import Folder

WRITTEN_IN = "/tmp/fixtures/shop"


class OldProject(Folder):
    """A project as format 2 left it, with what that release itself read from its ledger."""

    def __init__(self, source, root):
        shutil.copytree(source / "shop", root)
        super().__init__(root)
        self.original = Folder(source / "original").state()
        self.recorded = json.loads((source / "read.json").read_text())
        self.ids = [work["work_id"] for work in self.recorded["works"]]
        self.id = self.ids[-1]
        # Git links a worktree and its repository by absolute paths.
        for link in (*root.glob(".git/worktrees/*/gitdir"), *root.glob(".spine/worktrees/*/.git")):
            link.write_text(link.read_text().replace(WRITTEN_IN, str(root)))

    def changes(self):
        """The text of each file that differs from the original, or None for one that is gone."""
        now = self.state()
        return {
            name: now[name][1].decode("latin-1") if name in now else None
            for name in now.keys() | self.original.keys()
            if now.get(name) != self.original.get(name)
        }


@pytest.fixture(scope="session")
def format_2(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-2")
    with tarfile.open(Path(__file__).with_name("format-2.tar.xz")) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
        archive.extractall(folder)
    return folder


@pytest.fixture
def copied(format_2, tmp_path, monkeypatch):
    """Makes an old project the current folder, as one that came with a clone or a copy."""

    def enter(name):
        project = OldProject(format_2 / name, tmp_path / "shop")
        monkeypatch.chdir(project.root)
        return project

    return enter


@pytest.fixture
def upgraded(copied, monkeypatch):
    """Like `copied`, but as if the folder had stayed where it was and the program had changed."""

    def enter(name):
        project = copied(name)
        monkeypatch.setattr(Project, "origin", project.recorded["origin"])
        # Its time says until when a killed command ran, and unpacking made every change new.
        for saved in project.root.glob(".spine/before-*.zip"):
            saved.touch()
        return project

    return enter
