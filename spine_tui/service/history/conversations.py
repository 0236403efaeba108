"""The ledger's work, grouped into the conversations that it was asked for in."""

from collections.abc import Sequence
from dataclasses import dataclass

from spine_tui.events import recorded as ev
from spine_tui.events.log import Log
from spine_tui.events.stored import KINDS
from spine_tui.events.vocabulary import WorkType

# A prompt is by far the largest thing stored, and no story needs it.
_LIGHT = [kind for kind in KINDS if kind is not ev.ModelReplied]


@dataclass(frozen=True)
class Turn:
    work_id: str
    gist: str  # the start of what was typed
    work_type: WorkType
    at: str
    seq: int


@dataclass(frozen=True)
class Outline:
    """One conversation, without what was rewound."""

    turns: tuple[Turn, ...]

    @property
    def title(self) -> str:
        asked = (turn for turn in self.turns if turn.work_type.uses_a_model)
        return next(asked, self.turns[0]).gist


async def conversations(log: Log) -> list[Outline]:
    """Newest first. Commands alone make none, and nor does work on a branch."""
    outlines = await _outlines(log)
    return [each for each in outlines if any(t.work_type.uses_a_model for t in each.turns)]


async def conversation_of(log: Log, work_id: str | None) -> Outline:
    for outline in await _outlines(log) if work_id else ():
        if any(turn.work_id == work_id for turn in outline.turns):
            return outline
    return Outline(())


async def story_of(log: Log, work_ids: Sequence[str]) -> list[ev.Recorded]:
    """In the order that it happened: a question at a gate falls inside that gate's work."""
    events = [e for each in work_ids for e in await log.events(work_id=each, kinds=_LIGHT)]
    return sorted(events, key=lambda event: event.seq)


async def last_reports(log: Log, work_ids: Sequence[str]) -> dict[str, ev.Report]:
    """Each holds its work's totals."""
    found = [await log.events(work_id=each, kinds=[ev.Report], last=1) for each in work_ids]
    return {e.work_id: e for events in found for e in events if isinstance(e, ev.Report)}


async def _outlines(log: Log) -> list[Outline]:
    groups: dict[str, list[Turn]] = {}  # by every id in them
    for seq, node in await log.ledger.nodes(types=[ev.WorkStarted.node_type]):
        fields = node.payload
        if not fields.get("branch"):
            work_id, kind = str(fields["work_id"]), WorkType(str(fields["work_type"]))
            group = groups[work_id] = groups.get(str(fields.get("follows")), [])
            group.append(Turn(work_id, node.summary, kind, node.created_at, seq))
    for rewound in await log.events(kinds=[ev.Rewound], containing='"event":"rewound"'):
        group = groups.get(rewound.work_id, [])
        first = next((turn.seq for turn in group if turn.work_id == rewound.work_id), rewound.seq)
        group[:] = [turn for turn in group if not first <= turn.seq < rewound.seq]
    distinct = {id(group): group for group in groups.values() if group}.values()
    return [Outline((*group,)) for group in sorted(distinct, key=lambda group: -group[-1].seq)]
