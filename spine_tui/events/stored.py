"""Every kind of event that a ledger may hold."""

from functools import reduce
from operator import or_
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from spine_tui.events import brief, cases, knowledge, recorded, steps

KINDS = {
    kind: None
    for module in (recorded, brief, knowledge, steps, cases)
    for kind in vars(module).values()
    if isinstance(kind, type) and issubclass(kind, recorded.Recorded)
    if not kind.model_fields["event"].is_required()  # else it is only a base of others
}
_UNION: Any = reduce(or_, KINDS)
RECORDED: TypeAdapter[recorded.Recorded] = TypeAdapter(
    Annotated[_UNION, Field(discriminator="event")]
)
NODE_TYPES = sorted({kind.node_type for kind in KINDS})
