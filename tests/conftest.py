"""No test reads or writes the user's own settings. Only the model cache is shared."""

import os
import uuid

import pytest

from spine_tui.process.sandbox import Sandbox, sandbox_problem
from tests.capable import CapableModel
from tests.projects import FIX, SHOP, Folder
from tests.scripted import ScriptedModel

pytest_plugins = ["tests.real_models"]


def _isolate(patch, home):
    for name in [*os.environ]:
        if (
            name.startswith(("SPINE_", "OLLAMA_", "OPENAI_", "OPENROUTER_", "ANTHROPIC_"))
            and name != "SPINE_MODELS_DIR"
        ):
            patch.delenv(name)
    patch.setenv("SPINE_LOCAL_SERVERS", "")  # no test looks at this machine's real ports
    patch.setenv("SPINE_COPIES_DIR", str(home / "copies"))
    patch.setenv("SPINE_PROMPT_CACHE_DIR", str(home / "prompts"))
    # Our own plugins would add seconds to every run of a test project's checks.
    patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    for kind in ("config", "state", "data"):
        patch.setenv(f"XDG_{kind.upper()}_HOME", str(home / kind))


@pytest.fixture(scope="session", autouse=True)
def _homes(tmp_path_factory):
    """Also covers the fixtures that outlive one test."""
    homes = tmp_path_factory.mktemp("homes")
    with pytest.MonkeyPatch.context() as patch:
        _isolate(patch, homes / "session")
        yield homes


@pytest.fixture(autouse=True)
def user_home(_homes):
    """Holds this test's `config`, `state` and `data` folders, once something makes them."""
    home = _homes / uuid.uuid4().hex[:8]
    with pytest.MonkeyPatch.context() as patch:
        _isolate(patch, home)
        yield home


@pytest.fixture
def model(user_home, monkeypatch):
    """A scripted model, which is also the default model of this test and its subprocesses."""
    with ScriptedModel() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """The current folder: a project with one bug."""
    folder = Folder(tmp_path / "shop", SHOP)
    monkeypatch.chdir(folder.root)
    return folder


@pytest.fixture
def capable(user_home, monkeypatch):
    """Like `model`, but one that plans and calls tools."""
    with CapableModel() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def repository(shop, model):
    shop.commit()
    model.say(FIX)
    return shop


@pytest.fixture
def sandbox():
    if problem := sandbox_problem():
        pytest.skip(problem)
    return Sandbox()


@pytest.fixture(params=["plain", "sandboxed"])
def any_sandbox(request):
    return request.getfixturevalue("sandbox") if request.param == "sandboxed" else None
