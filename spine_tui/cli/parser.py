"""The command line's grammar. Handlers are named, not imported, so that `--help` is instant."""

import argparse
import difflib
import math
from pathlib import Path
from typing import Any

from spine_tui.cli import diagnose_options, ledger_options, queue_options
from spine_tui.cli.examples import EXAMPLES
from spine_tui.policy.effects import Posture

_TYPES = ("task", "critical_task", "reviewed_task", "critical_reviewed_task")
_EPILOG = """\
With no command, the app opens in the current project, or on DIR or FILE.spine.sqlite.

examples:
  spine-tui
  spine-tui run "The tests fail. Fix the bug." --posture autonomous
  spine-tui undo

exit codes: 0 done, 1 failed or refused, 2 usage, 3 waiting for a person"""


def build() -> tuple[argparse.ArgumentParser, dict[str, Any]]:
    """The parser, and its commands by name."""
    parser = argparse.ArgumentParser(
        prog="spine-tui",
        usage="spine-tui [DIR | FILE.spine.sqlite] [--model SPEC] [...]\n"
        "       spine-tui COMMAND ...",
        description="Dependable coding work from small local models.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", prog="spine-tui")
    for add in (
        _add_work,
        _add_files,
        _add_queue,
        _add_recall,
        _add_ledger,
        _add_setup,
        _add_policy,
    ):
        add(commands)
    for name, each in commands.choices.items():
        shown = (f"  spine-tui {name} {example}".rstrip() for example in EXAMPLES[name])
        each.epilog = "\n".join(["examples:", *shown])
        each.formatter_class = argparse.RawDescriptionHelpFormatter
    return parser, commands.choices


def completion(args: argparse.Namespace) -> int:
    import shtab

    print(shtab.complete(build()[0], args.shell))
    return 0


def parse(arguments: list[str]) -> argparse.Namespace:
    parser, commands = build()
    first = arguments[0] if arguments else ""
    if first in ("-h", "--help") or first in commands:
        return parser.parse_args(arguments)
    if first == "--version":
        return argparse.Namespace(handler="spine_tui.cli.policy:version")
    if first.isalpha() and not Path(first).exists():
        nearest = difflib.get_close_matches(first, commands, 1)
        hint = f"did you mean {nearest[0]!r}?" if nearest else "see --help"
        parser.error(f"{first!r} is neither a command nor a folder; {hint}")
    return _app_parser(commands).parse_args(arguments)


def _app_parser(commands: dict[str, Any]) -> argparse.ArgumentParser:
    app = argparse.ArgumentParser(
        prog="spine-tui", epilog=f"A command goes before its options: {', '.join(commands)}."
    )
    app.add_argument("place", nargs="?", type=Path, metavar="DIR or FILE.spine.sqlite")
    _run_options(app)
    app.set_defaults(handler="spine_tui.cli.app:open_app")
    return app


