"""The options of unattended work, apart from its code so that `--help` stays quick."""

import argparse
from collections.abc import Callable
from typing import Any

Adder = Callable[[argparse.ArgumentParser], None]
Command = Callable[[Any, str, str, str], argparse.ArgumentParser]


def add_commands(
    commands: Any, queue: Any, command: Command, run_options: Adder, as_json: Adder
) -> None:
    add = command(queue, "add", "queue:add", "queue a task, and print its id")
    add.add_argument("text", nargs="+", metavar="TEXT", help="the task; - reads it from stdin")
    modes = add.add_mutually_exclusive_group()
    for mode, use in (("plan", "wait for approval at the plan"), ("ask", "only answer it")):
        modes.add_argument(
            f"--{mode}", dest="mode", action="store_const", const=mode, default="run", help=use
        )
    add.add_argument("--after", metavar="ID", help="follow that item up")
    listing = command(queue, "list", "queue:show", "list the items")
    command(queue, "cancel", "queue:cancel", "cancel an item").add_argument("id", metavar="ID")

    worker = command(
        commands, "worker", "queue:worker", "do queued work, each item on its own branch"
    )
    worker.add_argument("--until-empty", action="store_true", help="end when nothing is left")
    worker.add_argument(
        "--lease",
        type=int,
        choices=range(1, 3601),
        default=30,
        metavar="SECONDS",
        help="how long a silent worker keeps an item (default: 30)",
    )
    serve = command(commands, "serve", "queue:serve", "serve the HTTP API, with a worker")
    serve.add_argument("--port", type=int, default=4200, metavar="N", help="default: 4200")
    serve.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1")
    for parser in (worker, serve):
        run_options(parser)

    commit = command(commands, "commit", "branches:commit", "commit the files of a kept change")
    commit.add_argument("id", nargs="?", metavar="ID", help="default: the latest")
    commit.add_argument("-m", "--message", metavar="TEXT", help="default: the task")
    merge = command(commands, "merge", "branches:merge", "merge a verified branch into yours")
    discard = command(commands, "discard", "branches:discard", "delete a piece of work's branch")
    propose = command(
        commands, "pr", "branches:pull_request", "push a branch and open a pull request"
    )
    propose.add_argument("--title", help="default: the task")
    propose.add_argument("--body", help="default: the task and its proof")
    propose.add_argument("--ready", action="store_true", help="not as a draft")
    for parser in (merge, discard, propose):
        parser.add_argument("id", metavar="ID")
    for parser in (add, listing, worker, commit, merge, discard, propose):
        as_json(parser)
