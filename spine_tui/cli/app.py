"""Opening the app, and `demo`. Whatever the first frame does not need is imported later."""

import argparse
import sys
from dataclasses import replace

from spine_tui.cli.options import options_from
from spine_tui.errors import SpineError
from spine_tui.policy.effects import Posture


def open_app(args: argparse.Namespace) -> int:
    if not _on_terminal():
        raise SpineError('The app needs a terminal. Without one, use `spine-tui run "TASK"`.')
    from spine_tui.tui.app import SpineApp

    options = options_from(args, args.place, attended=True)
    if args.place and not args.place.is_dir():
        return SpineApp(replace(options, folder=None), casebook=args.place).run_to_end()
    return SpineApp(options).run_to_end()


def demo(args: argparse.Namespace) -> int:
    from spine_tui.cli.work import drive
    from spine_tui.llm.models.catalog import REFERENCE_MODEL
    from spine_tui.llm.models.extra import has_llama_extra
    from spine_tui.service.setup import DEMO_TASK, copy_demo

    args.model = args.model or (REFERENCE_MODEL if has_llama_extra() else None)
    folder = copy_demo()
    print(f"The demo project is in {folder}", file=sys.stderr)
    if _on_terminal() and not args.json:
        from spine_tui.tui.app import SpineApp

        return SpineApp(options_from(args, folder, attended=True), task=DEMO_TASK).run_to_end()
    args.posture = args.posture or Posture.AUTONOMOUS
    return drive(args, lambda tasks: tasks.start(DEMO_TASK), folder)


def _on_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()
