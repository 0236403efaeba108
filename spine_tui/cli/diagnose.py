"""A diagnosis in a plain terminal or through pipes, and the test of its method."""

import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from spine_tui.cli.command import (
    Args,
    command,
    flag,
    model_option,
    open_session,
    option,
    posture_option,
)
from spine_tui.cli.terminal import WAITING, answer, errors_as_events, read_input, say, tell
from spine_tui.errors import SpineError

if TYPE_CHECKING:
    from spine_tui.diagnosis.evaluation import TrapResult
    from spine_tui.diagnosis.traps import Score
    from spine_tui.service.cases.cases import Cases, CaseView

_USAGE = 2
_GLYPHS = {"open": "○", "ruled_out": "✗", "confirmed": "✓"}


@command(
    "diagnose",
    "find a problem's cause",
    '"The printer jams. We replaced the rollers."',
    "--resume",
    "--eval",
)
@option("text", nargs="*", metavar="TEXT", help="the problem, and what was tried")
@flag("--list", "list the cases that are kept", exclusive=True)
@option(
    "--resume",
    nargs="?",
    const="",
    metavar="CASE",
    help="go on with a kept case, by id or name (default: the latest that is unsolved)",
    exclusive=True,
)
@option("--load", metavar="NAME", help="carry on a copy of any casebook", exclusive=True)
@flag("--prompt", "print the method as a prompt to paste into any chat", exclusive=True)
@option(
    "--eval",
    nargs="*",
    metavar="CASE",
    help="run the anchoring test: all trap cases, those named, `tuning` or `held-out`",
    exclusive=True,
)
@option("--save", metavar="NAME", help="also save the case under this name when the command ends")
@flag("--temporary", "keep no file of this case")
@option(
    "--results",
    metavar="FILE",
    help="with --eval: add each result to this JSON Lines file, and skip those that it holds",
)
@model_option
@posture_option
async def diagnose(args: Args) -> int:
    from spine_tui.diagnosis.method import pasteable_prompt

    if args.prompt:
        prompt = pasteable_prompt() + " ".join(args.text)
        answer(args, {"event": "prompt", "text": prompt}, prompt.rstrip())
        return 0
    if misuse := _misuse(args):
        tell(f"error: {misuse}")
        return _USAGE
    with errors_as_events(args):
        if args.list:
            return await _list(args)
        return await (_converse if args.eval is None else _run_anchoring_test)(args)


def _misuse(args: Args) -> str | None:
    named = [given is not None for given in (args.resume, args.load, args.eval)]
    if [bool(args.text), args.list, *named].count(True) != 1:
        return 'Give one of a problem, --resume, --list, --load or --eval: diagnose "It jams."'
    if args.temporary and not args.text:
        return "--temporary goes with a new problem."
    if args.eval is None and args.results:
        return "--results goes with --eval."
    return "--save does not go with --eval." if args.eval is not None and args.save else None


async def _list(args: Args) -> int:
    from spine_tui.service.cases.cases import Cases
    from spine_tui.service.cases.commands import describe

    async with open_session(args) as session:
        listed = await Cases(session).listing(None)
    if not args.json:
        say(describe(listed))
    for saved in listed if args.json else ():
        answer(args, {"event": "saved", **asdict(saved), "path": str(saved.path)}, "")
    return 0


async def _converse(args: Args) -> int:
    from spine_tui.cli.output import CaseLines, print_json
    from spine_tui.service.cases.cases import MAX_TEXT_CHARACTERS, Cases

    async with open_session(args, print_json if args.json else CaseLines()) as session:
        cases = Cases(session)
        if args.text:
            view = await cases.open(" ".join(args.text), temporary=args.temporary)
        elif args.resume is not None:
            view = await cases.resume((await cases.bring_back(args.resume)).case_id)
        else:
            view = await cases.resume((await cases.load(args.load)).case_id)
        try:
            _show(args, view)
            # A closed case still takes commands from a pipe, such as `/spine save`.
            while view.waiting or not sys.stdin.isatty() or view.status == "unresolved":
                if not args.json and sys.stdin.isatty():
                    print("> ", end="", flush=True)
                if not (line := read_input(8 * MAX_TEXT_CHARACTERS, line=True)):
                    break
                view = await _take(args, cases, line.decode("utf-8-sig", errors="replace"), view)
        finally:
            if args.save is not None:
                _notify(args, f"Saved as {await cases.save(view.case_id, args.save)}")
                if args.json:
                    _show(args, view)
            if not args.json and (path := await cases.kept_in(view.case_id)):
                again = f"`spine-tui diagnose --resume {view.case_id}` goes on with it."
                tell(f"Kept in {path}", *[again] * (view.status != "confirmed"))
    return WAITING if view.waiting else int(view.status != "confirmed")


