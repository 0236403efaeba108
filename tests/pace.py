"""A pytest plugin that spares the suite work which no test needs."""

import gc
import re

import pytest

_ABOUT_CHECKS = re.compile(r"^tests/(checks|tui|bench)/|test_(proof|judging|packages)\.py|flaky")


def pytest_collection_finish():
    # The app's tests otherwise spend a fifth of their time collecting garbage.
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def _no_needless_checks(request, monkeypatch):
    # The pytest of a test's project would collect its garbage five times as it ends.
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:unraisableexception")
    if "test_side_effects" not in request.node.nodeid:
        monkeypatch.setattr("spine_tui.workflow.judging.side_effects.MAX_ROUNDS", 0)
    if not _ABOUT_CHECKS.search(request.node.nodeid):
        from spine_tui.workflow.judging.checking import Checker

        # A quick suite is run three more times to catch a flaky test. A slow one is not.
        monkeypatch.setattr(Checker, "is_quick", False)
