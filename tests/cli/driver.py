"""Runs `spine-tui` in the current folder: in this process for speed, or as a real one."""

import io
import json
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest import mock

from spine_tui.cli import main
from spine_tui.settings.approvals import user_folder
from spine_tui.workspace.pool import pool_folder
from tests.projects import PYTHON, TASK, UNITTEST
from tests.scripted import PATIENCE

PROGRAM = str(Path(sys.executable).with_name("spine-tui"))
UNASKED = ("--posture", "autonomous")
main.build = cache(main.build)  # a real process builds its parser once, and so should this one


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def events(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def all(self, name):
        return [event for event in self.events if event["event"] == name]

    @property
    def report(self):
        last = self.events[-1]
        assert last["event"] == "report", self.err
        return last

    @property
    def id(self):
        return self.report["work_id"]

    @property
    def outcome(self):
        return self.code, self.report["status"]

    @property
    def gate(self):
        return self.all("gate_opened")[-1]

    @property
    def phases(self):
        return [event["phase"] for event in self.all("phase_finished")]

    @property
    def output(self):
        """What the last command printed."""
        return self.all("effect_finished")[-1]["output"]


def spine(*arguments, stdin=b""):
    out, err = io.StringIO(), io.StringIO()
    typed = io.TextIOWrapper(io.BytesIO(stdin if isinstance(stdin, bytes) else stdin.encode()))
    with redirect_stdout(out), redirect_stderr(err), mock.patch("sys.stdin", typed):
        try:
            code = main.run([*map(str, arguments)])
        except SystemExit as usage:
            code = usage.code
    return Result(code, out.getvalue(), err.getvalue())


def run_arguments(*options, task=TASK, check=UNITTEST):
    return "run", task, *UNASKED, "--json", *(["--check", check] if check else []), *options


def run(*options, **named):
    return spine(*run_arguments(*options, **named))


def resume(work_id, *options):
    return spine("resume", work_id, "--json", *options)


def status(*work_id):
    return json.loads(spine("status", "--json", *work_id).out)


def execute(command, *options):
    return spine("exec", "--json", *options, "--", command)


def approved(command, *options):
    """Runs a command, saying yes if asked."""
    result = execute(command, *options)
    return resume(result.id, "--approve") if result.code == 3 else result


def patch(file, search, replace, *options):
    return spine("patch", file, *options, stdin=json.dumps({"search": search, "replace": replace}))


def configure(text):
    """Writes the user's own config."""
    user_folder().mkdir(parents=True, exist_ok=True)
    (user_folder() / "config.yaml").write_text(text)


def in_place(shop):
    """A check that no working copy can serve, so that candidates are tried in the checkout."""
    configure("sandbox: false")
    return f"cd {shop.root} && {UNITTEST}"


@contextmanager
def started(*arguments, wrapper=(), **options):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*wrapper, PROGRAM, *arguments], text=True, **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process):
    out, err = process.communicate(timeout=PATIENCE)
    assert "Traceback" not in err, err
    return Result(process.returncode, out, err)


def spawn(*arguments, **options):
    with started(*arguments, **options) as process:
        return finish(process)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class Hold:
    """A shell command that waits until the test lets it go.

    It signals in build output, which is no part of a patch, and listens among the dependencies,
    which a working copy borrows from the checkout.
    """

    waiting = (
        "{ mkdir -p .tox; touch .tox/held; "
        "until [ -e site-packages/released ]; do sleep 0.02; done; }"
    )

    def __init__(self, shop):
        self._shop = shop
        for name in (".tox", "site-packages"):
            (shop / name).mkdir()

    def wait(self):
        held = self._shop / ".tox/held"
        wait_until(lambda: held.exists() or any(pool_folder().glob("*/*/.tox/held")))

    def release(self):
        (self._shop / "site-packages/released").touch()


class HeldCheck(Hold):
    """The shop's check, which waits once a patch has landed, or else with one in the copy."""

    def __init__(self, shop, *, landed=True):
        super().__init__(shop)
        elsewhere = "[ ! -e .spine ]" if landed else "[ -e .spine ]"
        unpatched = "grep -q -e 'amount + amount' -e 'cannot be parsed' cart.py"
        script = f"{unpatched} || {elsewhere} || {self.waiting}; {PYTHON} -m unittest"
        self.command = f"sh -c {shlex.quote(script)}"
