"""A bare prompt, given the right function, and resampled until the tests pass."""

import asyncio
import itertools
import os
import re
import textwrap
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from unittest import mock

from bench.real_bugs import checks, syntax
from bench.real_bugs.trial import Outcome, Trial
from spine_tui.context.prompts import code_in
from spine_tui.llm.provider import ContextOverflowError, Message, Provider, Request, Update, Usage
from spine_tui.llm.registry import open_provider

TEMPERATURE = 0.8  # after a first, greedy sample
TEST_SECONDS = 20
MAX_FAILURE = 700  # characters


def run(trial: Trial) -> Outcome:
    with mock.patch.dict(os.environ, SPINE_PROMPT_CACHE_DIR=str(trial.home / "prompts")):
        return asyncio.run(Sampler(trial, open_provider(str(trial.gguf))).run())


class Sampler:
    def __init__(self, trial: Trial, model: Provider) -> None:
        self._trial, self._model = trial, model
        self._file = trial.folder / trial.task.path
        self._buggy = self._file.read_bytes()
        self._deadline = time.monotonic() + trial.limit
        self._outcome = Outcome("out of time")

    async def run(self) -> Outcome:
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._trial.limit):
                    await self._resample()
                    self._outcome.status, self._outcome.claimed = "tests pass", True
        except ContextOverflowError:
            self._outcome.status = "too long for the window"
        finally:
            await self._model.close()
        if not self._outcome.claimed:
            self._file.write_bytes(self._buggy)
        return self._outcome

    async def _resample(self) -> None:
        path = self._trial.task.path
        with self._timed("loading_seconds"):
            await self._model.load(lambda _: None)
        failure = checks.first_failure((await self._test()).output)[:MAX_FAILURE]
        tried = {syntax.meaning(path, self._buggy)}
        for sample in itertools.count():
            lines = self._buggy.splitlines(keepends=True)
            for first, last in sorted(self._trial.task.places, reverse=True):
                code = b"".join(lines[first - 1 : last]).decode(errors="replace")
                lines[first - 1 : last] = [(await self._rewrite(code, failure, sample)).encode()]
            source = b"".join(lines)
            if (meaning := syntax.meaning(path, source)) not in tried:
                tried.add(meaning)
                self._file.write_bytes(source)
                if (await self._test()).passed:
                    return

    async def _rewrite(self, code: str, failure: str, sample: int) -> str:
        task = self._trial.task
        fence = f"```{task.package.language}\n"
        parts = (
            f"Bug report:\n{task.report}",
            f"Test failure:\n{failure}" * bool(failure),
            f"The bug is in this code from {task.path}:\n{fence}{textwrap.dedent(code)}```",
            "Write the corrected code, and nothing else.",
        )
        messages = (
            Message("system", "You are an expert programmer."),
            Message("user", "\n\n".join(filter(None, parts))),
        )
        room, temperature = len(code) // 3 + 256, TEMPERATURE * bool(sample)
        earlier = self._outcome.tokens

        def count(update: Update) -> None:
            if isinstance(update, Usage):
                self._outcome.tokens = earlier + update

        self._outcome.requests += 1
        with self._timed("model_seconds"):
            request = Request(messages, room, temperature, sample, fence, ("\n```",))
            reply = await self._model.generate(request, count)
        count(reply.usage)
        with (self._trial.home / "samples.txt").open("a") as log:
            print(messages[1].content * (not sample), fence + reply.text, sep="\n", file=log)
        indent = re.match(r"[ \t]*", code)[0]
        return textwrap.indent(textwrap.dedent(code_in(fence + reply.text)), indent) + "\n"

    async def _test(self) -> checks.Run:
        seconds = min(TEST_SECONDS, self._deadline - time.monotonic())
        with self._timed("command_seconds"):
            return await asyncio.to_thread(
                checks.run, self._trial.check, self._trial.folder, seconds
            )

    @contextmanager
    def _timed(self, total: str) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            seconds = getattr(self._outcome, total) + time.monotonic() - started
            setattr(self._outcome, total, seconds)
