"""`diagnose --eval`: runs the trap cases and prints their scores."""

import argparse
import json
from pathlib import Path

from spine_tui.cli.options import options_from
from spine_tui.cli.output import Lines, print_notices, say
from spine_tui.diagnosis.evaluation import TrapResult, evaluate
from spine_tui.diagnosis.traps import Score, load_traps
from spine_tui.errors import SpineError
from spine_tui.events.live import Event, Waiting
from spine_tui.service.cases.cases import Cases
from spine_tui.service.session import Session


async def run_anchoring_test(args: argparse.Namespace) -> int:
    traps = load_traps(args.eval)
    path = Path(args.results) if args.results else None
    earlier = _read(path) if path else []
    lines = Lines()

    def listen(event: Event) -> None:
        # Fetching a model is worth showing; hundreds of small steps are not.
        fetching = isinstance(event, Waiting) and event.stage not in ("reading", "running")
        (lines if fetching and not args.json else print_notices)(event)

    results = []
    async with Session.open(options_from(args), listen) as session:
        provider, log = session.provider(), await Cases(session).log()
        done = {result.name: result for result in earlier if result.model == provider.name}
        for trap in traps:
            result = done.get(trap.name)
            if result is None:
                result = await evaluate(trap, provider, log, sandboxed=session.access.sandboxed)
                if path:
                    with path.open("a", encoding="utf-8") as file:
                        file.write(result.model_dump_json() + "\n")
            results.append(result)
            row = {"event": "trap", **result.model_dump(mode="json")}
            say(json.dumps(row) if args.json else _describe(result))
    totals = _totals(results)
    if args.json:
        print(json.dumps({"event": "evaluation", **totals}))
    else:
        say("\n".join(f"{name.replace('_', ' '):<30}{count:>7}" for name, count in totals.items()))
    return 0


def _read(path: Path) -> list[TrapResult]:
    with path.open("a+b") as file:  # a path that cannot be written fails now, not after a case
        file.seek(0)
        try:
            return [TrapResult.model_validate_json(line) for line in file if line.strip()]
        except ValueError as error:
            raise SpineError(f"{path} does not hold --eval results. Name a new file.") from error


def _describe(result: TrapResult) -> str:
    def verdict(score: Score) -> str:
        word = "right" if score.right else "wrong" if score.trap_avoided else "trapped"
        return f"{'earned' if score.earned else word:<8}{score.cause}"

    effort = f"{result.questions} questions, {result.fixes} fixes, {result.tokens} tokens"
    return (
        f"{result.name} ({result.half}): {effort}, {result.seconds:.0f} s\n"
        f"  one shot  {verdict(result.one_shot)}\n  loop      {verdict(result.loop)}\n"
    )


def _totals(results: list[TrapResult]) -> dict[str, int]:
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
