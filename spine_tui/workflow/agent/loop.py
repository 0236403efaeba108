"""The tool loop: ask, carry out the calls, and go on until the model says that it is done."""

import json
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import astuple, replace

from spine_tui.context.budget import Piece
from spine_tui.context.model import Model
from spine_tui.context.packs import LAYOUT, clip, folder_rules
from spine_tui.editing.search_replace import EditError
from spine_tui.errors import SpineError
from spine_tui.events.steps import ModelCalledTools, ModelTold, Talk, TalkEnded, ToolAnswered, Why
from spine_tui.llm.call_formats import looks_like_a_call, words_before_calls, written_calls
from spine_tui.llm.calls import parsed_arguments
from spine_tui.llm.provider import ContextOverflowError, Message, Request, Tool, ToolCall
from spine_tui.llm.written_tools import one_call_schema
from spine_tui.tools import specs
from spine_tui.tools.access import DeniedError, PermissionNeededError
from spine_tui.tools.arguments import ArgumentError, arguments_of
from spine_tui.tools.read_tools import relative
from spine_tui.workflow.agent import transcript, watchdog
from spine_tui.workflow.agent.toolbox import Toolbox
from spine_tui.workflow.agent.window import CHARACTERS_PER_TOKEN, Window
from spine_tui.workflow.conversation import Conversation
from spine_tui.workspace.files import FileError

_MAX_CALLS = 32  # of one reply
_MIN_RESULT, _FINDINGS = 2000, 400  # characters
_LEAD_IN = re.compile(r"(?:^|(?<=[.!?]) )(?:(?![.!?] ).){1,200}:\s*\Z", re.MULTILINE)
_GARBLED = "That is not a valid call."
_THE_MODELS_TO_MEND = (specs.ToolError, ArgumentError, EditError, DeniedError, FileError)


class GaveUpError(SpineError):
    pass


