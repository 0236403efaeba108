"""Debian's sources and libraries, fetched by an apt that keeps its state in the cache.

The mirror is the one that this machine's apt uses. Nothing is installed on the system.
"""

import re
import tempfile
from datetime import date
from functools import cache
from pathlib import Path

from filelock import FileLock

from bench.projects.project import HOME
from bench.real_bugs.releases import output_of
from bench.sources import unpack

ROOT = HOME / "_debian"  # libraries are unpacked here, as they would be in /
_APT = HOME / "_apt"
_LIBRARY_SUITE = "bookworm"  # its Java and Ruby libraries suit Java 17 and Ruby 3.1
_SOURCE_SUITES = ("bookworm", "trixie")
_KEYS = "[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"


@cache
def _apt() -> list[str]:
    uris = output_of(["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"])
    mirror = next((uri for uri in uris.split() if uri.endswith("/debian/")), None)
    if not mirror:
        raise RuntimeError("This machine's apt has no Debian mirror.")
    lines = [f"deb {_KEYS} {mirror} {_LIBRARY_SUITE} main\n"]
    lines += [f"deb-src {_KEYS} {mirror} {suite} main\n" for suite in _SOURCE_SUITES]
    for folder in ("lists/partial", "archives/partial"):
        (_APT / folder).mkdir(parents=True, exist_ok=True)
    (_APT / "sources.list").write_text("".join(lines))
    (_APT / "status").touch()
    options = [
        f"Dir::Etc::sourcelist={_APT}/sources.list",
        "Dir::Etc::sourceparts=-",
        f"Dir::State::lists={_APT}/lists",
        f"Dir::State::status={_APT}/status",
        f"Dir::Cache={_APT}",
        "Dir::Cache::pkgcache=pkgcache.bin",  # containers turn it off
        "Acquire::GzipIndexes=false",
    ]
    apt = ["apt-get", "-qq", *(f"-o{option}" for option in options)]
    with FileLock(_APT / "update.lock"):  # apt would refuse a second command
        if not (stamp := _APT / f"updated-{date.today()}").exists():
            output_of([*apt, "update"])
            stamp.touch()
    return apt


def fetch_source(name: str, version: str, folder: Path) -> None:
    """The upstream archive alone, without Debian's patches."""
    listed = output_of([*_apt(), "source", "--only-source", "--print-uris", f"{name}={version}"])
    found = re.search(r"^'(\S+)' (\S+\.orig\.tar\.\w+) \d+ (\S+)$", listed, re.MULTILINE)
    if not found:
        raise RuntimeError(f"Debian has no upstream archive of {name} {version}.")
    uri, file, checksum = found.groups()
    with tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch, file)
        output_of(["/usr/lib/apt/apt-helper", "download-file", uri, archive, checksum])
        unpack(archive, folder)


def add_libraries(names: tuple[str, ...]) -> None:
    """With what they depend on, apart from native code such as the Java and Ruby runtimes."""
    done = ROOT / "unpacked"
    done.mkdir(parents=True, exist_ok=True)
    if all((done / name).exists() for name in names):
        return
    listed = output_of([*_apt(), "install", "--print-uris", "--no-install-recommends", *names])
    portable = re.findall(r"' ([^_\s]+)_\S+_all\.deb ", listed)
    wanted = [
        name
        for name in portable
        if (name in names or re.fullmatch(r"lib.*-java|junit\d?|ruby-.*", name))
        and not (done / name).exists()
    ]
    with tempfile.TemporaryDirectory() as scratch:
        output_of([*_apt(), "download", *wanted], scratch)
        for package in Path(scratch).iterdir():
            output_of(["dpkg-deb", "--extract", package, ROOT])
    for name in wanted:
        (done / name).touch()
