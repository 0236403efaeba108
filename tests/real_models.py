"""Fixtures for tests that run real models. Models are pulled once, into the user's own cache."""

import asyncio
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import closing, contextmanager, suppress

import httpx
import platformdirs
import pytest

from spine_tui.llm.models.catalog import REFERENCE_MODEL
from spine_tui.llm.registry import pull_model
from spine_tui.process.cores import usable_cores

CHATML = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
    "<|im_start|>assistant\n"
)
SERVERS = ("llama-server", "ollama")


def pytest_configure(config):
    config.addinivalue_line("markers", "cold: counts the tokens read, so it gets no saved prompts")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _pulled(name):
    pytest.importorskip("llama_cpp", reason="the `llama` extra is not installed")
    return asyncio.run(pull_model(name, lambda _: None))


@pytest.fixture(scope="session")
def tiny_gguf():
    """Good for plumbing, not for ability."""
    return _pulled("smollm2-135m")


@pytest.fixture(scope="session")
def reference_gguf():
    return _pulled(REFERENCE_MODEL)


@pytest.fixture(autouse=True)
def _lasting_prompts(request, user_home, monkeypatch):
    """The reference model reads each prompt once on a machine, as it does for a user."""
    if "reference_gguf" in request.fixturenames and not request.node.get_closest_marker("cold"):
        folder = platformdirs.user_cache_path("spine-tui") / "test-prompts"
        monkeypatch.setenv("SPINE_PROMPT_CACHE_DIR", str(folder))


class RealServer:
    """On a free loopback port."""

    health = ""

    def __init__(self, home):
        self.port = free_port()
        self.url = self.address = f"http://127.0.0.1:{self.port}"
        self._home = home
        self.log = home / "server.log"

    def _start(self, command, env):
        with self.log.open("wb") as log:
            self._process = subprocess.Popen(
                command, env=env, stdout=log, stderr=log, start_new_session=True
            )

    def wait_until_up(self):
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline and self._process.poll() is None:
            with suppress(httpx.TransportError):
                if httpx.get(self.url + self.health, trust_env=False).is_success:
                    return
            time.sleep(0.1)
        pytest.fail(f"The server did not start:\n{self.log.read_text()}")

    def close(self):
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)  # its model runners too
        self._process.wait()
        shutil.rmtree(self._home / "models", ignore_errors=True)


class RealLlamaServer(RealServer):
    health = "/health"
    spec = "openai:"

    def __init__(self, home, gguf_path, window):
        super().__init__(home)
        self.address = f"{self.url}/v1"
        options = f"--host 127.0.0.1 --port {self.port} -c {window} -np 1 -t {usable_cores()}"
        command = [_program("llama-server"), "-m", gguf_path, *options.split()]
        self._start(command, {"HOME": str(home)})
        self.environment = {"OPENAI_BASE_URL": self.address}


class RealOllama(RealServer):
    health = "/api/version"

    def __init__(self, home):
        super().__init__(home)
        self.environment = {"OLLAMA_HOST": self.url}
        self._env = self.environment | {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "OLLAMA_MODELS": str(home / "models"),
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_DEBUG": "1",  # only its log tells of cache hits
        }
        self._start([_program("ollama"), "serve"], self._env)

    def create(self, name, gguf_path, template=CHATML, more=""):
        """Import a GGUF file, to be opened as `ollama:NAME`."""
        modelfile = self._home / "Modelfile"
        modelfile.write_text(f'FROM {gguf_path}\nTEMPLATE """{template}"""\n{more}\n')
        command = [_program("ollama"), "create", name, "-f", modelfile]
        done = subprocess.run(command, env=self._env, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        self.spec = f"ollama:{name}"


def _program(name):
    return shutil.which(name) or pytest.fail(f"`{name}` is not on PATH. `.ci/servers` installs it.")


@contextmanager
def running(kind, home, gguf_path, window, name, template=CHATML):
    """Only Ollama needs a name and a template, as it does not read the file's own."""
    is_ollama = kind == "ollama"
    server = RealOllama(home) if is_ollama else RealLlamaServer(home, gguf_path, window)
    with closing(server):
        server.wait_until_up()
        if is_ollama:
            server.create(name, gguf_path, template)
        yield server
