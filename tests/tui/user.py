"""Drives the real app as a person would: by keys, and by reading the screen."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events

import spine_tui.tui.screens.main  # noqa: F401  (once it is imported, the app opens straight on it)
from spine_tui.service.options import Options
from spine_tui.tui.app import SpineApp

SMALL, LARGE = (80, 24), (120, 36)
PLAN, KEEP = "Approve the plan?", "Keep this change?"
CHECK = "python3 -m unittest"
PATIENCE = 90


def new_app(casebook=None, task="", **options):
    given = Options(**{"check": CHECK, "attended": True, **options})
    return SpineApp(given, casebook=casebook, task=task)


@asynccontextmanager
async def using(size=LARGE, **options):
    async with new_app(**options).run_test(size=size, notifications=True) as pilot:
        yield User(pilot)


class User:
    def __init__(self, pilot):
        self.pilot, self.app, self.press = pilot, pilot.app, pilot.press

    @property
    def main(self):
        return self.app.main

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def draft(self):
        return self.main.prompt.text

    @property
    def said(self):
        """The whole conversation, on the screen or not."""
        return self.main.panes.conversation.text

    async def until(self, condition, what="the condition"):
        deadline = (looked := time.monotonic()) + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"never saw {what}:\n{self.screen}"
            # Each look draws the whole screen, and must leave the app most of the time.
            await asyncio.sleep(min(1, max(0.03, 6 * (time.monotonic() - looked))))
            looked = time.monotonic()

    async def sees(self, *texts):
        await self.until(lambda: all(map(self.screen.__contains__, texts)), texts)

    async def idle(self):
        await self.until(lambda: not (self.main.driver.busy or self.main.status.is_busy))

    async def waits(self, seconds):
        """Only to show that something does not happen."""
        await self.pilot.pause(seconds)

    def type(self, text):
        """All at once, as a terminal delivers a fast typist or an unbracketed paste."""
        names = {"\r": "enter", "\n": "ctrl+j", " ": "space"}
        for key in [events.Key(names.get(character, character), character) for character in text]:
            self.app.post_message(key)

    async def send(self, text):
        await self.until(
            lambda: self.main.prompt.has_focus or self.main.gate.has_focus, "the prompt"
        )
        self.app.post_message(events.Paste(text))
        await self.until(lambda: self.draft == text, "the draft")
        await self.press("enter")
        await self.waits(0.15)

    async def at_gate(self, question):
        gate = self.main.gate
        await self.sees(question)
        await self.until(lambda: gate.has_focus and gate.settled, "the gate take the keys")

    async def answer(self, question, key):
        await self.at_gate(question)
        asked = self.main.gate.asking
        await self.press(key)
        await self.until(lambda: self.main.gate.asking is not asked, "the gate close")
