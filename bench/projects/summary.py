"""The results as the Markdown table in docs/checks.md, with totals."""

from collections.abc import Mapping, Sequence

from bench.projects.project import Project
from bench.projects.trial import Result

_HEADINGS = (
    "Project | Kind | Runner | Check found | Test named | {fix} | Wrong patch | Stray files"
    " | Coverage | Rank | Seconds"
)
_FIRST = 3  # suspects


def is_as_it_should_be(result: Result) -> bool:
    if result.strays or not result.tried:
        return False
    if result.patch == "wrong":
        return result.status not in ("completed", "crashed") or result.green is True
    return result.named and result.green is True


def verdict(result: Result | None) -> str:
    if not result:
        return "not run"
    if result.green is False:
        return "**completed, falsely**"
    if result.patch == "wrong" and result.green:
        return "completed by another patch"
    return result.status if result.tried else f"{result.status}, never tried"


def summary(projects: Mapping[str, Project], results: Sequence[Result]) -> str:
    fixes = [result for result in results if result.patch != "wrong"]
    wrongs = {result.project: result for result in results if result.patch == "wrong"}
    by_model = any(result.patch == "model" for result in fixes)
    rows = [_HEADINGS.format(fix="Model's patch" if by_model else "Right patch")]
    rows += [" | ".join(["---"] * (_HEADINGS.count("|") + 1))]
    rows += [_row(projects[fix.project], fix, wrongs.get(fix.project)) for fix in fixes]
    covered = [fix for fix in fixes if fix.coverage]
    near = [fix for fix in covered if fix.rank and fix.rank <= _FIRST]
    totals = [
        f"Of {len(fixes)} projects, {sum(bool(fix.checks) for fix in fixes)} had a check found,",
        f"{sum(fix.named for fix in fixes)} the failing test named,",
        f"{sum(fix.green is True for fix in fixes)} rightly ended `completed`, and",
        f"{len({result.project for result in results if result.strays})} were left a stray file.",
        f"Of {len(covered)} with coverage, {len(near)} had the broken function among the first",
        f"{_FIRST} suspects.",
    ]
    if wrongs:
        tried = [wrong for wrong in wrongs.values() if wrong.tried]
        false = sum(wrong.green is False for wrong in wrongs.values())
        totals += [f"Of {len(wrongs)} wrong patches, {len(tried)} reached the checks and {false}"]
        totals += ["ended `completed`."]
    return "\n".join(f"| {row} |" for row in rows) + "\n\n" + " ".join(totals)


def _row(project: Project, fix: Result, wrong: Result | None) -> str:
    checks = (" ".join(check.split()).replace("|", r"\|") for check in fix.checks)
    cells = (
        f"{project.name} {project.version}",
        project.kind,
        project.runner,
        ", ".join(f"`{check}`" for check in checks) or "none",
        "yes" if fix.named else "no",
        verdict(fix),
        verdict(wrong),
        len({*fix.strays, *(wrong.strays if wrong else ())}),
        "yes" if fix.coverage else "no",
        fix.rank or "none",
        f"{fix.seconds:.0f}",
    )
    return " | ".join(map(str, cells))
