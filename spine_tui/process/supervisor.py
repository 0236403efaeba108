"""Runs one program and ends everything that it started: `python supervisor.py PROGRAM ARG...`.

This is a process of its own so that it outlives a killed spine-tui. Its stdin is a lifeline: the
end of that stream, by request or by the parent's death, ends the program. It starts once for every
command, so it keeps to a few quick imports from the standard library.
"""

import os
import select
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal  # the same without enums, which would double our start-up

_LIFELINE = 0
_PR_SET_CHILD_SUBREAPER = 36


def _adopt_orphans() -> None:
    """Linux then hands us the processes that detach themselves, instead of handing them to init."""
    import ctypes

    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _volunteer_for_oom_kill(pid: int) -> None:
    """When memory runs out, the command should go before the model or the user's editor."""
    try:
        with open(f"/proc/{pid}/oom_score_adj", "wb") as file:  # noqa: PTH123
            file.write(b"1000")
    except OSError:
        return


def _wait(pid: int, wakeup: int) -> int:
    """The program's exit code as a shell would give it, unless we are told to stop first."""
    while True:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == pid:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code
        if ended:
            continue
        ready, _, _ = select.select([_LIFELINE, wakeup], [], [])
        if _LIFELINE in ready or set(os.read(wakeup, 4096)) != {signal.SIGCHLD}:
            return 128 + signal.SIGKILL


def _children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        try:
            with open(f"/proc/{name}/stat", "rb") as file:  # noqa: PTH123
                if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    found.append(int(name))
        except (OSError, IndexError):
            continue
    return found


def _end_adopted() -> None:
    """Each death hands us the next generation, so repeat until there is no child at all."""
    try:
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            for pid in _children():
                os.kill(pid, signal.SIGKILL)
            os.wait()
    except (ChildProcessError, PermissionError):
        return


def _main(argv: list[str]) -> int:
    wakeup, wakeup_writer = os.pipe()
    os.set_blocking(wakeup_writer, False)
    signal.set_wakeup_fd(wakeup_writer, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    if sys.platform == "linux":
        _adopt_orphans()
    try:
        pid = os.posix_spawnp(
            argv[0],
            argv,
            os.environ,
            file_actions=[(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)],
            setpgroup=0,
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these two
        )
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}", file=sys.stderr)
        return 127
    _volunteer_for_oom_kill(pid)
    code = _wait(pid, wakeup)
    try:  # noqa: SIM105
        os.killpg(pid, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        pass
    if sys.platform == "linux":
        _end_adopted()
    return code


if __name__ == "__main__":
    os._exit(_main(sys.argv[1:]))  # there is nothing to tidy up
