"""Asks for a small record, and says exactly what is wrong until the reply is one."""

from collections.abc import Sequence
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from spine_tui.context.budget import Piece, Prompt
from spine_tui.context.model import Model
from spine_tui.llm.provider import Message, Request

R = TypeVar("R", bound=BaseModel)
TRIES = 3
_MAX_REPLY_TOKENS = 2000


async def ask_for(
    model: Model,
    kind: type[R],
    role: str,
    pieces: Sequence[Piece],
    tries: int = TRIES,
) -> R | None:
    """None when the model never manages it."""
    await model.load()
    window, schema = model.provider.window, kind.model_json_schema()
    system = Message("system", f"{role} Reply with {form_of(kind)}")
    complaint: list[Piece] = []
    for attempt in range(tries):
        limit = min(_MAX_REPLY_TOKENS, window // 4)
        request = Request((system,), limit, 0.15 * attempt, seed=attempt, schema=schema)
        reply = await model.ask(Prompt(request, (*pieces, *complaint), aim=window // 3))
        if not isinstance(record := read_record(kind, reply.text), str):
            return record
        complaint = [Piece("the error", (f"Your last reply was refused. {record}",))]
    return None


def form_of(kind: type[BaseModel]) -> str:
    """A constrained model is not shown its schema, so the fields are named in words."""
    fields = "\n".join(f"- {name}: {f.description}" for name, f in kind.model_fields.items())
    return f"one JSON object:\n{fields}"


def read_record(kind: type[R], reply: str) -> R | str:
    """Or else what is wrong with it."""
    try:
        return kind.model_validate_json(reply[max(0, reply.find("{")) : reply.rfind("}") + 1])
    except ValidationError as error:
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc'])) or 'the reply'}: {first['msg']}"
