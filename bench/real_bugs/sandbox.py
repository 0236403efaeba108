"""Runs a command where it sees only one folder and the system's programs, with no network."""

import os
import shutil
import site
import sys
from pathlib import Path

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
_SETTINGS = ("/etc/passwd", "/etc/group", "/etc/ssl/openssl.cnf")


def confined(folder: Path) -> list[str]:
    """What goes before the command."""
    return [*enclosure(folder), "--chdir", str(folder)]


def enclosure(folder: Path) -> list[str]:
    node = Path(shutil.which("node") or "/usr/bin/node").resolve()
    command = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    command += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]
    for path in (*_SYSTEM, *_SETTINGS, sys.base_prefix, str(node)):
        command += ["--ro-bind-try", path, path]
    # Libraries of the machine's own could include a fixed copy of the package.
    libraries = [*site.getsitepackages([sys.base_prefix]), "/usr/lib/python3/dist-packages"]
    libraries += ["/usr/lib/node_modules", "/usr/local/lib/node_modules", "/usr/share/nodejs"]
    for path in filter(os.path.isdir, libraries):
        command += ["--tmpfs", path]
    command += ["--bind", str(folder), str(folder), "--clearenv"]
    settings = {
        "PATH": f"{folder}/.venv/bin:{folder}/node_modules/.bin:{node.parent}:/usr/bin:/bin",
        "HOME": "/tmp",
        "LANG": "C.UTF-8",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    for name, value in settings.items():
        command += ["--setenv", name, value]
    return command