class Loop:
    def __init__(
        self,
        model: Model,
        toolbox: Toolbox,
        *,
        name: str,
        role: str,
        standing: Sequence[Piece],  # said once in a conversation
        shown: Sequence[Piece],
        request: Callable[[], str],  # with all that the user has added
        limits: watchdog.Limits,
        goal: str = "",  # repeated after each round of results
        token_cap: float = float("inf"),
        can_ask: bool = False,  # a person is there to permit a command
        earlier: Sequence[Message] = (),  # a prompt that the opening continues
        conversation: Conversation | None = None,  # of which this loop is the latest turn
        hear: Callable[[ModelCalledTools], Awaitable[None]] | None = None,
    ) -> None:
        self._model, self._toolbox, self._can_ask, self._hear = model, toolbox, can_ask, hear
        context = toolbox.context
        self._journal = context.tree.files.journal
        self._snapshots = context.tree.files.project.snapshots
        self._name, self._standing, self._shown, self._request = name, standing, shown, request
        self._before = (Message("system", role), *earlier)
        self._limits, self._tokens_left, self._is_main = limits, token_cap, conversation is not None
        self._history: list[Talk] = []  # as it was said; the ledger's copy may be masked
        self._unasked: PermissionNeededError | None = None
        reminder = goal and f"\n(Your task: {' '.join(goal.split())[:100]})"
        self._window = Window(
            model, self._journal, name, conversation or Conversation(), self._essentials, reminder
        )
        fitting = model.provider.window * CHARACTERS_PER_TOKEN // 5
        context.room = max(_MIN_RESULT, min(model.profile.result_characters, fitting))
        context.shown = lambda: self._window.text(self._history)

    async def begin(self, situation: str = "") -> None:
        seen = self._window.text([])
        # The list of files changes often, and is not worth saying twice.
        standing = [p for p in self._standing if not (p.name == LAYOUT and "Files: " in seen)]
        new = [p for p in (*standing, *self._shown) if p.forms[0] not in seen]
        task = Piece("the task", ("\n\n".join(filter(None, [self._request(), situation])),))
        text = await self._window.opening(self._form(self._tools()), [*new, task])
        await self.tell(text, "request" if self._is_main else "task")

    async def take_up(self, situation: str = "") -> None:
        """Go on from where its brief, a gate, a kill or the end of its slice stopped this loop."""
        work, context = self._journal.work, self._toolbox.context
        was_paused = self._name in work.paused
        self._history = [*map(self._as_said, work.talks.get(self._name, []))]
        if not any(map(transcript.is_opening, self._history)):
            await self.begin(situation)
        drafts = (step.draft for step in reversed(self._history) if isinstance(step, ToolAnswered))
        last = next((draft for draft in drafts if draft is not None), ())
        # The model's test may have been written anew since.
        files = [f for f in last if not (work.test and f.path == work.test.path)]
        outdated = context.tree.outdated(files)
        context.draft |= await context.tree.load([f for f in files if f.path not in outdated])
        told = transcript.text_of([s for s in self._history if isinstance(s, ModelTold)])
        news = [f"The user has changed {path}, so your edit of it is gone." for path in outdated]
        news += ["Go on."] * (was_paused and not news and self._heard == len(work.feedback))
        if (words := self._closing) and self._journal.storable(words) in work.told:
            news.append(work.told[self._journal.storable(words)] or "Decide for yourself.")
        if news or (situation not in told and not last and self._closing is None):
            await self._answer_calls()
            await self.tell("\n".join(news) or situation, "steer" if news else "context")

    async def until_done(self) -> str:
        """The model's closing words. May be called again after `tell`."""
        return (await self.until(lambda _: False)).prose

    async def until(self, stops: Callable[[ModelCalledTools], bool]) -> ModelCalledTools:
        """Its closing reply, or the first that `stops` it, whose calls then wait."""
        while True:
            last = self._history[-1]
            if isinstance(last, ModelCalledTools) and stops(last):
                return last
            draft = self._toolbox.context.draft
            await self._answer_calls()
            is_done = self._limits.one_edit and self._toolbox.context.draft != draft
            if is_done and isinstance(last, ModelCalledTools):
                return last
            await self._tell_folder_rules()
            if added := self._journal.work.feedback[self._heard :]:
                text = "\n".join(f"The user adds: {said}" for said in added)
                await self.tell(text, "steer", hears=True)
            if isinstance(last := self._history[-1], ModelCalledTools):
                if last.prose or not last.text.strip():
                    return last
                await self.tell("Go on.", "nudge")  # it gave only its brief
            if reason := watchdog.reason_to_stop(self._history, self._limits):
                await self._give_up(reason)
            if self._tokens_left <= 0:
                await self._give_up("The stronger model reached its cap on tokens.")
            if nudge := watchdog.nudge(self._history, self._limits):
                await self.tell(nudge, "nudge")
            await self._take_turn()

    async def tell(self, text: str, why: Why, *, hears: bool = False) -> None:
        step = ModelTold(talk=self._name, text=text, why=why)
        heard = len(self._journal.work.feedback) * (hears or step.opens)
        await self._note(step.model_copy(update={"heard": heard}))

    async def _tell_folder_rules(self) -> None:
        """Once for each folder, when the model first reads or changes a file in it."""
        if not isinstance(self._history[-1], ToolAnswered):
            return
        context = self._toolbox.context
        latest = watchdog.exchanges(self._history[transcript.last_round(self._history) :])
        named = (parsed_arguments(call).get("file_path") for call, answer in latest if answer.ok)
        paths = [relative(context, path) for path in named if isinstance(path, str)]
        for piece in folder_rules(context.sources, [*paths, *context.draft.files]):
            if piece.forms[0].partition("\n")[0] not in context.shown():
                await self.tell(clip(piece.forms[0], context.room), "context")

    def was_told(self, text: str) -> bool:
        """Last of all."""
        told = [step.text for step in self._history if isinstance(step, ModelTold)]
        return told[-1].startswith(text)

    @property
    def uses_tools(self) -> bool:
        return any(answer.ok for _, answer in watchdog.exchanges(self._history))

    @property
    def findings(self) -> str:
        """What it has said, for a strategy that takes over."""
        said = [s.prose for s in self._history if isinstance(s, ModelCalledTools) and s.calls]
        return clip(" ".join(dict.fromkeys(said)).strip(), _FINDINGS)

    @property
    def _heard(self) -> int:
        return max(step.heard for step in self._history if isinstance(step, ModelTold))

    @property
    def _closing(self) -> str | None:
        last = self._history[-1]
        return last.prose if isinstance(last, ModelCalledTools) and not last.calls else None

    def _as_said(self, step: Talk) -> Talk:
        if step.id in self._journal.unmasked:
            return self._journal.unmasked[step.id]
        if isinstance(step, ModelCalledTools) and step.exact_calls:
            exact = json.loads(self._snapshots.load(step.exact_calls, "a tool call"))
            return step.model_copy(update={"calls": tuple(ToolCall(*c) for c in exact)})
        return step

    def _essentials(self) -> transcript.Essentials:
        brief = self._journal.work.brief
        request = "\n".join([self._request(), *([brief.headline] if brief else [])])
        return transcript.Essentials(self._standing, request, self._toolbox.context.draft.diff)

    async def end(self, reason: str) -> None:
        await self._journal.record(TalkEnded(talk=self._name, reason=reason))

    async def _give_up(self, reason: str) -> None:
        if wanted := self._unasked:
            await self.tell(
                f"The user has now been asked. Try again: {wanted.permission.command}", "steer"
            )
            raise wanted
        self._model.note_tool_use(worked=self.uses_tools)
        await self.end(reason)
        raise GaveUpError(reason)

    async def _note(self, step: Talk) -> None:
        step = step.model_copy(update={"id": (await self._journal.record(step)).id})
        self._journal.unmasked[step.id] = step
        self._history.insert(0 if transcript.is_opening(step) else len(self._history), step)
        if self._hear and isinstance(step, ModelCalledTools):
            await self._hear(step)

    @property
    def _constrained(self) -> bool:
        abilities = self._model.provider.abilities
        return abilities.schema and not (
            self._model.profile.leads_with_tools or abilities.native_tools
        )

    def _just_told(self, text: str) -> bool:
        return any(isinstance(s, ModelTold) and s.text.startswith(text) for s in self._history[-1:])

    def _tools(self) -> list[Tool]:
        tools = self._toolbox.offered(self._model, self._history)
        return tools + [specs.FINISH] * self._constrained

    async def _take_turn(self) -> None:
        tools = self._tools()
        hurried = self._limits.hurries and self._just_told(watchdog.ANSWER_NOW)
        try:
            reply = await self._window.ask(self._form(tools), self._history)
        except ContextOverflowError as error:
            await self._give_up(str(error))
            raise
        self._tokens_left -= reply.usage.prompt + reply.usage.output
        whole, names = reply.finish == "stop", [tool.name for tool in tools]
        calls = [*reply.calls] or (written_calls(reply.text, names) if whole else [])
        text = reply.text if reply.calls or not calls else words_before_calls(reply.text)
        if calls and calls[0].name == specs.FINISH.name:
            text, calls = str(self._mended(calls[0], [specs.FINISH])[0].get("summary", "")), []
        elif calls and hurried and (words := _LEAD_IN.sub("", text).strip()):
            text, calls = words, []  # a small model answers, and then quotes the call that it made
        await self._note_calls(text, calls[:_MAX_CALLS], tools, written=not reply.calls)
        if not whole:
            await self.tell("Your reply was cut off, so nothing ran. Make a smaller edit.", "nudge")
        elif not calls and looks_like_a_call(text):
            await self.tell(f"{_GARBLED} The tools are: {', '.join(names)}.", "nudge")

    def _form(self, tools: Sequence[Tool]) -> Request:
        model = self._model
        return Request(
            self._before,
            min(model.profile.reply_tokens, model.provider.window // 4),
            watchdog.temperature(self._history),
            seed=self._journal.work.replies,
            schema=one_call_schema(tools) if self._constrained else None,
            thinking_budget=min(model.thinking_budget, model.provider.window // 8),
            tools=tuple(tools),
            # Only the reply after a garbled call is held to a grammar, so prose never is.
            must_call=self._just_told(_GARBLED) and not self._constrained,
        )

    def _mended(self, call: ToolCall, tools: Sequence[Tool]) -> tuple[dict[str, object], bool]:
        try:
            return arguments_of(call, next(tool for tool in tools if tool.name == call.name))
        except (ArgumentError, StopIteration):
            return {}, False

    async def _note_calls(
        self, text: str, calls: list[ToolCall], tools: Sequence[Tool], *, written: bool
    ) -> None:
        repaired = written and bool(calls) and self._model.provider.abilities.native_tools
        for index, call in enumerate(calls):
            arguments, changed = self._mended(call, tools)
            repaired |= changed
            # Ids must differ within a round, which not every server sees to.
            unique = call.id if [c.id for c in calls].count(call.id) == 1 else f"{call.id}{index}"
            mended = json.dumps(arguments, ensure_ascii=False) if arguments else call.arguments
            calls[index] = replace(call, id=unique, arguments=mended)
        exact = [[*astuple(call)] for call in calls]
        saved = None
        if self._journal.storable(exact) != exact:
            saved = self._snapshots.save(json.dumps(exact).encode())
        await self._note(
            ModelCalledTools(
                talk=self._name, text=text, calls=tuple(calls), exact_calls=saved, repaired=repaired
            )
        )

    async def _answer_calls(self) -> None:
        latest = self._history[transcript.last_round(self._history) :]
        if not latest or not isinstance(latest[0], ModelCalledTools):
            return
        answered = {step.call_id for step in latest if isinstance(step, ToolAnswered)}
        context = self._toolbox.context
        for call in (call for call in latest[0].calls if call.id not in answered):
            before = context.draft
            output, ok = await self._carry_out(call)
            if ok:
                self._model.note_tool_use(worked=True)
            elif watchdog.failures_in_a_row(self._history, call.name):
                output += _ADVICE.get(call.name, " It keeps failing; try another way.")
            await self._note(
                ToolAnswered(
                    talk=self._name,
                    call_id=call.id,
                    output=clip(output, context.room),
                    ok=ok,
                    draft=None if context.draft == before else context.draft.save(self._snapshots),
                )
            )

    async def _carry_out(self, call: ToolCall) -> tuple[str, bool]:
        tools = {tool.name: tool for tool in self._toolbox.offered(self._model, self._history)}
        if call.name not in tools:
            return f"There is no tool {call.name}. The tools are: {', '.join(tools)}.", False
        if cached := self._cached(call):
            return cached, True
        try:
            arguments, _ = arguments_of(call, tools[call.name])
            return await self._toolbox.use(call.name, arguments), True
        except _THE_MODELS_TO_MEND as error:
            return str(error), False
        except PermissionNeededError as ask:
            if self._journal.storable(ask.permission.command) in self._journal.work.refusals:
                return "The user refused that. Find another way.", False
            if self._can_ask:
                raise
            self._unasked = ask
            return f"Not allowed: {ask}, and nobody is there to ask. Find another way.", False

    def _cached(self, call: ToolCall) -> str | None:
        """Anything but reading empties the cache."""
        for earlier, answer in reversed(watchdog.exchanges(self._history)):
            if not (earlier.name in specs.TOOLS and specs.TOOLS[earlier.name].only_reads):
                return None
            # After a resume the stored answer may be redacted, and the files may have moved on.
            if (earlier.name, earlier.arguments) == (call.name, call.arguments):
                return answer.output if answer.ok and answer.id in self._journal.unmasked else None
        return None


_ADVICE = {"edit_file": " Read the file again, then make a smaller edit."}
