"""`init` and `trust`."""

import argparse

from spine_tui.cli.output import say
from spine_tui.service import setup


def init(args: argparse.Namespace) -> int:
    say(f"The project's config is {setup.initialise(args.folder)}")
    return 0


def trust(args: argparse.Namespace) -> int:
    if args.revoke:
        setup.distrust()
        say("Forgot this project's trust and approvals.")
    else:
        keys = setup.trust()
        now = f" Now in effect: {', '.join(keys)}." if keys else ""
        say(f"Trusted the config until it changes.{now}")
    return 0
