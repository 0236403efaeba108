"""Becomes a program under Landlock: `python restrict.py RULESET,... PROGRAM ARG...`.

The rulesets are open descriptors. It starts once for every command, so it makes its three calls
itself: importing the binding would take several times as long as all the rest.
"""

import ctypes
import os
import signal
import sys

_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION_3 = 0x20080522
_LANDLOCK_RESTRICT_SELF = 446


def _require(result: int) -> None:
    if result < 0:
        raise OSError(os.strerror(ctypes.get_errno()))


def _main(rulesets: str, *argv: str) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    _require(libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))
    # Root would otherwise keep powers that Landlock does not govern, such as loading a module.
    _require(libc.capset((ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3), (ctypes.c_uint32 * 6)()))
    for ruleset in map(int, rulesets.split(",")):
        _require(libc.syscall(*map(ctypes.c_long, (_LANDLOCK_RESTRICT_SELF, ruleset, 0))))
        os.close(ruleset)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these two
        signal.signal(number, signal.SIG_DFL)
    os.execv(argv[0], argv)


if __name__ == "__main__":
    try:
        _main(*sys.argv[1:])
    except OSError as error:
        print(f"landlock: {error}", file=sys.stderr)
        sys.exit(126)
