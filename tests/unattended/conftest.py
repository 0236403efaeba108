import pytest

from tests.projects import FIX


@pytest.fixture
def repository(shop, model):
    shop.commit()
    model.say(FIX)
    return shop
