import pytest

from tests.llm.stand_in import StandIn


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setattr("spine_tui.llm.http.retrying.FIRST_PAUSE", 0.001)
    with StandIn() as server:
        yield server
        server.shutdown()


@pytest.fixture
def models(tmp_path, monkeypatch):
    """An empty models folder."""
    folder = tmp_path / "models"
    folder.mkdir()
    monkeypatch.setenv("SPINE_MODELS_DIR", str(folder))
    return folder
