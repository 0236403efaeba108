"""What a chat template demands or leaves out, and requests that allow for it."""

import json
import re
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field, replace

from spine_tui.llm.calls import Reasoning, as_object
from spine_tui.llm.markers import Markers
from spine_tui.llm.provider import Message, Request, Tool, ToolCall

# The prompt as the backend would write it; None if it will not say.
Render = Callable[[Request], Awaitable[str | None]]

_SYSTEM = Message("system", "Probing rule")
_USER = Message("user", "Hello")
_ANSWER = Message("assistant", "Probing answer")
_PLACE = {"place": {"type": "string", "description": "Where."}}
_TOOL = Tool(
    "probing_look", "Look.", {"type": "object", "properties": _PLACE, "required": [*_PLACE]}
)
_CALL = Message("assistant", "", (ToolCall("probing01", _TOOL.name, '{"place": "probing_place"}'),))
_THOUGHT = "Probing thought"
_RESULT = Message("tool", "Probing result", call_id="probing01")
_ABOUT_CALLS = re.compile(r"\w*(?:tool|call|function)\w*", re.IGNORECASE)
_CALL_MARKER = re.compile(r"<\|?\w*call\w*\|?>|\[\w*CALLS?\]")


@dataclass(frozen=True)
class Template:
    """The defaults are for a template that takes everything."""

    alternates: bool = False  # it refuses two turns in a row from one side
    takes_system: bool = True
    takes_tools: bool = True
    system_hides_tools: bool = False  # a system message replaces its own words on how to call
    call_markers: tuple[str, str] | None = None  # around a call, if it leaves past calls out
    markers: Markers = field(default_factory=Markers)

    def fit(self, request: Request) -> Request:
        messages: Iterable[Message] = request.messages
        if markers := self.call_markers:
            messages = (_with_calls_as_text(message, *markers) for message in messages)
        folds = not self.takes_system or (self.system_hides_tools and bool(request.tools))
        if folds:
            messages = (Message("user", m.content) if m.role == "system" else m for m in messages)
        if folds or self.alternates:
            messages = _joined(messages, into_results=self.alternates)
        return replace(request, messages=tuple(messages))

    def prefilled(self, prompt: str, prefill: str) -> str:
        """The text to continue, with `prefill` in the answer and not in a thought or a header."""
        return self.markers.past_thinking(prompt) + prefill


async def probe(render: Render, *, tools: bool) -> Template:
    """Has the backend render a few short conversations, and compares them."""

    async def shown(*messages: Message, offered: tuple[Tool, ...] = ()) -> str:
        return await render(Request(messages, max_tokens=1, tools=offered)) or ""

    if not (plain := await shown(_USER)):
        return Template(takes_tools=False)
    before, answered, _ = (await shown(_USER, _ANSWER, _USER)).partition(_ANSWER.content)
    header = before[len(plain) :] if answered and before.startswith(plain) else ""
    template = Template(
        takes_system=_SYSTEM.content in await shown(_SYSTEM, _USER),
        takes_tools=False,
        markers=Markers.found(plain, "", _THOUGHT, header),
    )
    if not tools or _TOOL.name not in (offer := await shown(_USER, offered=(_TOOL,))):
        return template
    with_system = await shown(_SYSTEM, _USER, offered=(_TOOL,))
    one_round = await shown(_SYSTEM, _USER, _CALL, _RESULT, offered=(_TOOL,)) or await shown(
        _USER, _CALL, _RESULT, offered=(_TOOL,)
    )
    return replace(
        template,
        takes_system=template.takes_system and (_SYSTEM.content in one_round or not one_round),
        takes_tools=_RESULT.content in one_round,
        system_hides_tools=any(word not in with_system for word in _ABOUT_CALLS.findall(offer)),
        call_markers=_markers(offer) if one_round and "probing_place" not in one_round else None,
    )


async def probe_fully(render: Render, model: str) -> Template:
    """For a backend that renders for free, and shows the template a past call's thinking."""
    template = await probe(render, tools=True)
    kept = Reasoning(model=model, turn={"thinking": _THOUGHT}).stored()
    call = replace(_CALL, calls=(replace(_CALL.calls[0], reasoning=kept),))
    asked = Request((_USER,), max_tokens=1, thinking_budget=1, tools=(_TOOL,))
    past = await render(replace(asked, messages=(_USER, call, _RESULT))) or ""
    markers = Markers.found(await render(asked) or "", past, _THOUGHT, template.markers.header)
    twice = [(_USER, _USER), *[(_USER, _CALL, _RESULT, _USER)] * template.takes_tools]
    refused = [await render(replace(asked, messages=turns)) is None for turns in twice]
    return replace(template, markers=markers, alternates=any(refused))


def _markers(instructions: str) -> tuple[str, str]:
    opening = found[0] if (found := _CALL_MARKER.search(instructions)) else ""
    closing = f"</{opening[1:]}"
    return opening, closing if opening and closing in instructions else ""


def _with_calls_as_text(message: Message, opening: str, closing: str) -> Message:
    """A pair of markers holds one call; a lone marker starts a list."""
    if not message.calls:
        return message
    calls = [*map(as_object, message.calls)]
    written = (
        f"{opening}{json.dumps(value, ensure_ascii=False)}{closing}"
        for value in (calls if closing else [calls])
    )
    return Message(message.role, "\n".join(filter(None, (message.content, *written))))


def _joined(messages: Iterable[Message], *, into_results: bool) -> list[Message]:
    turns: list[Message] = []
    for message in messages:
        last = turns[-1] if turns else None
        if last and (
            (last.role == message.role != "tool" and not last.calls)
            or (into_results and (last.role, message.role) == ("tool", "user"))
        ):
            text = "\n\n".join(filter(None, (last.content, message.content)))
            turns[-1] = replace(last, content=text, calls=message.calls)
        else:
            turns.append(message)
    return turns
