"""After a failed verify: which slices go round again, and what each must mend. Pure."""

from spine_tui.events.artifacts import FixInstruction, GapPlan, Implementation, Verification
from spine_tui.events.vocabulary import Phase
from spine_tui.events.work import Work

_GRANTED_CYCLES, _MOST_CYCLES = 2, 8
_DETAIL_CHARACTERS = 300


def gap_plan(work: Work) -> GapPlan | None:
    """None when no further cycle is granted."""
    verification = work.artifact(Phase.VERIFY, Verification)
    implementation = work.artifact(Phase.IMPLEMENT, Implementation)
    results = verification.verification_results
    gaps = tuple(dict.fromkeys(gap for result in results for gap in result.gaps))
    counts = [*(len(earlier.gaps_identified) for earlier in work.gaps), len(gaps)]
    # A lone slice has had every strategy, and would only try them again.
    exhausted = len(results) == 1 and implementation.slices[0].status == "blocked"
    if exhausted or implementation.out_of_budget or not is_granted(counts):
        return None
    parts = {part.id: part for part in work.plan.feature_slices}
    fixes = tuple(
        FixInstruction(
            slice_id=result.slice_name,
            file_path=parts[result.slice_name].target_files[0],
            change_type="modify",
            specific_change=f"Still wrong: {unmet[0].criterion}. {unmet[0].detail}"[
                :_DETAIL_CHARACTERS
            ],
            acceptance_criteria=result.gaps,
        )
        for result in results
        if (unmet := [item for item in result.checklist if not item.passed])
    )
    return GapPlan(
        verification_summary=verification.summary,
        gaps_identified=gaps,
        re_verify_slices=tuple(fix.slice_id for fix in fixes),
        fix_instructions=fixes,
    )


def is_granted(failed_criteria: list[int]) -> bool:
    """`failed_criteria` has one count for each verify so far."""
    cycles = len(failed_criteria) - 1
    if cycles < _GRANTED_CYCLES:
        return True
    return cycles < _MOST_CYCLES and min(failed_criteria[-2:]) < min(failed_criteria[:-2])
