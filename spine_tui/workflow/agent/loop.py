"""The tool loop: ask, carry out the calls, and go on until the model says that it is done."""

import json
import re
from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Literal

from spine_tui.context.budget import Piece, Prompt
from spine_tui.context.model import Model
from spine_tui.context.packs import clip
from spine_tui.editing.search_replace import EditError
from spine_tui.errors import SpineError
from spine_tui.events.steps import ModelCalledTools, ModelTold, Talk, TalkEnded, ToolAnswered
from spine_tui.llm.call_formats import looks_like_a_call, words_before_calls, written_calls
from spine_tui.llm.provider import ContextOverflowError, Message, Reply, Request, Tool, ToolCall
from spine_tui.llm.written_tools import one_call_schema
from spine_tui.tools import specs
from spine_tui.tools.access import DeniedError, PermissionNeededError
from spine_tui.tools.arguments import ArgumentError, arguments_of
from spine_tui.tools.read_tools import MAX_RESULT_CHARACTERS
from spine_tui.workflow.agent import transcript, watchdog
from spine_tui.workflow.agent.toolbox import Toolbox
from spine_tui.workspace.files import FileError

_MAX_CALLS = 16  # of one reply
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
        opening: Sequence[Piece],
        goal: str = "",  # repeated after each round of results
        limits: watchdog.Limits,
        token_cap: float = float("inf"),
        can_ask: bool = False,  # a person is there to permit a command
        earlier: Sequence[Message] = (),  # a conversation that the opening continues
    ) -> None:
        self._model, self._toolbox, self._can_ask = model, toolbox, can_ask
        files = toolbox.context.tree.files
        self._journal, self._snapshots = files.journal, files.project.snapshots
        self._name, self._opening = name, tuple(opening)
        self._before = (Message("system", role), *earlier)
        self._reminder = goal and f"\n(Your task: {' '.join(goal.split())[:100]})"
        self._limits = limits
        self._tokens_left = token_cap
        self._history: list[Talk] = []  # as it was said; the ledger's copy may be redacted
        self._summed_up = 0
        self._heard = len(self._journal.work.feedback)
        self._unasked: PermissionNeededError | None = None

    async def take_up(self) -> None:
        """Go on from where a gate, a kill or the end of its slice stopped this loop."""
        work, context = self._journal.work, self._toolbox.context
        for step in work.talks.get(self._name, []):
            if isinstance(step, ModelCalledTools) and step.exact_calls:
                exact = json.loads(self._snapshots.load(step.exact_calls, "a tool call"))
                step = step.model_copy(update={"calls": tuple(ToolCall(*c) for c in exact)})
            self._history.append(step)
        drafts = (step.draft for step in reversed(self._history) if isinstance(step, ToolAnswered))
        last = next((draft for draft in drafts if draft is not None), ())
        # The model's test may have been written anew since.
        files = [f for f in last if not (work.test and f.path == work.test.path)]
        outdated = context.tree.outdated(files)
        context.draft |= await context.tree.load([f for f in files if f.path not in outdated])
        news = [f"The user has changed {path}, so your edit of it is gone." for path in outdated]
        if self._name in work.paused:
            told = "\n".join(step.text for step in self._history if isinstance(step, ModelTold))
            news += [f"The user adds: {said}" for said in work.feedback if said not in told]
            news = news or ["Go on."]
        if news:
            await self._answer_calls()
            await self.tell("\n".join(news), "steer")

    async def until_done(self) -> str:
        """The model's closing words. May be called again after `tell`."""
        await self._model.load()
        while True:
            await self._answer_calls()
            for said in self._journal.work.feedback[self._heard :]:
                self._heard += 1
                await self.tell(f"The user adds: {said}", "steer")
            if reason := watchdog.reason_to_stop(self._history, self._limits):
                await self._give_up(reason)
            if self._tokens_left <= 0:
                await self._give_up("The stronger model reached its cap on tokens.")
            if nudge := watchdog.nudge(self._history, self._limits):
                await self.tell(nudge, "nudge")
            if (closing := await self._take_turn()) is not None:
                return closing

    async def tell(self, text: str, why: Literal["verdict", "nudge", "steer"]) -> None:
        await self._note(ModelTold(talk=self._name, text=text, why=why))

    async def end(self, reason: str) -> None:
        await self._journal.record(TalkEnded(talk=self._name, reason=reason))

    async def _give_up(self, reason: str) -> None:
        if wanted := self._unasked:
            await self.tell(
                f"The user has now been asked. Try again: {wanted.permission.command}", "steer"
            )
            raise wanted
        self._model.note_tool_use(worked=any(a.ok for _, a in watchdog.exchanges(self._history)))
        await self.end(reason)
        raise GaveUpError(reason)

    async def _note(self, step: Talk) -> None:
        self._history.append(step)
        await self._journal.record(step)

    @property
    def _constrained(self) -> bool:
        abilities = self._model.provider.abilities
        return abilities.schema and not (
            self._model.profile.leads_with_tools or abilities.native_tools
        )

    def _was_told(self, text: str) -> bool:
        last = self._history[-1] if self._history else None
        return isinstance(last, ModelTold) and last.text.startswith(text)

    async def _take_turn(self) -> str | None:
        tools = self._toolbox.offered(self._model, self._history)
        tools += [specs.FINISH] * self._constrained
        hurried = self._limits.hurries and self._was_told(watchdog.ANSWER_NOW)
        reply = await self._ask(tools)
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
        elif not calls:
            return text
        return None

    async def _ask(self, tools: Sequence[Tool]) -> Reply:
        try:
            return await self._model.ask(self._prompt(tools))
        except ContextOverflowError:
            self._summed_up = transcript.last_round(self._history)
        try:
            return await self._model.ask(self._prompt(tools))
        except ContextOverflowError as error:
            await self._give_up(str(error))
            raise

    def _prompt(self, tools: Sequence[Tool]) -> Prompt:
        model, window = self._model, self._model.provider.window
        request = Request(
            self._before,
            min(model.profile.reply_tokens, window // 4),
            watchdog.temperature(self._history),
            seed=self._journal.work.replies,
            schema=one_call_schema(tools) if self._constrained else None,
            thinking_budget=model.thinking_budget,
            tools=tuple(tools),
            # Only the reply after a garbled call is held to a grammar, so prose never is.
            must_call=self._was_told(_GARBLED) and not self._constrained,
        )
        old, recent = self._history[: self._summed_up], self._history[self._summed_up :]
        pieces = (*self._opening, *transcript.summary(old))
        return Prompt(request, pieces, window, transcript.turns(recent, self._reminder))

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
                    output=clip(output, MAX_RESULT_CHARACTERS),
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
            if (earlier.name, earlier.arguments) == (call.name, call.arguments) and not answer.seq:
                return answer.output if answer.ok else None
        return None


_ADVICE = {"edit_file": " Read the file again, then make a smaller edit."}
