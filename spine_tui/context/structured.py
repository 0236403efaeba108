"""Asks for a small record, and says exactly what is wrong until the reply is one."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from spine_tui.context.budget import Piece, Prompt
from spine_tui.context.model import Model
from spine_tui.llm.provider import Message, Request

R = TypeVar("R", bound=BaseModel)
_TRIES = 3
_MAX_REPLY_TOKENS = 2000


async def ask_for(
    model: Model,
    kind: type[R],
    role: str,
    pieces: Sequence[Piece],
    problem_with: Callable[[R], str | None] = lambda _: None,
) -> R | None:
    """None when the model never manages it."""
    await model.load()
    window, schema = model.provider.window, kind.model_json_schema()
    # A constrained model is not shown its schema, so the fields are named here as well.
    fields = "\n".join(f"- {name}: {f.description}" for name, f in kind.model_fields.items())
    system = Message("system", f"{role} Reply with one JSON object:\n{fields}")
    complaint: list[Piece] = []
    for attempt in range(_TRIES):
        limit = min(_MAX_REPLY_TOKENS, window // 4)
        request = Request((system,), limit, 0.15 * attempt, seed=attempt, schema=schema)
        reply = await model.ask(Prompt(request, (*pieces, *complaint), aim=window // 3))
        text = reply.text[max(0, reply.text.find("{")) : reply.text.rfind("}") + 1]
        try:
            record = kind.model_validate_json(text)
        except ValidationError as error:
            first = error.errors()[0]
            problem = f"{'.'.join(map(str, first['loc'])) or 'the reply'}: {first['msg']}"
        else:
            if not (problem := problem_with(record) or ""):
                return record
        complaint = [Piece("the error", (f"Your last reply was refused. {problem}",))]
    return None
