"""Confines a command on macOS, with a profile for `sandbox-exec`. It has never run on a Mac."""

import os
import tempfile
from pathlib import Path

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

_PROGRAM = "/usr/bin/sandbox-exec"  # not by PATH, which may name a folder of the project

# Few services are named: others would start a program or read the keychain on a command's behalf.
_START = """\
(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty mach-host*)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.PowerManagement.control"))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"""
_NETWORK = """\
(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.networkd")
  (global-name "com.apple.ocspd")
  (global-name "com.apple.trustd.agent"))"""
# Resolving a path looks at each folder on the way, also the hidden ones.
_END = """\
(allow file-read-metadata)
(deny file-read* (regex #"^/dev/ttys[0-9]+$"))
(allow file-read* file-write* file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (literal "/dev/dtracehelper")
  (subpath "/dev/fd")
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))"""
_CLOSED = "(deny file-read* file-write* (subpath {0}))"
_RULES = {
    Mode.HIDDEN: _CLOSED,
    Mode.SECRET: _CLOSED,
    Mode.READ: "(allow file-read* (subpath {0}))\n(deny file-write* (subpath {0}))",
    Mode.WRITE: "(allow file-read* file-write* (subpath {0}))",
}
_OWN_SOCKETS = """\
(allow network-bind network-inbound (local unix-socket (subpath {0})))
(allow network-outbound (remote unix-socket (subpath {0})))"""


class Seatbelt(Backend):
    name = "sandbox-exec"

    def probe(self) -> tuple[Gap, ...]:
        """With a whole profile, so that one that this macOS rejects counts as no sandbox."""
        if not os.access(_PROGRAM, os.X_OK):
            raise UnavailableError(f"there is no {_PROGRAM}")
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name).resolve()
            wrapper = self.wrap(
                Sandbox(self, network=True), Invocation("", folder, os.environ, folder)
            )
            if said := failure_of(wrapper):
                raise UnavailableError(f"sandbox-exec does not work here ({said})")
        return (
            Gap("untested", "anything for certain, as it is untested"),
            Gap("loopback open", "services on this machine's loopback"),
            Gap("names open", "whether a hidden file exists, and its size"),
        )

    def wrap(self, sandbox: Sandbox, invocation: Invocation) -> Wrapper:
        view = View(sandbox, invocation)
        names: dict[Path, str] = {}

        def parameter(path: Path) -> str:
            """A path is never part of the profile, so no name can be read as a rule."""
            name = names.setdefault(path, f"PATH_{len(names)}")
            return f'(param "{name}")'

        # The last rule that matches decides, so the deepest come last.
        rules = [_RULES[mode].format(parameter(path)) for path, mode in sorted(view.rules.items())]
        # Rules go by name, so moving a folder would carry what it holds out from under them.
        guarded = (path for path, mode in view.rules.items() if mode < Mode.WRITE)
        around = {up for path in guarded for up in path.parents if view.mode(up) is Mode.WRITE}
        rules += [f"(deny file-write-unlink (literal {parameter(up)}))" for up in sorted(around)]
        rules.append(_OWN_SOCKETS.format(parameter(invocation.scratch)))
        profile = "\n".join([_START, *[_NETWORK] * sandbox.network, *rules, _END])
        values = [f"-D{name}={path}" for path, name in names.items()]
        env = view.env | view.private_home(invocation.scratch)
        return Wrapper([_PROGRAM, "-p", profile, *values, "--"], env)
