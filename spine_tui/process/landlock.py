"""Confines a command with Landlock, which needs no privilege and no namespace.

Its rules only ever allow, for a folder and all below it. A folder with something to protect in it
is therefore allowed entry by entry, and nothing can be made or removed directly in it.
"""

import contextlib
import functools
import os
import re
import stat
import sys
import threading
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from spine_tui.process.git_hooks import GitHooks
from spine_tui.process.sandbox import (
    Backend,
    Gap,
    Invocation,
    Sandbox,
    UnavailableError,
    Wrapper,
    failure_of,
)
from spine_tui.process.view import Mode, View

_RESTRICT = [sys.executable, "-I", "-S", str(Path(__file__).with_name("restrict.py"))]
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
_FIRST_PORT = 1024

# The ABI version that brought each.
_TRUNCATE, _TCP, _SCOPES, _NAMED_SOCKETS, _UDP = 3, 4, 6, 9, 10
# From linux/landlock.h. The binding has no names for them yet.
_RESOLVE_UNIX = 1 << 16
_CONNECT_SEND_UDP = 1 << 3


class Landlock(Backend):
    name = "Landlock"

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._ports: tuple[tuple[int, frozenset[int]], int] | None = None

    def probe(self) -> tuple[Gap, ...]:
        if sys.platform != "linux":
            raise UnavailableError("Landlock needs Linux")
        import py_landlock

        try:
            abi = _abi()
            if abi < _TRUNCATE:
                raise UnavailableError(
                    f"this kernel's Landlock (ABI {abi}) cannot stop a file from being emptied",
                    "Landlock needs Linux 6.2 or later.",
                )
            ruleset = _file_rules(abi, {Path("/"): Mode.READ})
        except py_landlock.LandlockError as error:
            raise UnavailableError(f"Landlock does not work here ({error})") from error
        try:
            if said := failure_of(_wrapper([ruleset], {})):
                raise UnavailableError(f"Landlock does not work here ({said})")
        finally:
            os.close(ruleset)
        return tuple(_gaps(abi))

    def wrap(self, sandbox: Sandbox, invocation: Invocation) -> Wrapper:
        import py_landlock

        view, abi, root = View(sandbox, invocation), _abi(), invocation.root
        env = view.env | view.private_home(invocation.scratch)
        rules = view.rules | {Path("/dev"): Mode.HIDDEN}
        rules |= {Path("/dev", name): Mode.WRITE for name in _DEVICES}
        shared_memory = Path("/dev/shm")  # Python's process pools need it
        if not any(shared_memory in path.parents for path in rules):
            rules.setdefault(shared_memory, Mode.WRITE)
        if sandbox.trusted:  # or it could not make a file at the top of the project
            for name in (".git", ".spine", *sandbox.read_only):
                rules.pop(root / name, None)
        with contextlib.ExitStack() as undo:
            try:
                rulesets = [_file_rules(abi, rules)]
                undo.callback(os.close, rulesets[0])
                if abi >= _TCP and not sandbox.network:
                    rulesets.append(self._port_rules(abi, _taken_ports(invocation.env)))
            except py_landlock.LandlockError as error:
                raise OSError(f"Landlock refused its rules ({error})") from error
            undo.pop_all()
        wrapper = _wrapper(rulesets, env)
        is_open = sandbox.trusted and not sandbox.checkout and (root / ".git").exists()
        return replace(wrapper, finish=GitHooks(root).restore) if is_open else wrapper

    def _port_rules(self, abi: int, taken: frozenset[int]) -> int:
        """There is a rule for each port, so they are kept until a service starts or stops."""
        with self._lock:
            if self._ports is None or self._ports[0] != (abi, taken):
                stale, self._ports = self._ports, ((abi, taken), _port_rules(abi, taken))
                if stale:
                    os.close(stale[1])
            return os.dup(self._ports[1])


@functools.cache
def _abi() -> int:
    import py_landlock

    return py_landlock.get_abi_version()


def _gaps(abi: int) -> Iterator[Gap]:
    if abi < _TCP:
        yield Gap("network open", "the network")
    if abi < _NAMED_SOCKETS:
        yield Gap("sockets open", "Unix sockets, so Docker or D-Bus would act for a command")
    if abi >= _TCP:
        yield Gap("high ports open", f"other hosts' ports from {_FIRST_PORT} up")
    if _TCP <= abi < _UDP:
        yield Gap("UDP open", "UDP")
    if abi < _SCOPES:
        yield Gap("signals open", "signals to your other processes")
    yield Gap("file modes open", "files' modes and times, and /dev/shm")
    yield Gap(".git open to !", ".git and .spine, from your own commands and from installs")


