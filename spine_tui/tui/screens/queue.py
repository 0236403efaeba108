"""The queue screen: follow an item live, answer its gate, and merge or discard its branch."""

from collections.abc import Awaitable, Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer, Input, OptionList, Static

from spine_tui.errors import SpineError
from spine_tui.events.vocabulary import Answer, Scope, Status
from spine_tui.events.work import Work
from spine_tui.ledger.tables import Item
from spine_tui.service.queue.queue import Queue, status_of
from spine_tui.service.tasks.branches import Branches
from spine_tui.service.tasks.decisions import Decision
from spine_tui.tui.panes.conversation import Conversation
from spine_tui.tui.screens.picker import Choice, pick
from spine_tui.tui.story.outcomes import state_of
from spine_tui.tui.story.story import Story
from spine_tui.tui.text import ALERT, MUTED, lines, one_line, plain

_LISTED = 100
_PAGE = 500
_POLL_SECONDS = 0.5
_ON_AN_ITEM = ("answer", "follow_up", "merge", "propose", "discard", "cancel")


class QueueScreen(Screen[None]):
    AUTO_FOCUS = "OptionList"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "answer('approve')", "Approve", id="queue_approve"),
        Binding("a", "answer('approve', 'always')", "Always", id="queue_always"),
        Binding("n", "answer('reject')", "Reject", id="queue_reject"),
        Binding("r", "follow_up", "Feedback", id="queue_follow_up"),
        Binding("m", "merge", "Merge", id="queue_merge"),
        Binding("p", "propose", "PR", id="queue_propose"),
        Binding("x", "discard", "Discard", id="queue_discard"),
        Binding("c", "cancel", "Cancel", id="queue_cancel"),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
        Binding("escape", "back", "Back", id="back"),
    ]

    def __init__(self, queue: Queue, wake_worker: Callable[[], None]) -> None:
        super().__init__()
        self._wake_worker = wake_worker
        self._offers: dict[str, bool] = {}  # of merge and propose, for the item that is shown
        self._note, self._judged = "", ("", 0)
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
            if live or work.gate is None or parameters[0] not in work.gate.answers:
                return False
            permission = work.gate.permission
            return not parameters[1:] or bool(permission and "always" in permission.scopes)
        if action in ("merge", "propose"):
            return self._offers.get(action, False)
        if action == "discard":
            return not live and work.status != Status.REJECTED and work.branch is not None
        return live or action != "cancel"

    async def on_option_list_option_highlighted(self) -> None:
        await self._show_chosen()

    async def _catch_up(self) -> None:
        """From the ledger, since the worker may be another process."""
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
            self._story.show(Story())
        for event in await self._queue.log.events_after(self._cursor, -1, work.id):
            self._story.story.present(event)
            self._cursor = event.seq
        if self._judged != (work.id, work.seq):
            await self._judge(work)
        if item.state == "pending":
            self._asks.update(plain("It waits for its turn.", MUTED))
        elif work.gate and item.state != "running":
            question = plain(work.gate.question, f"bold {ALERT}")
            self._asks.update(lines(question, *map(plain, work.gate.details)))
        else:
            self._asks.update(plain(self._note, MUTED))
        self.refresh_bindings()

    async def _judge(self, work: Work) -> None:
        """Only what would work is offered."""
        self._judged, self._offers, self._note = (work.id, work.seq), {}, work.branch or ""
        if not (work.branch and work.status in (Status.COMPLETED, Status.APPROVED)):
            return
        try:
            if await self._branches.is_merged(work):
                self._note = f"{work.branch} is merged."
                return
            obstacle = await self._branches.obstacle_to_merging(work)
            self._offers = {
                "merge": not obstacle,
                "propose": await self._branches.can_propose(work),
            }
            self._note = obstacle or f"{work.branch} is ready to merge."
        except SpineError as error:
            self._note = str(error)

    def action_page(self, step: int) -> None:
        self._story.page(step)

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
            self._story.show(Story())
            self._reply.clear()
            self.action_back()

        self._do(send)

    def action_answer(self, answer: Answer, scope: Scope | None = None) -> None:
        def decide(work: Work) -> Awaitable[None]:
            gate = work.gate
            offered = gate.permission.scopes if gate and gate.permission else ()
            narrowest: Scope = "once" if "once" in offered else "task"
            decision = Decision(answer, "", scope or narrowest, gate.id if gate else None)
            return self._queue.answer(work.id, decision)

        self._do(decide, f"{answer.capitalize()} this" + ", always" * bool(scope))

    def action_cancel(self) -> None:
        self._do(lambda work: self._queue.cancel(work.id), "Cancel it")

    def action_discard(self) -> None:
        self._do(lambda work: self._branches.discard(work.id), "Delete its branch")

    def action_merge(self) -> None:
        async def merge(work: Work) -> None:
            ran = await self._branches.merge(work.id)
            if ran.status != Status.COMPLETED:
                said = (await self._queue.log.open(ran.work_id)).work.output.strip() or ran.reason
                raise SpineError(f"git did not merge it: {said[-300:]}")

        self._do(merge, "Merge it into your branch")

    def action_propose(self) -> None:
        async def propose(work: Work) -> None:
            result = await self._branches.open_pull_request(work.id)
            self.notify(result.pr_url or result.problem, markup=False)

        self._do(propose, "Push it and open a draft pull request")

    def _do(self, act: Callable[[Work], Awaitable[object]], confirm: str = "") -> None:
        """A letter alone settles nothing: it may be the start of a word meant for the prompt."""

        async def carry_out(work: Work) -> None:
            rows = [Choice(plain(confirm), True), Choice(plain("Not now"), False)]
            try:
                if not confirm or await pick(self.app, f"Work {work.id}", work.task[:200], rows):
                    await act(work)
                    self._judged = "", 0
                    self._wake_worker()
            except SpineError as error:
                self.notify(str(error), severity="error", markup=False)

        if self._chosen:
            self.run_worker(carry_out(self._chosen[1]), group="queue")


def _label(item: Item, work: Work) -> Content:
    glyph, word, style = state_of(status_of(item, work))
    return plain(f"{work.id} ", MUTED) + plain(f"{glyph} {word:<18}", style) + one_line(work.task)
