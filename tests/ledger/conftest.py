import pytest

from spine_tui.events.log import Log
from spine_tui.ledger.store import Ledger
from spine_tui.workspace.project import Project


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """No test reads or writes the user's settings or casebooks."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for kind in ("CONFIG", "DATA"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(tmp_path / "home" / kind.lower()))
    for name in ("SPINE_DB", "SPINE_WORKSPACE_ROOT", "SPINE_MODEL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def project(tmp_path, monkeypatch):
    root = tmp_path / "shop"
    (root / ".git").mkdir(parents=True)
    monkeypatch.chdir(root)
    return Project(root)


@pytest.fixture
async def ledger(project):
    project.prepare()
    async with Ledger.open(project.ledger_path) as opened:
        yield opened


@pytest.fixture
def log(ledger):
    return Log(ledger, "shop", lambda _: None)
