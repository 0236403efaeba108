"""Runs a shell command so that it cannot wait for a person, flood memory or leave a process."""

import asyncio
import codecs
import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from spine_tui.cancellation import uninterrupted
from spine_tui.errors import SpineError
from spine_tui.process.sandbox import Invocation, Sandbox, Wrapper

MAX_OUTPUT_CHARS = 30_000

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_POLL_SECONDS = 0.25
_CLEANUP_SECONDS = 5.0
_READ_BYTES = 1 << 20  # no less than a pipe can hold

_PROVIDER_KEYS = frozenset(
    """
    ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN AWS_BEARER_TOKEN_BEDROCK AZURE_API_KEY
    AZURE_OPENAI_AD_TOKEN AZURE_OPENAI_API_KEY CEREBRAS_API_KEY CLAUDE_CODE_OAUTH_TOKEN CO_API_KEY
    COHERE_API_KEY DASHSCOPE_API_KEY DEEPINFRA_API_KEY DEEPSEEK_API_KEY FIREWORKS_API_KEY
    GEMINI_API_KEY GOOGLE_API_KEY GROQ_API_KEY HF_TOKEN HUGGING_FACE_HUB_TOKEN HUGGINGFACE_API_KEY
    HUGGINGFACEHUB_API_TOKEN LLAMA_API_KEY MISTRAL_API_KEY MOONSHOT_API_KEY NVIDIA_API_KEY
    OLLAMA_API_KEY OPENAI_ADMIN_KEY OPENAI_API_KEY OPENROUTER_API_KEY PERPLEXITY_API_KEY
    REPLICATE_API_TOKEN SPINE_API_KEY TOGETHER_API_KEY VLLM_API_KEY VOYAGE_API_KEY XAI_API_KEY
    """.split()  # noqa: SIM905
)

# Editors fail rather than succeed, so that nothing goes ahead with text that nobody wrote.
_UNATTENDED = {
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "HGEDITOR"), "false"),
    **dict.fromkeys(("GIT_ASKPASS", "SSH_ASKPASS", "SUDO_ASKPASS"), "false"),
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER", "GH_PAGER", "SYSTEMD_PAGER"), "cat"),
    "GIT_TERMINAL_PROMPT": "0",
    "PYTHONUNBUFFERED": "1",  # or what it printed is lost when it is ended
    "TERM": "dumb",
    "NO_COLOR": "1",
}


@dataclass(frozen=True)
class CommandResult:
    exit_code: int | None  # None when it was ended for taking too long
    output: str  # stdout and stderr together
    seconds: float


class CommandStartError(SpineError):
    """The command never began."""


class CappedText:
    """Keeps the start and the end of a text of any length."""

    def __init__(self, max_chars: int) -> None:
        self._half = max_chars // 2
        self._head = ""
        self._tail = ""
        self._length = 0

    def add(self, text: str) -> None:
        room = self._half - len(self._head)
        self._head += text[:room]
        self._tail += text[room:]
        self._length += len(text)
        if len(self._tail) > 2 * self._half:
            self._tail = self._tail[-self._half :]

    def __str__(self) -> str:
        tail = self._tail[-self._half :]
        missing = self._length - len(self._head) - len(tail)
        gap = f"\n[... {missing:,} characters left out; narrow the command to see them ...]\n"
        return self._head + (gap if missing else "") + tail


def environment_with(env: Mapping[str, str], hidden_variables: Collection[str]) -> dict[str, str]:
    """Ours, for a program that must get no key and wait for no person."""
    return {
        name: value
        for name, value in {**os.environ, **_UNATTENDED, **env}.items()
        if name not in _PROVIDER_KEYS and name not in hidden_variables
    }