def command(commands: Any, name: str, handler: str, summary: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(handler=f"spine_tui.cli.{handler}")
    return parser


def _group(commands: Any, name: str, summary: str) -> Any:
    parser = commands.add_parser(name, help=summary, description=summary)
    return parser.add_subparsers(title="commands", metavar="COMMAND", required=True)


def _seconds(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def _word(text: str) -> str:
    return text.strip().lower().replace("-", "_")


def _json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")


def _model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        metavar="SPEC",
        help="a .gguf file, a catalog name, hf:REPO[/FILE], or ollama:, openai: or anthropic:NAME",
    )


def _posture(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--posture",
        type=_word,
        choices=[posture.value for posture in Posture],
        help="how much may happen without asking (default: interactive)",
    )


def _run_options(parser: argparse.ArgumentParser) -> None:
    _model(parser)
    _posture(parser)
    parser.add_argument("--check", metavar="CMD", help="the command that decides success")
    parser.add_argument("--budget", type=_seconds, metavar="SECONDS", help="default: 300")


def _add_work(commands: Any) -> None:
    run = command(commands, "run", "work:run", "do a task without the screen")
    run.add_argument("text", nargs="+", metavar="TEXT", help="the task; - reads it from stdin")
    run.add_argument("--type", type=_word, choices=_TYPES, help="default: task")
    run.add_argument("--worktree", action="store_true", help="work on a branch of its own")
    ask = command(commands, "ask", "work:ask", "answer a question about the code, changing nothing")
    ask.add_argument("text", nargs="+", metavar="TEXT", help="the question; - reads it from stdin")
    for parser in (run, ask):
        earlier = parser.add_mutually_exclusive_group()
        earlier.add_argument(
            "--follow", action="store_const", const="", help="go on from the latest work"
        )
        earlier.add_argument("--after", dest="follow", metavar="ID", help="go on from that work")

    resume = command(commands, "resume", "work:resume", "answer a gate, or go on after a stop")
    answers = resume.add_mutually_exclusive_group()
    answers.add_argument("--approve", action="store_true")
    answers.add_argument("--reject", action="store_true")
    answers.add_argument("--rework", metavar="TEXT", help="go back, with this feedback")
    answers.add_argument("--plan", type=Path, metavar="FILE", help="use this edited plan.json")
    answers.add_argument("--drop-slice", action="append", metavar="SLICE")
    resume.add_argument(
        "--scope", choices=("once", "task", "always"), help="how long an approved command stays so"
    )

    restart = command(commands, "restart", "work:restart", "start unfinished work over")
    demo = command(commands, "demo", "app:demo", "fix a small buggy project in a temporary folder")
    for parser in (resume, restart):
        parser.add_argument("id", metavar="ID")
    for parser in (run, ask, resume, restart, demo):
        _run_options(parser)
        _json(parser)

    status = command(commands, "status", "status:status", "show where a piece of work stands")
    status.add_argument("id", nargs="?", metavar="ID", help="default: the latest")
    _json(status)
    _json(command(commands, "list", "status:list_work", "list the project's work"))

    diagnose = command(commands, "diagnose", "diagnose:diagnose", "find a problem's cause")
    diagnose_options.add_arguments(diagnose)
    for add in (_model, _posture, _json):
        add(diagnose)

    execute = command(
        commands, "exec", "work:execute", "run a shell command, with a receipt and undo"
    )
    execute.add_argument("command", nargs="+", metavar="COMMAND")
    _posture(execute)
    _json(execute)


def _add_files(commands: Any) -> None:
    summaries = {"undo": "put a task's files back as they were", "redo": "reverse an undo"}
    for name, summary in summaries.items():
        parser = command(commands, name, f"files:{name}", summary)
        parser.add_argument("id", nargs="?", metavar="ID", help="default: the latest")
        parser.add_argument("--force", action="store_true", help="also over your later edits")
        _json(parser)
    patch = command(
        commands, "patch", "files:patch", 'apply {"search", "replace"} from stdin to a file'
    )
    patch.add_argument("file", type=Path, metavar="FILE")
    _json(patch)


def _add_queue(commands: Any) -> None:
    queue = _group(commands, "queue", "queue work for later")
    queue_options.add_commands(commands, queue, command, _run_options, _json)


def _add_recall(commands: Any) -> None:
    index = command(commands, "index", "recall:index", "bring the search index up to date")
    index.add_argument("--wipe", action="store_true", help="build it again from nothing")
    recall = command(commands, "recall", "recall:recall", "search the project's code")
    recall.add_argument("query", nargs="*", metavar="QUERY")
    recall.add_argument("-k", type=_count, metavar="N", help="how many hits (default: 10)")
    for parser in (index, recall):
        _json(parser)


def _add_ledger(commands: Any) -> None:
    ledger_options.add_commands(_group(commands, "ledger", "verify, read and query the record"))
    _model(command(commands, "mcp", "mcp:serve", "serve diagnosis and search over MCP, on stdio"))


def _add_setup(commands: Any) -> None:
    init = command(commands, "init", "setup:init", "create .spine/config.yaml")
    init.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR")
    trust = command(commands, "trust", "setup:trust", "let this project's config take full effect")
    trust.add_argument("--revoke", action="store_true", help="forget trust and every approval")

    doctor = command(
        commands, "doctor", "doctor:doctor", "check the set-up, and say how to mend it"
    )
    _model(doctor)
    _json(doctor)
    shell = command(
        commands, "completion", "parser:completion", "print a shell's completion script"
    )
    shell.add_argument("shell", choices=("bash", "zsh"))

    models = _group(commands, "models", "list and download models")
    _json(command(models, "list", "models:list_models", "show the catalog and what is installed"))
    pull = command(models, "pull", "models:pull", "download a model")
    pull.add_argument("spec", metavar="SPEC")
    _json(pull)


def _add_policy(commands: Any) -> None:
    policy = _group(commands, "policy", "classify commands and calls, and replay receipts")
    explain = command(policy, "explain", "policy:explain", "classify a shell command, not run it")
    explain.add_argument("command", nargs="+", metavar="COMMAND")
    _json(explain)
    classify = command(policy, "classify", "policy:classify", "show a tool's declared effects")
    classify.add_argument("tool", metavar="TOOL")
    classify.add_argument("-m", "--manifest", type=Path, required=True, metavar="PATH")
    validate = command(policy, "validate-manifest", "policy:validate_manifest", "check a manifest")
    validate.add_argument("path", metavar="PATH")
    replay = command(policy, "replay", "status:replay", "decide a recorded call again")
    replay.add_argument("hash", metavar="HASH")
    _json(replay)
    command(policy, "version", "policy:version", "print the version")
    policy.add_parser("hook", help="decide one Claude Code tool call")  # see __main__
