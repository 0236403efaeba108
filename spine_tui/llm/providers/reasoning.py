"""The reasoning and signatures that a server wants back with a tool call."""

import json
from typing import Any

from pydantic import BaseModel, ValidationError

from spine_tui.llm.provider import ToolCall


class Reasoning(BaseModel):
    """Fields as the server sent them. A turn's own are kept on its first call."""

    model: str = ""
    turn: dict[str, Any] = {}
    call: dict[str, Any] = {}

    def stored(self) -> str:
        return json.dumps(self.model_dump()) if self.turn or self.call else ""


def reasoning_of(call: ToolCall, model: str) -> Reasoning:
    """Empty unless `model` made the call: after an escalation, a signature would be refused."""
    try:
        reasoning = Reasoning.model_validate_json(call.reasoning)
    except ValidationError:
        return Reasoning()
    return reasoning if reasoning.model == model else Reasoning()
