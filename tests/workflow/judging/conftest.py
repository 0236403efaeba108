import pytest

from tests.capable import edit, write
from tests.cli.driver import configure, run
from tests.projects import Folder


@pytest.fixture
def attempt(tmp_path, monkeypatch, capable):
    """Has the model make these edits for a task. Each is a path with new text, or old and new."""

    def attempt(project, task, edits, *options):
        if not project.can_run:
            pytest.skip(f"needs {project.program}")
        monkeypatch.chdir(Folder(tmp_path / "calc", project.files).root)
        configure("test_first: false\nvectors: false")
        calls = [call for made in edits for call in (edit if made[2:] else write)(*made)]
        capable.works(calls, "Done.")
        return run(*options, task=task, check=project.command if project.is_named else None)

    return attempt
