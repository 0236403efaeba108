"""Cuts work into slices where code can, and orders any plan's slices into waves. Pure."""

from collections.abc import Sequence

from spine_tui.events.artifacts import Plan, Slice, Specification, Target


def slices_of(
    specification: Specification,
    targets: Sequence[Target],
    separately: Sequence[Target],
    more_files: Sequence[str],
) -> tuple[Slice, ...]:
    """Targets are rivals for one change, unless several each need a change of their own."""
    criteria = specification.requirements or ("a person accepts the change",)

    def part(number: int, title: str, order: str, own: Sequence[Target]) -> Slice:
        return Slice(
            id=f"s{number}",
            title=title,
            target_files=tuple(dict.fromkeys([*(target.path for target in own), *more_files])),
            execution_requirements=(order,),
            # A place that the task names later may well use one that it names earlier.
            dependencies=(f"s{number - 1}",) * (number > 1),
            acceptance_criteria=criteria,
            reference_symbols=tuple(t.symbol for t in own if t.symbol and not t.new),
            provides=tuple(t.symbol for t in own if t.new),
            targets=tuple(own),
        )

    if len(separately) > 1:
        return tuple(part(n, t.label, t.label, [t]) for n, t in enumerate(separately, 1))
    return (part(1, specification.title, specification.summary, targets),) if targets else ()


def waves(parts: Sequence[Slice]) -> list[list[Slice]]:
    """Slices of one wave depend on none of it and share no file. The plan has no cycle."""
    found: list[list[Slice]] = []
    done: set[str] = set()
    while waiting := [part for part in parts if part.id not in done]:
        wave: list[Slice] = []
        for part in (part for part in waiting if done.issuperset(part.dependencies)):
            if all(set(part.target_files).isdisjoint(other.target_files) for other in wave):
                wave.append(part)
        assert wave
        found.append(wave)
        done.update(part.id for part in wave)
    return found


def without_slice(plan: Plan, slice_id: str) -> Plan:
    """Whatever needed that slice now needs what it needed."""
    [dropped] = (part for part in plan.feature_slices if part.id == slice_id)

    def rewired(part: Slice) -> Slice:
        needs = (
            n for d in part.dependencies for n in (dropped.dependencies if d == slice_id else (d,))
        )
        return part.model_copy(update={"dependencies": tuple(dict.fromkeys(needs))})

    kept = tuple(rewired(part) for part in plan.feature_slices if part is not dropped)
    return plan.model_copy(update={"feature_slices": kept})
