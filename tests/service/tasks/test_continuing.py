import asyncio

from spine_tui.events import recorded as ev
from spine_tui.events.vocabulary import Status
from spine_tui.service.options import Options
from spine_tui.service.session import Session
from spine_tui.service.tasks.continuing import stopped_work
from tests.cli.driver import run, spine


def test_continue_goes_on_with_what_was_stopped_last(shop, model):
    fix = run("--type", "reviewed_task").id
    question = spine("ask", "--follow", "--json", "What does discount do?").id

    async def continued_after_stopping(work_id):
        async with Session.open(Options(), lambda event: None) as session:
            log = await session.log()
            stop = ev.StatusChanged(status=Status.CANCELLED, reason="")
            await (await log.open(work_id)).record(stop)
            return (await stopped_work(log, question, "continue")).work.id

    for last in (question, fix, question):
        assert asyncio.run(continued_after_stopping(last)) == last
