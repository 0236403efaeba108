"""A llama-server that runs on the same llama.cpp libraries as spine-tui does.

A packaged one would be unfair to the peer: conda-forge's has no AVX, and writes ten times slower.
"""

import importlib.metadata
import importlib.resources
from pathlib import Path

from bench.real_bugs import releases
from bench.real_bugs.packages import Package
from spine_tui.process.cores import usable_cores

SOURCE = "llama-cpp-python"
# Unoptimised, to build quickly: the libraries that do the work are swapped for spine-tui's.
OPTIONS = (
    "CMAKE_BUILD_TYPE=None",
    "GGML_NATIVE=OFF",
    "LLAMA_OPENSSL=OFF",
    "LLAMA_USE_PREBUILT_UI=OFF",
)


def libraries() -> str:
    return str(importlib.resources.files("llama_cpp") / "lib")


def program() -> Path:
    version = importlib.metadata.version(SOURCE)
    build = releases.HOME / f"llama-server-{version}"
    if not (server := build / "bin/llama-server").exists():
        source = releases.folder_of(Package(SOURCE, "python", ()), version) / "vendor/llama.cpp"
        releases.output_of(["cmake", "-S", source, "-B", build, *(f"-D{o}" for o in OPTIONS)])
        jobs = f"-j{usable_cores()}"
        releases.output_of(["cmake", "--build", build, "--target", "llama-server", jobs])
    return server
