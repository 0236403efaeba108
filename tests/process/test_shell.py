import asyncio
import os
import subprocess
import sys
import uuid

import psutil
import pytest

from spine_tui.process.shell import MAX_OUTPUT_CHARS, CommandStartError, run_command
from tests.checks.support import PYTHON


class Sleepers:
    """A command that leaves a background job and, on Linux, a daemon in a session of its own."""

    def __init__(self, root):
        self._tag = f"sleeper-{uuid.uuid4().hex}"
        self._root = root
        script = "import os,sys,time; {}open(sys.argv[1],'w').close(); time.sleep(300)"
        detach = "os.fork() and os._exit(0); os.setsid(); " if sys.platform == "linux" else ""
        self.command = (
            f'{PYTHON} -c "{script.format("")}" a {self._tag} & '
            f'{PYTHON} -c "{script.format(detach)}" b {self._tag} & '
            "until [ -e a -a -e b ]; do sleep 0.05; done; "
        )

    def started(self):
        return (self._root / "a").exists() and (self._root / "b").exists()

    def alive(self):
        lines = (each.info["cmdline"] or [] for each in psutil.process_iter(["cmdline"]))
        return [line for line in lines if self._tag in " ".join(line)]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.05)


async def test_gives_both_streams_and_the_exit_code(tmp_path, any_sandbox):
    command = r"pwd; printf 'é\377\n' >&2; exit 3"
    result = await run_command(command, tmp_path, timeout=60, sandbox=any_sandbox)
    assert (result.exit_code, result.output) == (3, f"{tmp_path.resolve()}\né\ufffd\n")


async def test_a_signal_is_reported_as_a_shell_would(tmp_path):
    assert (await run_command("kill -9 $$", tmp_path, timeout=60)).exit_code == 137


async def test_a_closed_pipe_ends_its_writer_quietly(tmp_path):
    assert (await run_command("yes | head -1", tmp_path, timeout=60)).output == "y\n"


async def test_has_no_stdin_and_no_terminal(tmp_path, any_sandbox):
    command = "cat; read answer || echo no-stdin; (: </dev/tty) 2>/dev/null || echo no-terminal"
    result = await run_command(command, tmp_path, timeout=60, sandbox=any_sandbox)
    assert result.output == "no-stdin\nno-terminal\n"


async def test_git_commit_does_not_wait_for_the_users_editor(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_EDITOR", "sleep 300;")
    command = "git init -q . && git -c user.name=a -c user.email=a@b commit --allow-empty"
    result = await run_command(command, tmp_path, timeout=60)
    assert result.exit_code == 1
    assert "-m" in result.output


async def test_provider_keys_are_withheld(tmp_path, monkeypatch):
    for name in ("OPENAI_API_KEY", "MY_KEY", "ORDINARY"):
        monkeypatch.setenv(name, name.lower())
    result = await run_command(
        "echo $OPENAI_API_KEY $MY_KEY $ORDINARY $ADDED",
        tmp_path,
        timeout=60,
        env={"ADDED": "added"},
        hidden_variables=["MY_KEY"],
    )
    assert result.output == "ordinary added\n"


async def test_long_output_keeps_both_ends_and_marks_the_gap(tmp_path):
    output = (await run_command("seq 1 500000", tmp_path, timeout=60)).output
    assert output.startswith("1\n2\n") and output.endswith("499999\n500000\n")
    assert "characters left out" in output
    assert len(output) < MAX_OUTPUT_CHARS + 100


async def test_endless_output_times_out(tmp_path):
    result = await run_command("yes", tmp_path, timeout=0.5)
    assert result.exit_code is None
    assert len(result.output) < MAX_OUTPUT_CHARS + 100


async def test_returns_when_the_shell_exits_and_leaves_nothing(tmp_path, any_sandbox):
    sleepers = Sleepers(tmp_path)
    command = sleepers.command + "echo ok"
    result = await run_command(command, tmp_path, timeout=60, sandbox=any_sandbox)
    assert (result.exit_code, result.output) == (0, "ok\n")
    assert not sleepers.alive()


async def test_ending_early_leaves_nothing(tmp_path, any_sandbox):
    sleepers = Sleepers(tmp_path)
    result = await run_command(
        sleepers.command + "trap '' TERM; echo waiting; sleep 300",
        tmp_path,
        timeout=60,
        sandbox=any_sandbox,
        is_stuck=lambda output, _: "waiting" in output,
    )
    assert (result.exit_code, result.output) == (None, "waiting\n")
    assert not sleepers.alive()


async def test_cancelling_leaves_nothing(tmp_path, any_sandbox):
    sleepers = Sleepers(tmp_path)
    open_files = psutil.Process().num_fds()
    task = asyncio.create_task(
        run_command(sleepers.command + "sleep 300", tmp_path, timeout=300, sandbox=any_sandbox)
    )
    await until(sleepers.started)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert not sleepers.alive()
    assert psutil.Process().num_fds() <= open_files


async def test_killing_us_leaves_nothing(tmp_path, any_sandbox):
    sleepers = Sleepers(tmp_path)
    script = f"""
import asyncio, os, pathlib
from spine_tui.process.backends import find_confinement
from spine_tui.process.shell import Sandbox, run_command
sandbox = Sandbox(find_confinement().backend) if {bool(any_sandbox)} else None
root = pathlib.Path({str(tmp_path)!r})
asyncio.run(run_command(os.environ["COMMAND"], root, timeout=300, sandbox=sandbox))
"""
    env = {**os.environ, "COMMAND": sleepers.command + "sleep 300"}
    with subprocess.Popen([sys.executable, "-c", script], env=env) as parent:
        try:
            await until(sleepers.started)
            assert sleepers.alive()
        finally:
            parent.kill()
    await until(lambda: not sleepers.alive())


@pytest.mark.parametrize(("command", "folder"), [("ls", "missing"), ("echo \0", ".")])
async def test_a_command_that_cannot_start_says_why(tmp_path, command, folder):
    with pytest.raises(CommandStartError, match="Could not start"):
        await run_command(command, tmp_path / folder, timeout=60)
