"""From parsed arguments to the service's options."""

import argparse
from pathlib import Path

from spine_tui.policy.effects import Posture
from spine_tui.service.options import Options


def options_from(
    args: argparse.Namespace, folder: Path | None = None, *, attended: bool = False
) -> Options:
    given = vars(args).get
    return Options(
        folder=folder,
        model=given("model"),
        posture=Posture(args.posture) if given("posture") else None,
        check=given("check"),
        budget=given("budget"),
        attended=attended,
    )
