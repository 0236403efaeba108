"""Builds llama.cpp when a model first needs it, and installs it beside spine-tui.

As a plain dependency it would be compiled whole, in silence, and for those who use a server too.
"""

import asyncio
import hashlib
import importlib
import os
import platform
import re
import shlex
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from spine_tui.llm.provider import ModelError, Progress
from spine_tui.process.cores import usable_cores

REQUIREMENT = "llama-cpp-python>=0.3.38,<0.4"
NEEDS_A_COMPILER = (
    "Running a model here needs llama.cpp, and building that needs a C++ compiler. Install one "
    "(`g++`, or Xcode's command line tools), or start Ollama, LM Studio or llama-server."
)
_RECIPE = Path(__file__).with_name("short_build.cmake")
_BUILD_VARIABLES = ("CMAKE_ARGS", "CC", "CXX", "CFLAGS", "CXXFLAGS")
_STEP = re.compile(rb"\s*\[ *(\d+)(?:/(\d+)|%)\]")  # Ninja's count, or Make's percentage
_MAX_LINE_BYTES = 2**24
_POLL_SECONDS = 0.5

_Report = Callable[[Progress], None]


def is_built() -> bool:
    return find_spec("llama_cpp") is not None


def can_run_models() -> bool:
    """In-process: at once, or after a build."""
    named = os.environ.get("CXX", "").split()[:1]
    return is_built() or any(map(shutil.which, named or ("c++", "g++", "clang++")))


async def ensure_built(report: _Report, *, again: bool = False) -> None:
    """The wheel is kept, so that another environment on this machine only has to install it."""
    if is_built() and not again:
        return
    if not can_run_models():
        raise ModelError(NEEDS_A_COMPILER)
    report(Progress("building"))
    folder = user_cache_path("spine-tui") / "llama" / _fingerprint()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / "lock")
        while not _took(lock):
            await asyncio.sleep(_POLL_SECONDS)
        try:
            await _provide(folder, report, again=again)
        finally:
            lock.release()
    except OSError as error:
        raise ModelError(f"Cannot build llama.cpp in {folder}: {error.strerror}.") from error


async def _provide(folder: Path, report: _Report, *, again: bool) -> None:
    importlib.invalidate_caches()
    if is_built() and not again:  # by the process that we waited for
        return
    (folder / "build.log").unlink(missing_ok=True)
    for left_by_a_kill in folder.glob("tmp*"):
        shutil.rmtree(left_by_a_kill, ignore_errors=True)
    kept = [*folder.glob("*.whl")]
    if again or not kept:
        with tempfile.TemporaryDirectory(dir=folder) as draft:
            # Not through pip's cache: it ignores build options, and other projects read it.
            wanted = ("--no-deps", "--no-cache-dir", "--wheel-dir", draft, REQUIREMENT)
            recipe = f"--config-settings=cmake.define.CMAKE_PROJECT_llama_cpp_INCLUDE={_RECIPE}"
            await _pip(folder, report, "wheel", "--verbose", recipe, *wanted)
            for old in kept:
                old.unlink()
            kept = [wheel.replace(folder / wheel.name) for wheel in Path(draft).glob("*.whl")]
    replacing = ("--force-reinstall", "--no-deps") * is_built()
    await _pip(folder, report, "install", "--no-compile", *replacing, *map(str, kept))
    importlib.invalidate_caches()


def _took(lock: FileLock) -> bool:
    with suppress(Timeout):
        lock.acquire(blocking=False)
    return lock.is_locked


def _fingerprint() -> str:
    """A build is for one kind of processor, and a home folder may be shared by several."""
    features = ""
    with suppress(OSError):
        found = re.search(r"(?m)^(flags|Features)\b.*", Path("/proc/cpuinfo").read_text())
        features = found[0] if found else ""
    chosen = [os.environ.get(name) for name in _BUILD_VARIABLES]
    system = (sys.platform, platform.machine(), platform.libc_ver(), features)
    described = f"{REQUIREMENT}{_RECIPE.read_text()}{chosen}{system}"
    return hashlib.sha256(described.encode()).hexdigest()[:16]


async def _pip(folder: Path, report: _Report, *arguments: str) -> None:
    command, log = [sys.executable, "-P", "-m", "pip", *arguments], folder / "build.log"
    usual = {"CMAKE_BUILD_PARALLEL_LEVEL": str(usable_cores() + 1)}
    process = await asyncio.create_subprocess_exec(
        *command,
        cwd=folder,
        env={**usual, **os.environ, "PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_INPUT": "1"},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        process_group=0,
        limit=_MAX_LINE_BYTES,
    )
    assert process.stdout
    cause = b""
    try:
        with log.open("ab") as written:
            written.write(os.fsencode(f"$ {shlex.join(command)}\n"))
            async for line in process.stdout:
                written.write(line)
                if step := _STEP.match(line):
                    report(Progress("building", int(step[1]), int(step[2] or 100)))
                elif not cause and re.search(rb"(?i)\berror: |CMake Error", line):
                    cause = line.strip()
        await process.wait()
    finally:
        if process.returncode is None:
            # Not SIGKILL, so that Ninja stops its compilers; not SIGINT, which `&` makes it ignore.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            await process.communicate()
    if process.returncode:
        said = cause.decode(errors="replace")[:300].rstrip(".") or "pip failed"
        raise ModelError(
            f"Could not {'build' if arguments[0] == 'wheel' else 'install'} llama.cpp: {said}. "
            f"The whole output is in {log}. Ollama, LM Studio and llama-server need no build."
        )
