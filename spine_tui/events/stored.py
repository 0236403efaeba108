"""Every kind of event that a ledger may hold."""

from typing import Annotated

from pydantic import Field, TypeAdapter

from spine_tui.events import cases, knowledge, steps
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
        | knowledge.FactRemembered
        | knowledge.FactRetired
        | knowledge.PagePromoted
        | ev.Report
        | steps.Revised
        | steps.PlanEdited
        | steps.Steered
        | steps.HunksChosen
        | steps.TestWritten
        | steps.TestDropped
        | steps.LintRan
        | steps.ModelCalledTools
        | steps.ToolAnswered
        | steps.ModelTold
        | steps.TalkEnded
        | steps.SliceFinished
        | steps.GapsPlanned
        | steps.Answered
        | cases.CaseOpened
        | cases.CaseEscalated
        | cases.CausesProposed
        | cases.CauseAdded
        | cases.CauseRuledOut
        | cases.AnswersPredicted
        | cases.QuestionAsked
        | cases.QuestionAnswered
        | cases.ProbeAnswered
        | cases.EvidenceWeighed
        | cases.CellCorrected
        | cases.CaseClosed,
        Field(discriminator="event"),
    ]
)
