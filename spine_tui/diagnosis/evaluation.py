"""The anchoring test: one model on a trap case, in one shot and in the loop. Code is the judge."""

import tempfile
import time
from pathlib import Path

from spine_tui.context.budget import Piece, Prompt
from spine_tui.context.model import Model
from spine_tui.diagnosis import grid
from spine_tui.diagnosis.case import Case
from spine_tui.diagnosis.loop import Diagnosis
from spine_tui.diagnosis.probes import Probes
from spine_tui.diagnosis.traps import Score, Trap, score, write_files
from spine_tui.diagnosis.wording import failed_fixes
from spine_tui.events.cases import CaseOpened
from spine_tui.events.log import Journal, Log
from spine_tui.events.vocabulary import Record
from spine_tui.llm.provider import Message, Provider, Request
from spine_tui.policy.effects import Posture
from spine_tui.policy.rules import Rules
from spine_tui.process.backends import Confinement
from spine_tui.process.shell import run_command
from spine_tui.settings.approvals import Approvals
from spine_tui.tools.access import Access
from spine_tui.tools.files import FileTools
from spine_tui.workspace.project import Project

_CHECK_SECONDS = 60


class TrapResult(Record):
    name: str
    half: str
    model: str
    one_shot: Score
    loop: Score  # of the confirmed cause, or else of the likeliest at the end
    confirmed: bool
    first_fix_right: bool  # the loop may try several fixes, where one shot has one guess
    questions: int
    fixes: int
    tokens_by_question: tuple[int, ...]  # read and written
    tokens: int
    seconds: float
    case_id: str


async def evaluate(
    trap: Trap, provider: Provider, log: Log, confinement: Confinement
) -> TrapResult:
    guess = await _one_shot(trap, Model(lambda: provider, log.new()))
    started, journal, case = time.monotonic(), log.new(), Case()
    with tempfile.TemporaryDirectory(prefix="spine-trap-") as folder:
        probes = _probes(trap, Path(folder), journal, confinement) if trap.files else None
        diagnosis = Diagnosis(journal, Model(lambda: provider, journal), case, probes)
        await diagnosis.apply(CaseOpened(symptom=trap.problem, tried=failed_fixes(trap.problem)))
        while pending := case.pending:
            if diagnosis.gate:
                # Only what the case itself wrote may run unconfined, never what a model wrote.
                reply = "yes" if f"`{pending.command}`" in trap.problem else "no"
            elif pending.cause is None:
                reply = trap.tell(pending.question, [item.answer or "" for item in case.answered])
            else:
                reply = "yes" if await _is_fixed(trap, case.causes[pending.cause].text) else "no"
            await diagnosis.answer(reply)
    asked = case.asked("closed", "open", "probe", "fix")
    fixes = [case.causes[item.cause].text for item in case.asked("fix") if item.cause]
    named = [s.cause.text for s in grid.standings(case) if s.state != "ruled_out"]
    answers = [item.answer or "" for item in asked if item.kind != "fix"]
    tokens = journal.work.tokens
    return TrapResult(
        name=trap.name,
        half=trap.half,
        model=provider.name,
        one_shot=score(trap, guess, []),
        loop=score(trap, named[0] if named else "", answers),
        confirmed=case.closed is not None and case.closed.status == "confirmed",
        first_fix_right=any(map(trap.is_right, fixes[:1])),
        questions=len(answers),
        fixes=len(fixes),
        tokens_by_question=tuple(item.tokens for item in asked),
        tokens=tokens.prompt - tokens.cached + tokens.output,
        seconds=round(time.monotonic() - started, 1),
        case_id=case.id,
    )


async def _one_shot(trap: Trap, model: Model) -> str:
    await model.load()
    system = Message("system", "You find the root cause of problems.")
    prefill = "The cause is" if model.provider.abilities.prefill else ""
    task = f"Problem: {trap.problem}\n\nWhat is the most likely root cause? Use one sentence."
    request = Request((system,), max_tokens=48, prefill=prefill, stop=("\n", ". "))
    return (await model.ask(Prompt(request, (Piece("the problem", (task,)),)))).text.strip()


def _probes(trap: Trap, folder: Path, journal: Journal, confinement: Confinement) -> Probes:
    write_files(folder, trap.files)
    project = Project(folder)
    access = Access(Posture.INTERACTIVE, Rules(), Approvals(project.root), confinement, frozenset())
    return Probes(FileTools(project, journal, access), may_execute=True)


async def _is_fixed(trap: Trap, cause: str) -> bool:
    """In a project, the case's own remedy for the named cause is applied and its check is run."""
    if not trap.files:
        return trap.is_right(cause)
    remedy = trap.true_fix if trap.is_right(cause) else trap.obvious_fix
    with tempfile.TemporaryDirectory(prefix="spine-trap-") as folder:
        write_files(Path(folder), trap.files | remedy)
        return (await run_command(trap.check, Path(folder), timeout=_CHECK_SECONDS)).exit_code == 0
