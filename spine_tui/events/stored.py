"""Every kind of event that a ledger may hold."""

from typing import Annotated

from pydantic import Field, TypeAdapter

from spine_tui.events import recorded as ev

RECORDED: TypeAdapter[ev.Recorded] = TypeAdapter(
    Annotated[
        ev.WorkStarted
        | ev.RunStarted
        | ev.PhaseStarted
        | ev.PhaseFinished
        | ev.GateOpened
        | ev.GateAnswered
        | ev.Restarted
        | ev.GridUpdated
        | ev.ReceiptWritten
        | ev.EffectFinished
        | ev.FileChanged
        | ev.FilesRestored
        | ev.CheckRan
        | ev.AttemptStarted
        | ev.ModelReplied
        | ev.CandidateJudged
        | ev.Noted
        | ev.StatusChanged
        | ev.Report,
        Field(discriminator="event"),
    ]
)
