"""What spine-tui is compared with. Each is told where the bug is, which spine-tui is not."""

import asyncio
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path

from platformdirs import user_cache_path

from bench.repair_tasks import check_command, original_of
from spine_tui.checks.discover import find_check
from spine_tui.checks.run import run_check
from spine_tui.context.excerpt import excerpt
from spine_tui.context.prompts import code_in
from spine_tui.editing.regions import replace_symbol
from spine_tui.editing.search_replace import EditError
from spine_tui.events.artifacts import Target
from spine_tui.llm.provider import Message, Request, Usage
from spine_tui.llm.registry import open_provider
from spine_tui.process.cores import usable_cores
from tests.projects import TASK
from tests.real_models import RealServer

AIDER = "aider-chat==0.86.2"


async def prompted(task: dict, folder: Path, gguf: Path, seconds: float) -> dict:
    """The baseline prompt, resampled until the tests pass. Its first reply is the bare result."""
    started, bare = time.monotonic(), {}
    model, used, file = open_provider(str(gguf)), [], folder / task["path"]
    before, check = file.read_bytes(), find_check(folder, check_command(task["package"]))
    part = excerpt(Target(path=task["path"], symbol=task["function"]), before)

    def count(update: object) -> None:
        if isinstance(update, Usage):
            used[-1] = update

    def so_far(*, fixed: bool) -> dict:
        return {
            "fixed": fixed,
            "identical": file.read_bytes() == original_of(task),
            "seconds": round(time.monotonic() - started, 1),
            "tokens": asdict(sum(used, Usage())),
        }

    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                failure = (await run_check(check, folder, timeout=40, test_timeout=5)).failures[0]
                source = f"```python\n{part.code}\n{part.description}".rstrip() + "\n```"
                text = f"This function has a bug.\n{source}\nTest failure:\n{failure.detail[:400]}"
                messages = (
                    Message("system", "You are an expert Python programmer."),
                    Message("user", f"{text}\nWrite the corrected function."),
                )
                for sample in itertools.count():
                    limit = len(part.code) // 3 + 256
                    request = Request(
                        messages, limit, 0.9 * bool(sample), sample, "```python\n", ("\n```",)
                    )
                    used.append(Usage())
                    reply = await model.generate(request, count)
                    passed = False
                    with suppress(EditError):
                        code = code_in(request.prefill + reply.text)
                        file.write_bytes(
                            replace_symbol(task["path"], before, task["function"], code)
                        )
                        result = await run_check(
                            check, folder, timeout=40, test_timeout=5, fail_fast=True
                        )
                        passed = result.passed
                    bare = bare or so_far(fixed=passed)
                    if passed:
                        break
    finally:
        await model.close()
    return {"tokens": asdict(sum(used, Usage())), "bare": bare or so_far(fixed=False)}


class SameBuildServer(RealServer):
    """On our own build of llama.cpp, since conda-forge's writes ten times more slowly."""

    health = "/v1/models"

    def __init__(self, home: Path, gguf: Path) -> None:
        super().__init__(home)
        self.address = f"{self.url}/v1"
        options = (
            f"--host 127.0.0.1 --port {self.port} --n_ctx 8192 --logits_all false "
            f"--flash_attn true --n_threads {usable_cores()} --n_threads_batch {usable_cores()}"
        )
        command = [sys.executable, "-m", "llama_cpp.server", "--model", gguf, *options.split()]
        self._start(command, {"HOME": str(home)})


def aider_program() -> Path:
    home = user_cache_path("spine-tui") / "bench" / AIDER
    if not (home / "bin/aider").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin/pip", "install", "--quiet", AIDER], check=True)
    return home / "bin/aider"


def aider(task: dict, folder: Path, gguf: Path, seconds: float) -> dict:
    """With the right file and the test command, and everything that would call home turned off."""
    with (
        tempfile.TemporaryDirectory() as home,
        closing(SameBuildServer(Path(home), gguf)) as server,
    ):
        server.wait_until_up()
        facts = {"max_input_tokens": 8192, "litellm_provider": "openai", "mode": "chat"}
        Path(home, "models.json").write_text(json.dumps({"openai/local": facts}))
        options = (
            "--model openai/local --openai-api-key none --yes-always --no-analytics "
            "--no-show-release-notes --no-show-model-warnings --no-auto-commits --no-gitignore "
            "--no-check-update --no-detect-urls --no-suggest-shell-commands "
            "--map-tokens 0 --auto-test"
        )
        command = [aider_program(), *options.split(), "--openai-api-base", server.address]
        command += ["--model-metadata-file", f"{home}/models.json", "--message", TASK]
        command += ["--test-cmd", check_command(task["package"]), task["path"]]
        environment = {
            "HOME": home,
            "PATH": os.environ["PATH"],
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(
                command,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=seconds,
            )
        log = Path(home, "server.log").read_text(errors="replace")
    # The server reports a request when it ends, so one that ran out of time is not counted.
    read, written = (
        sum(map(int, re.findall(rf"{kind} time = .* ms / +(\d+) (?:tokens|runs)", log)))
        for kind in ("prompt eval", "  eval")
    )
    return {"tokens": asdict(Usage(read, 0, written))}
