"""CMake's CTest, read from its JUnit report."""

import re
import shlex
from pathlib import Path

from spine_tui.checks.explain import Output
from spine_tui.checks.junit import read_junit
from spine_tui.checks.project_files import read_start
from spine_tui.checks.runner import Launch, Place, Report, Runner, with_options
from spine_tui.process.cores import usable_cores

_HAS_TESTS = re.compile(r"(?i)\benable_testing\s*\(|\binclude\s*\(\s*CTest\b")
_STEERS = re.compile(
    r"(?i)\b(?:add_test|set_tests_properties|enable_testing|\w+_discover_tests"
    r"|set_property\s*\(\s*TEST|add_subdirectory\s*\(\s*tests?\b|option\s*\(\s*\w*TEST)[^)]*"
)
_BUILD_STEPS = re.compile(r"^(cmake [^&;|]*&& *)*")
_BUILD_FOLDERS = "build", "build/*", "*build*", "out/build/*"


class CTest(Runner):
    rank = 6
    manifests, builds_nested = ("CMakeLists.txt",), True
    command, readers = "ctest", ("ctest",)
    no_tests = "^No tests were found"

    def detect(self, place: Place) -> str | None:
        folder = place.folder
        lists = (folder / "CMakeLists.txt", *folder.glob("test*/CMakeLists.txt"))
        if not (self.has_manifest(folder) and any(map(_HAS_TESTS.search, map(read_start, lists)))):
            return None
        found = (
            f for name in _BUILD_FOLDERS for f in sorted(folder.glob(f"{name}/CMakeCache.txt"))
        )
        own = next((cache.parent for cache in found if _was_made_for(cache, folder)), None)
        fresh = "build" if not any(folder.glob("build/*")) else "cmake-build-spine"
        build = shlex.quote(str(own.relative_to(folder)) if own else fresh)
        return f"cmake -S . -B {build} && cmake --build {build} && ctest --test-dir {build}"

    def recognises(self, command: str) -> bool:
        return super().recognises(_BUILD_STEPS.sub("", command))

    def lacks(self, error: str, place: Place) -> str:
        if package := re.search(r'Could NOT find (\w+)|file provided by "(\w+)"', error):
            return f"CMake cannot find {package[1] or package[2]}. Install it."
        if "Failed to clone repository" in error or "each download failed" in error.lower():
            advice = place.run_in(place.folder, "cmake -S . -B build")
            return f"CMake has not downloaded all that it needs. {advice}, with the network."
        return ""

    def settings(self, path: str, text: str, command: str) -> object:
        if "ctest" in command and (Path(path).name == "CMakeLists.txt" or path.endswith(".cmake")):
            return [part.split() for part in _STEERS.findall(text)]
        return None

    def adapt(self, command: str, launch: Launch) -> str:
        options = ["--output-on-failure", "--output-junit", f"{launch.scratch}/ctest.xml"]
        names = (re.sub(r"[^\w :/-]", r"\\\g<0>", name) for name in launch.only)
        return with_options(
            command, *options, *["-R", f"^({'|'.join(names)})$"] * bool(launch.only)
        )

    def environment(self, launch: Launch) -> dict[str, str]:
        return {"CMAKE_BUILD_PARALLEL_LEVEL": str(usable_cores())}

    def silence(self, printed: str, launch: Launch) -> float | None:
        """One of its tests is often a whole program of them."""
        return 4 if re.search(r"\n +Start +\d+: .*\n$", printed[-1_000:]) else None

    def read(self, output: Output) -> Report | None:
        return read_junit([output.scratch / "ctest.xml"], output)


def _was_made_for(cache: Path, folder: Path) -> bool:
    """CMake refuses a build folder that was moved."""
    return f"CMAKE_HOME_DIRECTORY:INTERNAL={folder}\n" in read_start(cache)
