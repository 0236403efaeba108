"""Drives the real app as a person would: by keys, and by reading the screen."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events

import spine_tui.tui.screens.main  # noqa: F401  (once it is imported, the app opens straight on it)
from spine_tui.service.options import Options
from spine_tui.tui.app import SpineApp

SMALL, LARGE = (80, 24), (120, 36)
CHECK = "python3 -m unittest"
PATIENCE = 90


def new_app(casebook=None, **options):
    return SpineApp(Options(**{"check": CHECK, "attended": True, **options}), casebook=casebook)


@asynccontextmanager
async def using(size=LARGE, **options):
    async with new_app(**options).run_test(size=size, notifications=True) as pilot:
        yield User(pilot)


class User:
    def __init__(self, pilot):
        self.pilot, self.app, self.main = pilot, pilot.app, pilot.app.main
        self.press = pilot.press

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def draft(self):
        return self.main.prompt.text

    async def until(self, condition, what="the condition"):
        deadline, pause = time.monotonic() + PATIENCE, 0.02
        while not condition():
            assert time.monotonic() < deadline, f"never saw {what}:\n{self.screen}"
            await asyncio.sleep(pause)
            pause = min(0.4, pause * 1.5)  # each look draws the whole screen

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts), texts)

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
        await self.until(lambda: self.main.prompt.has_focus, "the prompt")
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
