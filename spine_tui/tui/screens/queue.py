"""The queue screen: follow an item live, answer its gate, and merge or discard its branch."""

from collections.abc import Awaitable, Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer, Input, OptionList, Static

from spine_tui.errors import SpineError
from spine_tui.events.vocabulary import Answer, Status
from spine_tui.events.work import Work
from spine_tui.ledger.tables import Item
from spine_tui.service.queue.queue import Queue, status_of
from spine_tui.service.tasks.branches import Branches
from spine_tui.service.tasks.decisions import Decision
from spine_tui.tui.panes.conversation import Conversation
from spine_tui.tui.screens.picker import pick
from spine_tui.tui.text import ACTIVE, ALERT, BAD, GOOD, MUTED, lines, one_line, plain

_LISTED = 100
_PAGE = 500
_POLL_SECONDS = 0.5
_ON_AN_ITEM = ("answer", "follow_up", "merge", "propose", "discard", "cancel")
_STYLES = {Status.COMPLETED: GOOD, Status.RUNNING: ACTIVE, Status.FAILED: BAD}


class QueueScreen(Screen[None]):
    AUTO_FOCUS = "OptionList"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "answer('approve')", "Approve", id="queue_approve"),
        Binding("n", "answer('reject')", "Reject", id="queue_reject"),
        Binding("r", "follow_up", "Follow up", id="queue_follow_up"),
        Binding("m", "merge", "Merge", id="queue_merge"),
        Binding("p", "propose", "PR", id="queue_propose"),
        Binding("x", "discard", "Discard", id="queue_discard"),
        Binding("c", "cancel", "Cancel", id="queue_cancel"),
        Binding("escape", "back", "Back", id="back"),
    ]

    def __init__(self, queue: Queue) -> None:
        super().__init__()
        self._queue, self._branches = queue, Branches(queue.session)
        self._rows: dict[str, tuple[Item, Work]] = {}
        self._list, self._story = OptionList(markup=False), Conversation()
        self._asks, self._reply = Static(id="asks"), Input(placeholder="What next?", compact=True)
        self._shown, self._cursor, self._newest = "", 0, 0

    def compose(self) -> ComposeResult:
        self._list.border_title = "Queue"
        yield from (self._list, self._story, self._asks, self._reply)
        yield Footer(compact=True, show_command_palette=False)

    async def on_mount(self) -> None:
        await self._catch_up()
        self.set_interval(_POLL_SECONDS, lambda: self.call_later(self._catch_up))

    @property
    def _chosen(self) -> tuple[Item, Work] | None:
        rows = [*self._rows.values()]
        return rows[self._list.highlighted or 0] if rows else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self._chosen is None:
            return action not in _ON_AN_ITEM
        item, work = self._chosen
        live = item.state in ("pending", "running")
        if action == "answer":
            return not live and work.gate is not None and parameters[0] in work.gate.answers
        if action in ("merge", "propose"):
            return work.branch is not None and work.status in (Status.COMPLETED, Status.APPROVED)
        if action == "discard":
            return not live and work.status != Status.REJECTED and work.branch is not None
        return live or action != "cancel"

    async def on_option_list_option_highlighted(self) -> None:
        await self._show_chosen()

    async def _catch_up(self) -> None:
        """From the ledger, since the worker is another process."""
        log, before = self._queue.log, self._rows
        news = await log.events_after(self._newest, _PAGE) if before else []
        self._newest = max((event.seq for event in await log.events(last=1)), default=0)
        known = {key: before[key] for key in before.keys() - {event.work_id for event in news}}
        rows = {}
        for item in await self._queue.table.items(_LISTED):
            row = known.get(item.work_id)
            if not row or row[0] != item:
                row = item, (await log.open(item.work_id)).work
            rows[item.work_id] = row
        labels, self._rows = [_label(*row) for row in rows.values()], rows
        if labels != [option.prompt for option in self._list.options]:
            self._list.set_options(labels)
            self._list.highlighted = [*rows].index(self._shown) if self._shown in rows else 0
        await self._show_chosen()

    async def _show_chosen(self) -> None:
        if self._chosen is None:
            self._asks.update(plain("Nothing is queued. Type /queue and a task to add one.", MUTED))
            return
        item, work = self._chosen
        if work.id != self._shown:
            self._shown, self._cursor = work.id, 0
            self._story.reset()
        for event in await self._queue.log.events_after(self._cursor, -1, work.id):
            self._story.present(event)
            self._cursor = event.seq
        if item.state == "pending":
            self._asks.update(plain("It waits for `spine-tui worker` or `spine-tui serve`.", MUTED))
        elif work.gate and item.state != "running":
            question = plain(work.gate.question, f"bold {ALERT}")
            self._asks.update(lines(question, *map(plain, work.gate.details)))
        else:
            self._asks.update(plain(work.branch or "", MUTED))
        self.refresh_bindings()

    def action_back(self) -> None:
        if self.has_class("-replying"):
            self.remove_class("-replying")
            self._list.focus()
        else:
            self.dismiss()

    def action_follow_up(self) -> None:
        self.add_class("-replying")
        self._reply.focus()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        async def send(work: Work) -> None:
            self._shown, self._cursor = await self._queue.follow_up(work.id, event.value), 0
            self._story.reset()
            self._reply.clear()
            self.action_back()

        self._do(send)

    def action_answer(self, answer: Answer) -> None:
        def decide(work: Work) -> Awaitable[None]:
            gate_id = work.gate.id if work.gate else None
            return self._queue.answer(work.id, Decision(answer, gate_id=gate_id))

        self._do(decide, f"{answer.capitalize()} this")

    def action_cancel(self) -> None:
        self._do(lambda work: self._queue.cancel(work.id), "Cancel it")

    def action_discard(self) -> None:
        self._do(lambda work: self._branches.discard(work.id), "Delete its branch")

    def action_merge(self) -> None:
        async def merge(work: Work) -> None:
            if (await self._branches.merge(work.id)).status != Status.COMPLETED:
                text = "git did not merge it. The conversation behind this screen says why."
                raise SpineError(text)
            self.notify("Merged.")

        self._do(merge, "Merge it into your branch")

    def action_propose(self) -> None:
        async def propose(work: Work) -> None:
            result = await self._branches.open_pull_request(work.id)
            self.notify(result.pr_url or result.problem, markup=False)

        self._do(propose, "Push it and open a draft pull request")

    def _do(self, act: Callable[[Work], Awaitable[object]], confirm: str = "") -> None:
        """A letter alone settles nothing: it may be the start of a word meant for the prompt."""

        async def carry_out(work: Work) -> None:
            rows = [(plain(confirm), True), (plain("Not now"), False)]
            try:
                if not confirm or await pick(self.app, f"Work {work.id}", work.task[:200], rows):
                    await act(work)
            except SpineError as error:
                self.notify(str(error), severity="error", markup=False)

        if self._chosen:
            self.run_worker(carry_out(self._chosen[1]), group="queue")


def _label(item: Item, work: Work) -> Content:
    status = status_of(item, work)
    style = ALERT if status.waiting else _STYLES.get(status, MUTED)
    return plain(f"{work.id} ", MUTED) + plain(f"{status:<18}", style) + one_line(work.task)
