"""The options of `diagnose`, apart from its code so that `--help` stays quick."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="*", metavar="TEXT", help="the problem, and what was tried")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--load", metavar="NAME", help="carry on a saved case")
    instead.add_argument(
        "--prompt", action="store_true", help="print the method as a prompt to paste into any chat"
    )
    instead.add_argument(
        "--eval",
        nargs="*",
        metavar="CASE",
        help="run the anchoring test: all trap cases, those named, `tuning` or `held-out`",
    )
    parser.add_argument("--save", metavar="NAME", help="save the case when the command ends")
    parser.add_argument(
        "--results",
        metavar="FILE",
        help="with --eval: add each result to this JSON Lines file, and skip those that it holds",
    )
