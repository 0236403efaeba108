"""The grammar of `spine-tui ledger`."""

import argparse
from typing import Any

_NODE = "a number or id from `ledger list`, a work id, or a receipt's hash"


def add_commands(subparsers: Any) -> None:
    """`subparsers` are those of `spine-tui ledger` itself."""

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        parser: argparse.ArgumentParser = subparsers.add_parser(
            name, help=summary, description=summary
        )
        parser.set_defaults(handler=f"spine_tui.cli.ledger:{name.replace('list', 'list_nodes')}")
        parser.add_argument("--json", action="store_true", help="print one JSON object a line")
        return parser

    verify = command("verify", "check for damage; exits 1 on any")
    listing = command("list", "list what was recorded, newest first")
    listing.add_argument("--text", default="", metavar="WORDS", help="only with all these words")
    listing.add_argument("--work", metavar="ID", help="only this task or case")
    listing.add_argument(
        "--before", type=_count, metavar="NUMBER", help="go on from an earlier page"
    )
    listing.add_argument("-n", "--limit", type=_count, default=50, metavar="N", help="default: 50")
    show = command("show", "print one node in full")
    show.add_argument("node", metavar="NODE", help=_NODE)
    why = command("why", "the task, evidence and approval behind a line of code or a node")
    why.add_argument("node", metavar="PATH:LINE or NODE", help=f"a place in a file, or {_NODE}")
    search = command("search", "find earlier decisions, with their neighbours")
    search.add_argument("query", nargs="+", metavar="QUERY")
    search.add_argument("-k", type=_count, default=5, metavar="N", help="default: 5")
    search.add_argument("--status", action="append", default=[], help="such as hypothesis")
    search.add_argument("--history", action="store_true", help="include what was superseded")
    search.add_argument("--file", metavar="FILE", help="a casebook, instead of this project")
    export = command("export", "print every row as JSON Lines")
    export.add_argument("--artifacts", action="store_true", help="include outputs and diffs")
    for parser in (listing, search):
        parser.add_argument("--type", action="append", default=[], help="such as Receipt or Check")
    for parser in (verify, listing, show, why, export):
        parser.add_argument(
            "file", nargs="?", metavar="FILE", help="a casebook, instead of this project"
        )

    command("facts", "list the project's current facts")
    remember = command("remember", "keep a fact about the project")
    correct = command("correct", "replace a fact; the old one stays in the history")
    retire = command("retire", "withdraw a fact")
    for parser in (correct, retire):
        parser.add_argument("fact", metavar="FACT", help="its number in `ledger facts`")
    for parser in (remember, correct):
        parser.add_argument("text", nargs="+", metavar="TEXT")
        parser.add_argument(
            "--because", action="append", default=[], metavar="NODE", help="what it rests on"
        )
    retire.add_argument("reason", nargs="*", metavar="REASON")
    promote = command("promote", "write a fact or a decision as a page in wiki/")
    promote.add_argument("node", metavar="NODE", help=_NODE)
    promote.add_argument("--title", default="")


def _count(text: str) -> int:
    digits = text.removeprefix("#")
    if not (digits.isdecimal() and len(digits) < 16 and int(digits)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(digits)
