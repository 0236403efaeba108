import textwrap

import pytest

from spine_tui.checks.discover import find_check
from spine_tui.checks.run import run_check


class Project:
    def __init__(self, root):
        self.root = root

    def write(self, files):
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text).lstrip("\n"))

    async def check(self, command=None, **options):
        options = {"timeout": 120, "test_timeout": 30, **options}
        return await run_check(find_check(self.root, command), self.root, **options)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    root = tmp_path / "my prøject"
    root.mkdir()
    return Project(root)