def _wrapper(rulesets: list[int], env: Mapping[str, str]) -> Wrapper:
    return Wrapper([*_RESTRICT, ",".join(map(str, rulesets))], env, rulesets)


def _file_rules(abi: int, rules: Mapping[Path, Mode]) -> int:
    from py_landlock import AccessFs as Fs
    from py_landlock import PathBeneathAttr, RulesetAttr, add_rule, create_ruleset
    from py_landlock.abi import ABIVersion, get_supported_fs, get_supported_scope

    known = get_supported_fs(ABIVersion(abi))
    on_files = Fs.EXECUTE | Fs.READ_FILE | Fs.WRITE_FILE | Fs.TRUNCATE
    rights = {
        Mode.SECRET: Fs.READ_DIR,
        Mode.READ: Fs.READ_DIR | Fs.READ_FILE | Fs.EXECUTE,
        Mode.WRITE: known & ~(Fs.MAKE_CHAR | Fs.MAKE_BLOCK | Fs.IOCTL_DEV),
    }
    # No rule allows a named socket, which leaves only those that the command makes itself.
    handled = int(known) | (_RESOLVE_UNIX if abi >= _NAMED_SOCKETS else 0)
    ruleset = create_ruleset(RulesetAttr(handled, 0, get_supported_scope(ABIVersion(abi))))
    for path, mode in _grants(rules):
        with contextlib.suppress(FileNotFoundError, PermissionError, NotADirectoryError):
            place = os.open(path, os.O_PATH | os.O_NOFOLLOW)
            try:
                kind = os.fstat(place).st_mode
                allowed = rights[mode] if stat.S_ISDIR(kind) else rights[mode] & on_files
                if allowed and not stat.S_ISLNK(kind):
                    add_rule(ruleset, PathBeneathAttr(allowed, place))
            finally:
                os.close(place)
    return ruleset


def _grants(rules: Mapping[Path, Mode]) -> Iterator[tuple[Path, Mode]]:
    least: dict[Path, Mode] = {}  # of all the rules below each folder
    for path, mode in rules.items():
        for folder in path.parents:
            least[folder] = min(mode, least.get(folder, mode))
    pending = [(path, mode) for path, mode in rules.items() if mode >= Mode.READ]
    while pending:
        path, mode = pending.pop()
        if (throughout := min(mode, least.get(path, mode))) is not Mode.HIDDEN:
            yield path, throughout
        if throughout < mode:
            with contextlib.suppress(OSError):
                pending += [(entry, mode) for entry in path.iterdir() if entry not in rules]


def _port_rules(abi: int, taken: frozenset[int]) -> int:
    """Rules know ports, not hosts. A test's own server may be on any high port that is free."""
    from py_landlock import (
        AccessFs,
        AccessNet,
        NetPortAttr,
        PathBeneathAttr,
        RulesetAttr,
        add_rule,
        create_ruleset,
    )

    connect = int(AccessNet.CONNECT_TCP) | (_CONNECT_SEND_UDP if abi >= _UDP else 0)
    ruleset = create_ruleset(RulesetAttr(AccessFs.REFER, connect, 0))
    top = os.open("/", os.O_PATH)
    try:  # every layer forbids a move between folders unless it says otherwise
        add_rule(ruleset, PathBeneathAttr(AccessFs.REFER, top))
    finally:
        os.close(top)
    for port in range(_FIRST_PORT, 2**16):
        if port not in taken:
            add_rule(ruleset, NetPortAttr(connect, port))
    return ruleset


def _taken_ports(env: Mapping[str, str]) -> frozenset[int]:
    """Those of this machine's services, and of a proxy, which would lead anywhere."""
    proxies = " ".join(value for name, value in env.items() if name.lower().endswith("_proxy"))
    ports = set(map(int, re.findall(r":(\d{1,5})\b", proxies)))
    for table, listening in (("tcp", "0A"), ("tcp6", "0A"), ("udp", "07"), ("udp6", "07")):
        with contextlib.suppress(OSError):
            rows = map(str.split, Path("/proc/net", table).read_text().splitlines()[1:])
            ports |= {int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == listening}
    return frozenset(ports)
