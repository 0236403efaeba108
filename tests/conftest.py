"""No test reads or writes the user's own settings. Only the model cache is shared."""

import os
import signal
import sys
import uuid

import pytest

from spine_tui.process.backends import find_confinement, first_working
from spine_tui.process.sandbox import Sandbox
from tests.capable import CapableModel
from tests.projects import FIX, SHOP, Folder
from tests.scripted import ScriptedModel

pytest_plugins = ["tests.real_models"]
SANDBOXES = ["bubblewrap", "landlock"]
# Where there is none, every unattended task would stop to ask.
_SANDBOX = "off" if find_confinement().is_missing else os.environ.get("SPINE_SANDBOX", "")


def pytest_configure():
    # Under a shell's `&` it is ignored, and so it would be by each process that a test interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def _isolate(patch, home):
    for name in [*os.environ]:
        if (
            name.startswith(("SPINE_", "OLLAMA_", "OPENAI_", "OPENROUTER_", "ANTHROPIC_"))
            and name != "SPINE_MODELS_DIR"
        ):
            patch.delenv(name)
    patch.setenv("SPINE_SANDBOX", _SANDBOX)
    # The test projects have no environment, so the pytest on PATH is theirs.
    patch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)  # noqa: PTH120
    patch.setenv("SPINE_LOCAL_SERVERS", "")  # no test looks at this machine's real ports
    patch.setenv("SPINE_LANGUAGE_SERVERS", "off")
    patch.setenv("SPINE_COPIES_DIR", str(home / "copies"))
    patch.setenv("SPINE_PROMPT_CACHE_DIR", str(home / "prompts"))
    patch.setattr("spine_tui.settings.agent_files.home_folder", lambda: home)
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
def use_sandbox(user_home, monkeypatch):
    """Puts the named one in force, for subprocesses too, or skips the test."""

    def use(name):
        found = first_working((name,))
        if found.backend is None:
            pytest.skip(str(found.passed_over[0]))
        monkeypatch.setenv("SPINE_SANDBOX", name)
        return Sandbox(found.backend)

    return use


@pytest.fixture(params=SANDBOXES)
def sandbox(request, use_sandbox):
    return use_sandbox(request.param)


@pytest.fixture(params=["plain", *SANDBOXES])
def any_sandbox(request, use_sandbox):
    return None if request.param == "plain" else use_sandbox(request.param)
