"""Files that were written earlier still open. Never regenerate `version-1.spine.sqlite`."""

from pathlib import Path

import pytest

from spine_tui.bundled import bundled_path
from spine_tui.events.work import Work
from spine_tui.service.cases.casebooks import open_casebook

EXAMPLES = ("flat-battery", "pathspec-bug", "stale-environment")


async def test_version_1_opens_whole():
    async with open_casebook(Path(__file__).with_name("version-1.spine.sqlite")) as casebook:
        events = await casebook.events()
    work = Work.of(events[0].work_id, events)
    assert (work.task, work.status) == ("The tests fail. Fix the bug.", "completed")
    assert (work.best.diff.startswith("--- a/cart.py"), len(work.artifacts)) == (True, 5)


@pytest.mark.parametrize("name", EXAMPLES)
async def test_the_examples_open(name):
    async with open_casebook(bundled_path("casebooks", "examples", f"{name}.spine.sqlite")) as book:
        assert (await book.events())[-1].event in ("report", "case_closed")