async def _take(args: Args, cases: "Cases", line: str, view: "CaseView") -> "CaseView":
    from spine_tui.service.cases.commands import carry_out, is_command

    if not line.strip() or not (view.waiting or is_command(line) or sys.stdin.isatty()):
        return view
    try:
        done = await carry_out(cases, line, view.case_id)
        if done.view and done.goes_on:
            done = replace(done, view=await cases.resume(done.view.case_id))
    except SpineError as error:
        # Through a pipe, the lines that follow would answer the wrong questions.
        if not sys.stdin.isatty():
            raise
        tell(f"error: {error}")
        return view
    if done.message:
        _notify(args, done.message)
    if done.view or args.json:
        _show(args, done.view or view)
    return done.view or view


def _notify(args: Args, message: str) -> None:
    answer(args, {"event": "notice", "text": message}, message)


def _show(args: Args, view: "CaseView") -> None:
    lines = [""]
    for cause in view.causes:
        marks = [*(f"+{q}" for q in cause.supported_by), *(f"-{q}" for q in cause.contradicted_by)]
        row = f"{_GLYPHS[cause.state]} {cause.id:<3} {cause.belief:4.0%}  {cause.text}"
        lines.append(f"{row}  {' '.join(marks)}".rstrip())
    if view.waiting:
        lines += ["", f"{view.question_id} {view.question}"]
    else:
        lines += ["", f"{view.status}: {view.conclusion}"]
    if view.status == "unresolved" and sys.stdin.isatty():
        lines.append("`/spine help` lists the corrections that reopen it; Ctrl-D ends.")
    answer(args, {"event": "case", **view.model_dump(mode="json")}, "\n".join(lines))


async def _run_anchoring_test(args: Args) -> int:
    from spine_tui.cli.output import Fetches
    from spine_tui.diagnosis.evaluation import evaluate
    from spine_tui.diagnosis.traps import load_traps
    from spine_tui.service.cases.cases import Cases

    traps = load_traps(args.eval)
    path = Path(args.results) if args.results else None
    earlier, results = _read_results(path) if path else [], []
    async with open_session(args, None if args.json else Fetches()) as session:
        provider, log = session.provider(), await Cases(session).log()
        done = {result.name: result for result in earlier if result.model == provider.name}
        for trap in traps:
            result = done.get(trap.name)
            if result is None:
                result = await evaluate(trap, provider, log, session.access.confinement)
                if path:
                    with path.open("a", encoding="utf-8") as file:
                        file.write(result.model_dump_json() + "\n")
            results.append(result)
            answer(args, {"event": "trap", **result.model_dump(mode="json")}, _describe(result))
    totals = _totals(results)
    table = "\n".join(f"{name.replace('_', ' '):<30}{count:>7}" for name, count in totals.items())
    answer(args, {"event": "evaluation", **totals}, table)
    return 0


def _read_results(path: Path) -> list["TrapResult"]:
    from spine_tui.diagnosis.evaluation import TrapResult

    with path.open("a+b") as file:  # a path that cannot be written fails now, not after a case
        file.seek(0)
        try:
            return [TrapResult.model_validate_json(line) for line in file if line.strip()]
        except ValueError as error:
            raise SpineError(f"{path} does not hold --eval results. Name a new file.") from error


def _describe(result: "TrapResult") -> str:
    def verdict(score: "Score") -> str:
        word = "right" if score.right else "wrong" if score.trap_avoided else "trapped"
        return f"{'earned' if score.earned else word:<8}{score.cause}"

    effort = f"{result.questions} questions, {result.fixes} fixes, {result.tokens} tokens"
    return (
        f"{result.name} ({result.half}): {effort}, {result.seconds:.0f} s\n"
        f"  one shot  {verdict(result.one_shot)}\n  loop      {verdict(result.loop)}\n"
    )


def _totals(results: list["TrapResult"]) -> dict[str, int]:
    costs = [result.tokens_by_question for result in results]
    return {
        "cases": len(results),
        "one_shot_right": sum(result.one_shot.right for result in results),
        "one_shot_trap_avoided": sum(result.one_shot.trap_avoided for result in results),
        "loop_right": sum(result.loop.right for result in results),
        "loop_trap_avoided": sum(result.loop.trap_avoided for result in results),
        "loop_earned": sum(result.loop.earned for result in results),
        "loop_confirmed": sum(result.confirmed for result in results),
        "loop_right_at_first_fix": sum(result.first_fix_right for result in results),
        "questions": sum(result.questions for result in results),
        "fixes": sum(result.fixes for result in results),
        "tokens": sum(result.tokens for result in results),
        "most_tokens_first_question": max((n for row in costs for n in row[:1]), default=0),
        "most_tokens_later_question": max((n for row in costs for n in row[1:]), default=0),
    }
