"""The pure parts: the artifact gate, and the gate that only the TUI sees."""

import pytest

from spine_tui.events import recorded as ev
from spine_tui.events.artifacts import Plan, Slice
from spine_tui.events.vocabulary import Phase, Status
from spine_tui.events.work import Work
from spine_tui.policy.effects import Posture
from spine_tui.service.options import Options
from spine_tui.service.session import Session
from spine_tui.service.tasks.decisions import Decision
from spine_tui.service.tasks.tasks import Tasks
from spine_tui.workflow.gates import artifact_problem
from spine_tui.workflow.transitions import Action, next_step
from tests.projects import CART, FIX, FIXED_CART, TASK, UNITTEST, WRONG


def part(name, *dependencies, **changes):
    fields = {
        "id": name,
        "title": "A slice",
        "target_files": ("a.py",),
        "execution_requirements": ("do it",),
        "acceptance_criteria": ("it is done",),
        "dependencies": dependencies,
    }
    return Slice(**fields | changes)


@pytest.mark.parametrize(
    ("slices", "problem"),
    [
        ([part("a"), part("b", "a")], None),
        ([], "The plan has no slice."),
        ([part("a"), part("a")], "Two slices have the id a."),
        ([part("a", "z")], "Slice a depends on the unknown slice z."),
        ([part("a", target_files=())], "Slice a has no target_files."),
        ([part("a", "a")], "Slices depend on each other in a cycle: a → a."),
    ],
)
def test_the_artifact_gate_on_a_plan(slices, problem):
    plan = Plan(architecture_overview="x" * 50, testing_strategy="none", feature_slices=slices)
    assert artifact_problem(plan) == problem


def attended(listener=lambda _: None):
    options = Options(posture=Posture.AUTONOMOUS, check=UNITTEST, attended=True)
    return Session.open(options, listener)


@pytest.mark.parametrize(
    ("answer", "ending", "cart"),
    [("approve", Status.COMPLETED, FIXED_CART), ("reject", Status.REJECTED, CART)],
    ids=["kept", "undone"],
)
async def test_a_watching_person_keeps_or_undoes_the_verified_change(
    shop, model, answer, ending, cart
):
    model.say(FIX)
    async with attended() as session:
        tasks = Tasks(session)
        work_id = (await tasks.start(TASK)).work_id
        waiting = await tasks.resume(work_id, Decision("approve"))
        assert (waiting.reason, shop.read("cart.py")) == ("Keep this change?", FIXED_CART)
        assert (await tasks.resume(work_id, Decision(answer))).status == ending
    assert shop.read("cart.py") == cart


async def test_from_any_point_of_a_ledger_the_machine_goes_on_without_repeating_a_phase(
    shop, model
):
    model.say(WRONG, FIX)
    heard = []
    async with attended(heard.append) as session:
        tasks = Tasks(session)
        work_id = (await tasks.start(TASK)).work_id
        await tasks.resume(work_id, Decision("approve"))
        stored = await (await session.log()).events(work_id=work_id)
    assert stored == [event for event in heard if isinstance(event, ev.Recorded)]
    for length in range(2, len(stored)):
        work = Work.of(work_id, stored[:length])
        step = next_step(work, Posture.AUTONOMOUS)
        assert (step is None) == work.status.waiting
        assert (step == Action.ROLL_BACK) == bool(work.edits and work.verdict is None)
        if isinstance(step, Phase):
            done = [e.phase for e in stored[:length] if isinstance(e, ev.PhaseFinished)]
            assert step not in done
