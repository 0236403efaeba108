import pytest

from spine_tui.workspace.sandbox import sandbox_problem


@pytest.fixture
def sandboxed():
    if problem := sandbox_problem():
        pytest.skip(problem)
