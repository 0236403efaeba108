import pytest

from spine_tui.settings.approvals import Approvals
from tests.tui.user import CHECK


@pytest.fixture
def ready(shop, model):
    """The buggy project, with its checks already approved."""
    Approvals(shop.root.resolve()).add(checks=(CHECK,))
    return shop