async def run_command(
    command: str,
    root: Path,
    *,
    timeout: float,
    sandbox: Sandbox | None = None,
    env: Mapping[str, str] | None = None,
    hidden_variables: Collection[str] = (),
    max_chars: int = MAX_OUTPUT_CHARS,
    scratch: Path | str = "spine-run-",
    is_stuck: Callable[[str, int], bool] | None = None,
) -> CommandResult:
    """Run `command` in `root`, and end whatever it started on exit, timeout or cancellation.

    `env` adds to our own environment. `scratch` is a folder that stays writable in the sandbox, or
    the start of the name of a temporary one.
    `is_stuck` is asked a few times a second, with the output so far and the id of the process
    above all of the command's, whether to time out early.
    """
    root = root.resolve()
    environment = environment_with(env or {}, hidden_variables)
    started = time.monotonic()
    with contextlib.ExitStack() as afterwards:
        try:
            wrapper = Wrapper(())
            if sandbox is not None:
                if isinstance(scratch, str):
                    made = tempfile.TemporaryDirectory(prefix=scratch, ignore_cleanup_errors=True)
                    scratch = Path(afterwards.enter_context(made))
                invocation = Invocation(command, root, environment, scratch.resolve())
                wrapping = asyncio.to_thread(_wrap, sandbox, invocation, afterwards)
                wrapper = await uninterrupted(wrapping)
            argv = [*wrapper.words, shutil.which("bash") or "/bin/sh", "-c", command]
            job = _Job(argv, root, {**environment, **wrapper.env}, wrapper.descriptors, max_chars)
        except (OSError, ValueError) as error:
            raise CommandStartError(
                f"Could not start the command in {root}: {error}. "
                "Check the command and that folder."
            ) from error
        end = started + timeout
        try:
            while not await job.ends_within(min(_POLL_SECONDS, end - time.monotonic())):
                if time.monotonic() >= end or (is_stuck and is_stuck(str(job.output), job.pid)):
                    break
            in_time = job.ended.done()
        finally:
            try:
                exit_code = await job.close()
            finally:
                job.output.add(wrapper.finish())
    return CommandResult(
        exit_code if in_time else None, str(job.output), time.monotonic() - started
    )


def _wrap(sandbox: Sandbox, invocation: Invocation, afterwards: contextlib.ExitStack) -> Wrapper:
    wrapper = sandbox.backend.wrap(sandbox, invocation)
    for descriptor in wrapper.descriptors:
        afterwards.callback(os.close, descriptor)
    return wrapper


class _Job:
    """A supervised program. asyncio's own subprocesses would kill the supervisor on cancel."""

    def __init__(
        self,
        argv: list[str],
        root: Path,
        env: dict[str, str],
        passed: Sequence[int],
        max_chars: int,
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.output = CappedText(max_chars)
        self.ended: asyncio.Future[None] = self._loop.create_future()
        with contextlib.ExitStack() as undo, contextlib.ExitStack() as theirs:
            self._lifeline, their_lifeline = socket.socketpair()
            undo.enter_context(self._lifeline)
            theirs.enter_context(their_lifeline)
            self._pipe, their_pipe = os.pipe()
            undo.callback(os.close, self._pipe)
            theirs.callback(os.close, their_pipe)
            self._supervisor = subprocess.Popen(
                [sys.executable, "-I", "-S", _SUPERVISOR, *argv],
                cwd=root,
                env=env,
                stdin=their_lifeline.fileno(),
                stdout=their_pipe,
                stderr=their_pipe,
                pass_fds=passed,
                start_new_session=True,
            )
            self._open_ends = undo.pop_all()
        self.pid = self._supervisor.pid
        os.set_blocking(self._pipe, False)
        self._loop.add_reader(self._pipe, self._read)
        self._loop.add_reader(self._lifeline, self._on_supervisor_exit)

    async def ends_within(self, seconds: float) -> bool:
        await asyncio.wait([self.ended], timeout=max(seconds, 0))
        return self.ended.done()

    async def close(self) -> int | None:
        try:
            with contextlib.suppress(OSError):  # macOS refuses once the other end has gone
                self._lifeline.shutdown(socket.SHUT_WR)
            if not await self.ends_within(_CLEANUP_SECONDS):
                return None
            self._read()
            self.output.add(self._decoder.decode(b"", final=True))
            return self._supervisor.wait()
        finally:
            self._loop.remove_reader(self._pipe)
            self._loop.remove_reader(self._lifeline)
            self._open_ends.close()

    def _read(self) -> None:
        with contextlib.suppress(BlockingIOError):
            if data := os.read(self._pipe, _READ_BYTES):
                self.output.add(self._decoder.decode(data))
            else:
                self._loop.remove_reader(self._pipe)

    def _on_supervisor_exit(self) -> None:
        self._loop.remove_reader(self._lifeline)
        self.ended.set_result(None)
