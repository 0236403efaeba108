import pytest

from spine_tui.settings.approvals import Approvals
from tests.tui.user import CHECK


@pytest.fixture
def ready(shop, model):
    """The buggy project, with its checks already approved."""
    Approvals(shop.root.resolve()).add(checks=(CHECK,))
    return shop


@pytest.fixture(autouse=True)
def brisk(request, monkeypatch):
    """Shortens the pauses that keep typing from answering a gate, unless they are under test."""
    if "real_pace" not in request.fixturenames:
        for name in (
            "screens.main._TYPING_PAUSE",
            "screens.picker.SETTLE_SECONDS",
            "panes.gate.SETTLE_SECONDS",
            "panes.gate._LONE_KEY_SECONDS",
        ):
            monkeypatch.setattr(f"spine_tui.tui.{name}", 0.05)


@pytest.fixture
def real_pace():
    pass
