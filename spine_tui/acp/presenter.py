"""Presents events as the protocol's updates. A reloaded conversation takes the same path."""

from collections.abc import Callable, Iterable
from typing import Any
from uuid import uuid4

from acp import schema

from spine_tui.acp.calls import Files, between, title, verbatim
from spine_tui.acp.prose import Prose
from spine_tui.events import recorded as ev
from spine_tui.events import steps
from spine_tui.events.live import Event, Notice, Streamed, Waiting
from spine_tui.events.vocabulary import Phase, Status, WorkType
from spine_tui.events.wording import cost, is_milestone, waiting_for
from spine_tui.events.work import Work
from spine_tui.masking.secrets import Secrets
from spine_tui.workspace.patch import FileVersions
from spine_tui.workspace.project import Project

Update = (
    schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.ToolCallStart
    | schema.ToolCallProgress
    | schema.AgentPlanUpdate
)
_FETCHING = ("downloading", "converting", "quantising")


class Presenter:
    _files: Files

    def __init__(self, send: Callable[[Update], None]) -> None:
        self._send = send
        self.works: dict[str, Work] = {}
        self._work = Work("")  # that of the latest event
        self._is_replay = False
        self._streams: dict[str, Prose] = {}  # by loop
        self._said = Prose()  # the last whole reply
        self._last: type[Update] | None = None
        self._unfinished: set[str] = set()
        self._calls: dict[tuple[str, str], tuple[str, dict[str, Any]]] = {}  # by loop and call
        self._drafts: dict[tuple[str, str], tuple[FileVersions, ...]] = {}
        self._plan: list[schema.PlanEntry] = []
        self._question = self._check = ""  # the ids of the latest
        self._fetch = ("", "")  # its id and its title

    def show_files_of(self, project: Project, secrets: Secrets) -> None:
        self._files = Files(project, secrets)

    def replay(self, events: Iterable[ev.Recorded]) -> None:
        self._is_replay = True
        try:
            for event in events:
                self.present(event)
            self.end_turn()
        finally:
            self._is_replay = False

    def present(self, event: Event) -> None:
        match event:
            case Notice():
                self.say(event.text)
            case Waiting():
                self._wait(event)
            case Streamed(thinking=True):
                self._text(schema.AgentThoughtChunk, event.text, apart=False)
            case Streamed() if _is_to_the_user(event.talk):
                self._stream(event)
            case ev.Recorded():
                self._work = self.works.setdefault(event.work_id, Work(event.work_id))
                self._work.apply(event)
                self._show_words(event)
                self._show_calls(event)
                self._show_plan()

    def say(self, text: str) -> None:
        self._text(schema.AgentMessageChunk, text)

    def ask(self, gate: ev.GateOpened) -> schema.ToolCallUpdate:
        """The call that a permission request is about."""
        best, content = self.works[gate.work_id].best, verbatim("\n".join(gate.details), whole=True)
        diffs = [*self._files.diffs(best.files)] if best and best.diff == gate.diff else []
        is_whole = best and len(diffs) == len(best.files)
        content += diffs if diffs and is_whole else verbatim(gate.diff, whole=True)
        wanted = gate.permission
        fields: dict[str, Any] = {
            "title": title(f"{gate.question} {wanted.command}" if wanted else gate.question),
            "kind": "execute" if wanted else "edit" if gate.diff else "think",
            "content": content,
        }
        self._question = uuid4().hex  # a gate may be put more than once
        self._start(self._question, "pending", **fields)
        return schema.ToolCallUpdate(tool_call_id=self._question, status="pending", **fields)

    def end_turn(self) -> None:
        """An editor would show a call that never ends as running for ever."""
        for call_id in sorted(self._unfinished):
            self._finish(call_id, ok=False)
        self._streams, self._said, self._last = {}, Prose(), None

    def _show_words(self, event: ev.Recorded) -> None:
        match event:
            case ev.WorkStarted() if self._is_replay:
                self._said = Prose()
                mark = "!" * (event.work_type == WorkType.COMMAND)
                self._text(schema.UserMessageChunk, mark + event.task)
            case ev.GateAnswered(feedback=text) | steps.Steered(text=text, quoted=False):
                self._text(schema.UserMessageChunk, text * self._is_replay)
            case ev.ModelReplied(finish="interrupted") | ev.WorkStarted():
                self._streams, self._said = {}, Prose()
            case steps.ModelCalledTools() if _is_to_the_user(event.talk):
                self._complete(self._streams.pop(event.talk, Prose()), event.prose)
            case steps.Answered():
                self._answer(event)
            case ev.GateOpened() if "approve" not in event.answers:
                self.say("\n\n".join([f"{event.question}:", *event.details]))
            case ev.Noted() | ev.FilesRestored(by="undo" | "redo"):
                self.say(event.headline)
            case ev.Report() if not event.status.waiting and event.status != Status.ANSWERED:
                self.say(_summary(event))
            case _ if is_milestone(event):
                self._text(schema.AgentThoughtChunk, f"{event.headline}\n")

    def _stream(self, piece: Streamed) -> None:
        """Of replies that run at once, one streams and the others are shown when they end."""
        if piece.talk in self._streams or not self._streams:
            prose = self._streams.setdefault(piece.talk, Prose())
            is_first = not prose.sent
            self._text(schema.AgentMessageChunk, prose.more(piece.text), apart=is_first)

    def _complete(self, prose: Prose, text: str) -> None:
        """With whatever of the reply was not streamed."""
        self._said, is_first = prose, not prose.sent
        self._text(schema.AgentMessageChunk, prose.rest_of(text), apart=is_first)

    def _answer(self, answer: steps.Answered) -> None:
        self._complete(self._streams.pop("answer", self._said), answer.text)
        if self._said.sent != answer.text:  # as when code has marked a false citation
            self.say(answer.text)
        if answer.citations:
            self.say(f"Sources: {', '.join(f'`{place}`' for place in answer.citations)}")

    def _show_calls(self, event: ev.Recorded) -> None:
        match event:
            case steps.ModelCalledTools():
                for call in event.calls:
                    name, fields = f"{event.id}/{call.id}", self._files.described(call)
                    self._calls[event.talk, call.id] = name, fields
                    self._start(name, "in_progress", **fields)
            case steps.ToolAnswered() if (event.talk, event.call_id) in self._calls:
                self._answered(event)
            case ev.ReceiptWritten(disposition="allow") if self._is_our_command(event):
                self._start(event.id, "in_progress", title=title(event.subject), kind="execute")
            case ev.EffectFinished():
                content = verbatim(f"{event.output}\n{event.summary}".strip())
                self._check = event.receipt_id * (event.receipt_id in self._unfinished)
                self._finish(event.receipt_id, ok=event.ok, content=content)
            case ev.CheckRan() | steps.LintRan() if self._check:  # some are meant to fail
                self._send(schema.ToolCallProgress(tool_call_id=self._check, title=event.headline))
            case ev.CandidateJudged():
                diffs = [*self._files.diffs(event.files)] if event.best else []
                status = "completed" if event.verdict in ("passed", "unchecked") else "failed"
                fields = {"title": title(event.headline), "content": diffs or verbatim(event.diff)}
                self._start(event.id, status, kind="edit", **fields)
            case ev.GateOpened() if self._is_replay and "approve" in event.answers:
                self.ask(event)
            case ev.GateAnswered():
                self._finish(self._question, ok=event.answer == "approve")

    def _is_our_command(self, receipt: ev.ReceiptWritten) -> bool:
        """The model's own are already shown as its calls."""
        is_typed = self._work.work_type == WorkType.COMMAND
        is_check = receipt.receipt["tool"] == "run_checks"
        return is_typed or (is_check and not self._unfinished)

    def _answered(self, answer: steps.ToolAnswered) -> None:
        name, fields = self._calls.pop((answer.talk, answer.call_id))
        content = verbatim(answer.output)
        if answer.draft is not None:
            loop = answer.work_id, answer.talk
            content[:0] = self._files.diffs(between(self._drafts.get(loop, ()), answer.draft))
            self._drafts[loop] = answer.draft
        if name not in self._unfinished:  # it was made in an earlier turn
            self._start(name := answer.id, "in_progress", **fields)
        self._finish(name, ok=answer.ok, content=content)

    def _show_plan(self) -> None:
        work, entries = self._work, []
        if Phase.PLAN in work.artifacts:
            is_running = work.status == Status.RUNNING
            for part in work.plan.feature_slices:
                ended = work.slices.get(part.id)
                is_done = bool(ended and ended.result.status != "blocked")
                entries.append(
                    _entry(part.title, is_done, is_running and work.phase == Phase.IMPLEMENT)
                )
            checking = is_running and work.phase == Phase.VERIFY
            entries.append(_entry("Verify the change", work.verdict == "VERIFIED", checking))
        if work.work_type.phases and entries != self._plan:
            self._plan = entries
            self._send(schema.AgentPlanUpdate(entries=entries))

    def _wait(self, event: Waiting) -> None:
        (name, shown), now = self._fetch, title(waiting_for(event))
        if event.stage not in _FETCHING:
            self._finish(name, ok=True)
        elif name not in self._unfinished:
            self._start(name := uuid4().hex, "in_progress", title=now, kind="fetch")
        elif now != shown:
            self._send(schema.ToolCallProgress(tool_call_id=name, title=now))
        self._fetch = name, now

    def _start(self, call_id: str, status: Any, **fields: Any) -> None:
        self._send(schema.ToolCallStart(tool_call_id=call_id, status=status, **fields))
        self._last = None
        if status in ("pending", "in_progress"):
            self._unfinished.add(call_id)

    def _finish(self, call_id: str, *, ok: bool, **fields: Any) -> None:
        if call_id in self._unfinished:
            self._unfinished.remove(call_id)
            status: Any = "completed" if ok else "failed"
            self._send(schema.ToolCallProgress(tool_call_id=call_id, status=status, **fields))

    def _text(self, kind: Any, text: str, *, apart: bool = True) -> None:
        """Editors join chunks of one kind, so a new paragraph has to be spelt out."""
        if text:
            text = "\n\n" * (apart and self._last is kind) + text.encode(errors="replace").decode()
            self._send(kind(content=schema.TextContentBlock(text=text)))
            self._last = kind


def _is_to_the_user(talk: str) -> bool:
    return bool(talk) and not talk.endswith("/helper")


def _entry(text: str, is_done: bool, is_under_way: bool) -> schema.PlanEntry:
    status: Any = "completed" if is_done else "in_progress" if is_under_way else "pending"
    return schema.PlanEntry(content=text, priority="medium", status=status)


def _summary(report: ev.Report) -> str:
    lines = [f"**{report.status}:** {report.reason}"]
    if report.files_changed:
        names = ", ".join(f"`{path}`" for path in report.files_changed)
        lines.append(f"Changed {names} ({'verified' if report.verified else 'unverified'}).")
    return "\n\n".join([*lines, f"Work {report.work_id}: {cost(report)}"])
