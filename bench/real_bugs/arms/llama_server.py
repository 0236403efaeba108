"""llama-server on loopback."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from bench.real_bugs.arms import child, llama_build
from spine_tui.process.cores import usable_cores

WINDOW = 16384
BATCH = 256  # it reports progress only between batches


@contextmanager
def serving(
    gguf: Path, home: Path, batch: int | None = BATCH, slots: int | None = 1
) -> Iterator[str]:
    """Gives its address, once the model is loaded. None leaves the server's default."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    options = f"--host 127.0.0.1 --port {port} -c {WINDOW} -t {usable_cores()} --jinja"
    command = [llama_build.program(), "-m", gguf, *options.split()]
    command += ["-b", str(batch)] * bool(batch) + ["-np", str(slots)] * bool(slots)
    # GCC 12's AMX code crashes. spine-tui recovers by loading in this way too.
    command += ["--no-repack"] * ("amx_int8" in Path("/proc/cpuinfo").read_text())
    environment = {"LD_LIBRARY_PATH": llama_build.libraries(), "HOME": str(home)}
    with child.started(command, home, environment, home / "server") as process:
        deadline = time.monotonic() + 120
        while not _is_up(url):
            if child.ended(process, 0.1) or time.monotonic() > deadline:
                log = (home / "server.err").read_text(errors="replace")
                raise RuntimeError(f"llama-server did not start:\n{log[-2000:]}")
        yield url
        process.kill()  # or it finishes its batch, on the arm's clock


def _is_up(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/health", trust_env=False).is_success
    return False
