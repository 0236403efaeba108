"""What a command is declared with, and the options that many commands share."""

import argparse
import math
import signal
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spine_tui.policy.effects import Posture
from spine_tui.service.options import Options

if TYPE_CHECKING:
    from spine_tui.events.live import Listener
    from spine_tui.service.session import Session

Args = argparse.Namespace
Outcome = int | Coroutine[Any, Any, int | None] | None  # an exit code, now or later; None is 0
Handler = Callable[[Args], Outcome]


@dataclass(frozen=True)
class Command:
    """One named "queue add" belongs to the one named "queue", which needs no handler."""

    name: str
    summary: str
    examples: Sequence[str] = ()
    handler: Handler = lambda args: None
    json: bool = False

    def declare(self, parser: argparse.ArgumentParser) -> None:
        parser.set_defaults(handler=self)
        rivals = None
        for flags, exclusive, settings in vars(self.handler).get("options", ()):
            if exclusive:
                rivals = rivals or parser.add_mutually_exclusive_group()
            (rivals if rivals and exclusive else parser).add_argument(*flags, **settings)
        if self.json:
            parser.add_argument("--json", action="store_true", help="print one JSON object a line")

    def __call__(self, args: Args) -> int:
        outcome = self.handler(args)
        if not isinstance(outcome, Coroutine):
            return outcome or 0
        import asyncio

        try:
            return asyncio.run(outcome) or 0
        except asyncio.CancelledError:
            return 128 + signal.SIGTERM


def command(
    name: str, summary: str, *examples: str, json: bool = True
) -> Callable[[Handler], Command]:
    return lambda handler: Command(name, summary, examples, handler, json)


def option(*flags: str, exclusive: bool = False, **settings: Any) -> Callable[[Handler], Handler]:
    """As `add_argument`. Of a command's `exclusive` options, only one may be given."""

    def add(handler: Handler) -> Handler:
        vars(handler).setdefault("options", []).insert(0, (flags, exclusive, settings))
        return handler

    return add


def flag(name: str, use: str | None = None, **settings: Any) -> Callable[[Handler], Handler]:
    return option(name, action="store_true", help=use, **settings)


def count(text: str) -> int:
    digits = text.removeprefix("#")  # as the ledger's numbers are shown
    if not (digits.isdecimal() and len(digits) < 16 and int(digits)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(digits)


def one_of(name: str, words: Sequence[str], use: str) -> Callable[[Handler], Handler]:
    """In any letter case, and with dashes for underscores."""
    return option(name, type=lambda w: w.strip().lower().replace("-", "_"), choices=words, help=use)


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")


model_option = option(
    "--model",
    metavar="SPEC",
    help="a .gguf file, a catalog name, hf:REPO[/FILE], or a served model, such as ollama:NAME",
)
posture_option = one_of(
    "--posture", [*map(str, Posture)], "how much may happen without asking (default: interactive)"
)


def run_options(handler: Handler) -> Handler:
    check = option("--check", metavar="CMD", help="the command that decides success")
    budget = option(
        "--budget", type=_seconds, metavar="SECONDS", help="default: 300, or none in the app"
    )
    return model_option(posture_option(check(budget(handler))))


def options_from(args: Args, folder: Path | None = None, **more: bool) -> Options:
    given = vars(args).get
    posture = Posture(args.posture) if given("posture") else None
    return Options(folder, given("model"), posture, given("check"), given("budget"), **more)


def open_session(
    args: Args, listener: "Listener | None" = None
) -> AbstractAsyncContextManager["Session"]:
    """Without a listener, only notices are shown."""
    from spine_tui.cli.output import print_notices
    from spine_tui.service.session import Session

    return Session.open(options_from(args), listener or print_notices)
