"""Events that matter only while they happen, and so are never stored."""

from collections.abc import Callable
from typing import Literal

from spine_tui.events.recorded import Recorded
from spine_tui.events.vocabulary import Record
from spine_tui.llm.provider import Message


class Waiting(Record):
    event: Literal["waiting"] = "waiting"
    stage: Literal[
        "building",
        "downloading",
        "converting",
        "quantising",
        "loading",
        "reading",
        "searching",
        "running",
    ]
    subject: str = ""  # the model or the command
    done: int = 0
    total: int = 0  # 0 when unknown


class Asking(Record):
    """A request that was counted and is about to be sent."""

    event: Literal["asking"] = "asking"
    messages: tuple[Message, ...]
    prefill: str
    tokens: int
    exact: bool
    window: int
    dropped: tuple[str, ...]


class Streamed(Record):
    """The next piece of a reply; `ModelReplied` ends it."""

    event: Literal["streamed"] = "streamed"
    text: str
    thinking: bool = False
    talk: str = ""  # its tool loop or answer; empty for a reply that only code reads


class Notice(Record):
    """About the set-up rather than any one piece of work."""

    event: Literal["notice"] = "notice"
    text: str


Event = Recorded | Waiting | Asking | Streamed | Notice
Listener = Callable[[Event], None]
