"""`diagnose`: a case in a plain terminal or through pipes."""

import argparse
import asyncio
import json
import signal
import sys

from spine_tui.cli.options import options_from
from spine_tui.cli.output import WAITING, Lines, print_json, say
from spine_tui.diagnosis.method import pasteable_prompt
from spine_tui.errors import SpineError
from spine_tui.events import cases as ev
from spine_tui.events.live import Event, Listener, Notice, Waiting
from spine_tui.service.cases.cases import MAX_TEXT_CHARACTERS, Cases, CaseView
from spine_tui.service.cases.commands import carry_out, is_command
from spine_tui.service.session import Session
from spine_tui.visible import visible

_USAGE = 2
_GLYPHS = {"open": "○", "ruled_out": "✗", "confirmed": "✓"}
_OUTPUT_LINES = 8


def diagnose(args: argparse.Namespace) -> int:
    problem = " ".join(args.text)
    if args.prompt:
        prompt = pasteable_prompt() + problem
        say(json.dumps({"event": "prompt", "text": prompt}) if args.json else prompt.rstrip())
        return 0
    if misuse := _misuse(args):
        print(f"error: {misuse}", file=sys.stderr)
        return _USAGE
    try:
        if args.eval is not None:
            from spine_tui.cli.anchoring import run_anchoring_test

            return asyncio.run(run_anchoring_test(args))
        return asyncio.run(_converse(args, problem))
    except SpineError as error:
        if args.json:
            print(json.dumps({"event": "error", "message": str(error)}))
        raise


def _misuse(args: argparse.Namespace) -> str | None:
    if [bool(args.text), args.load is not None, args.eval is not None].count(True) != 1:
        return 'Give one of a problem, --load or --eval, as in: diagnose "The printer jams."'
    if args.eval is None and args.results:
        return "--results goes with --eval."
    return "--save does not go with --eval." if args.eval is not None and args.save else None


async def _converse(args: argparse.Namespace, problem: str) -> int:
    async with Session.open(options_from(args), print_json if args.json else _lines()) as session:
        cases = Cases(session)
        if args.load is None:
            view = await cases.open(problem)
        else:
            view = await cases.resume((await cases.load(args.load)).case_id)
        try:
            _show(view, args.json)
            # A closed case still takes commands from a pipe, such as `/spine save`.
            while (view.waiting or not sys.stdin.isatty() or view.status == "unresolved") and (
                line := _read_line(prompt=not args.json)
            ) is not None:
                view = await _take(cases, line, view, args.json)
        finally:
            if args.save is not None:
                _tell(f"Saved as {await cases.save(view.case_id, args.save)}", args.json)
                if args.json:
                    _show(view, as_json=True)
    return WAITING if view.waiting else int(view.status != "confirmed")


async def _take(cases: Cases, line: str, view: CaseView, as_json: bool) -> CaseView:
    if not line.strip() or not (view.waiting or is_command(line) or sys.stdin.isatty()):
        return view
    try:
        done = await carry_out(cases, line, view.case_id)
    except SpineError as error:
        # Through a pipe, the lines that follow would answer the wrong questions.
        if not sys.stdin.isatty():
            raise
        print(f"error: {visible(str(error))}", file=sys.stderr)
        return view
    if done.message:
        _tell(done.message, as_json)
    if done.view or as_json:
        _show(done.view or view, as_json)
    return done.view or view


def _read_line(*, prompt: bool) -> str | None:
    if prompt and sys.stdin.isatty():
        print("> ", end="", flush=True)
    # asyncio's own handler would leave Ctrl-C waiting for the line to end.
    theirs = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        line = sys.stdin.buffer.readline(8 * MAX_TEXT_CHARACTERS)
    finally:
        signal.signal(signal.SIGINT, theirs)
    return line.decode("utf-8-sig", errors="replace") if line else None


def _lines() -> Listener:
    waits = Lines()

    def listen(event: Event) -> None:
        if isinstance(event, Waiting | Notice | ev.QuestionAsked | ev.CaseClosed):
            waits(event)
        if isinstance(event, ev.QuestionAsked) and event.command:
            say(f"{event.headline}\n  $ {event.command}")
        elif isinstance(event, ev.ProbeAnswered):
            waits(event)
            say("\n".join(f"  {line}" for line in event.text.splitlines()[:_OUTPUT_LINES]))

    return listen


def _tell(message: str, as_json: bool) -> None:
    if as_json:
        print_json(Notice(text=message))
    else:
        say(message)


def _show(view: CaseView, as_json: bool) -> None:
    if as_json:
        print(json.dumps({"event": "case", **view.model_dump(mode="json")}))
        return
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
    say("\n".join(lines))
