"""The tools that run something, and those that speak to the user."""

import os
from contextlib import nullcontext
from pathlib import Path

from spine_tui.checks.limits import first_limits, is_slow
from spine_tui.checks.run import CheckUnusableError
from spine_tui.checks.runner import runner_named_by
from spine_tui.events.recorded import describe_result
from spine_tui.policy.paths import Place, locate
from spine_tui.tools.access import ConflictError, QuestionError
from spine_tui.tools.checks import CheckTools, failure_report
from spine_tui.tools.commands import CommandTools, describe_exit
from spine_tui.tools.edit_tools import objection_to
from spine_tui.tools.specs import ToolContext, ToolError, tool
from spine_tui.tools.tree import Copy
from spine_tui.tools.unmasking import objection_to_call
from spine_tui.workspace.changes import Changes
from spine_tui.workspace.scan import CopyError

_USUAL_SECONDS, _MOST_SECONDS = 30, 120
_MAX_NEW_FILES = 500  # from one command
_MAX_NOTES = 5
_MAX_STEPS = 30
_MOST_TEST_SECONDS = 1800
_ONLY_THE_FAILING = (
    "\nThe suite is slow, so only the tests that failed at first ran. All of it runs once you end."
)


@tool("shell")
async def run_tests(context: ToolContext, tests: list[str] | None = None) -> str:
    """Run the project's tests with your edits: all, or those with these ids."""
    if context.check is None:
        raise ToolError("No test command is known here. Run one with bash.")
    tree, only = context.tree, [name for name in tests or () if not name.startswith("-")]
    check, baseline, note = context.check, tree.files.journal.work.baseline, ""
    failing = [failure.test_id for failure in baseline.result.failures] if baseline else []
    if baseline and is_slow(baseline.result) and failing and not only:
        only, note = failing, _ONLY_THE_FAILING
    labels = check.affected_by(context.draft.files) | {s.label for s in check.at_start().suites}
    limits = first_limits(baseline.test_timeout if baseline else _USUAL_SECONDS)
    try:
        async with tree.holding(context.draft, fresh=True):
            check = check if only else check.with_suites(labels)
            ran = await CheckTools(tree).check(check, "candidate", limits, only)
    except (CheckUnusableError, CopyError) as error:
        raise ToolError(f"{error} Leave out `tests`, or use bash.") from None
    return f"{describe_result(ran.result)}\n{failure_report(ran.result)}".strip() + note


@tool("shell")
async def bash(context: ToolContext, command: str, timeout: int = _USUAL_SECONDS) -> str:
    """Run a shell command in the project."""
    if objection := objection_to_call(command):
        raise ToolError(objection)
    runs_tests = "test" in command and runner_named_by(command.rpartition("&& ")[2]) != "generic"
    with context.tree.files.testing.running() if runs_tests else nullcontext():
        most = _MOST_TEST_SECONDS if runs_tests else _MOST_SECONDS
        return await _bash(context, command, max(1, min(timeout, most)))


async def _bash(context: ToolContext, command: str, seconds: int) -> str:
    tree = context.tree
    if context.objection is None:
        result = await CommandTools(tree).run_aside(command, timeout=seconds)
        return f"{result.output.rstrip()}\n[{describe_exit(result)}; no change is kept]".strip()
    work = tree.files.journal.work
    started = work.seq
    result, seen = await CommandTools(tree).run_on_draft(command, context.draft, timeout=seconds)
    changes, was_apart = seen or Changes(), bool(context.draft and not seen)
    notes = ["It ran in the user's own files, without your edits."] * was_apart
    lasting = [path for path, trail in work.changes.items() if trail[-1].seq > started]
    if lasting and isinstance(tree, Copy):
        await tree.sync()
    tree.forget([path for path in (*lasting, *changes.found) if path not in context.draft])
    for path in lasting:
        if work.changes[path][0].before and (why := objection_to(context, path, None)):
            raise ConflictError(
                f"{path} changed while `{command[:60]}` ran. {why} If that was not you, "
                f"`spine-tui undo {work.id}` restores it."
            )
    notes += _take(context, changes)
    return "\n".join([result.output.rstrip(), f"[{describe_exit(result)}]", *notes]).strip()


@tool("notes")
async def ask_user(context: ToolContext, question: str) -> str:
    """Ask the user what only they can know. The work waits for the answer."""
    journal = context.tree.files.journal
    if (answer := journal.work.told.get(journal.storable(question))) is None:
        raise QuestionError(question)
    return answer or "The user gave no answer. Decide for yourself."


@tool("notes")
async def todo(context: ToolContext, to_do: list[str], done: list[str] | None = None) -> str:
    """For long work: set your whole list of steps and notes. It outlasts old output."""
    lines = [*(f"[x] {step}" for step in done or ()), *(f"[ ] {step}" for step in to_do)]
    return "\n".join(lines[-_MAX_STEPS:]) or "The list is empty."


def _take(context: ToolContext, changes: Changes) -> list[str]:
    """Adds a command's changes to the draft. Gives what the model should know of the rest."""
    patch, root = changes.patch, context.tree.files.project.root
    refused = dict.fromkeys(changes.uncovered, "it made a file that is too large to keep.")
    if len(new := [path for path in patch if not patch[path].before]) > _MAX_NEW_FILES:
        refused |= dict.fromkeys(new, f"it made more than {_MAX_NEW_FILES} files.")
    for path in patch.files:
        entry = patch[path].after
        target = Path(path).parent / os.fsdecode(entry.content) if entry and entry.is_link else None
        if target and locate(str(target), root) is not Place.INSIDE:
            refused[path] = f"{path} would lead out of the project's files."
        elif why := objection_to(context, path, patch[path]):
            refused[path] = why
    patch = patch.without({*refused, *(str(up) for path in refused for up in Path(path).parents)})
    if contested := [path for path in changes.contested if path in patch]:
        raise ConflictError(
            f"{', '.join(contested)} was edited meanwhile, so it was left as it is.", patch.diff
        )
    context.draft |= patch
    notes = [f"Its change was taken back: {why}" for why in dict.fromkeys(refused.values())]
    known = context.tree.mirror.listing.stamps
    notes += [
        f"Git ignores {path}, so the user will not get that change."
        for path in sorted(changes.ignored)
        if path in known
    ]
    return notes[:_MAX_NOTES]
