import json

import pytest

TOOLS = {
    "peek": {"name": "peek", "effects": ["read"]},
    "run_tests": {
        "name": "run_tests",
        "effects": ["read", "execute"],
        "permitted_postures": ["autonomous"],
    },
    "wipe_cache": {
        "name": "wipe_cache",
        "effects": ["write", "destructive"],
        "require_confirmation": True,
    },
    "careful_peek": {"name": "careful_peek", "effects": ["read"], "require_confirmation": True},
    "nuke": {"name": "nuke", "effects": ["destructive"]},
}


@pytest.fixture
def manifest_path(tmp_path):
    path = tmp_path / "manifest.json"
    path.write_text(json.dumps({"tools": TOOLS}, indent=2))
    return path


@pytest.fixture
def root(tmp_path):
    """A project with links that lead out of it and into its .git."""
    project = tmp_path / "project"
    for folder in ("src", "docs", ".git"):
        (project / folder).mkdir(parents=True)
    (project / "src/a.py").touch()
    (tmp_path / "secret").touch()
    (project / "docs/leak.txt").symlink_to(tmp_path / "secret")
    (project / "up").symlink_to(tmp_path)
    (project / "meta").symlink_to(project / ".git")
    return project
