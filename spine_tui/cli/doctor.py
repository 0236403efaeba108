"""`doctor`."""

import argparse
import asyncio
import json
from dataclasses import asdict

from spine_tui.cli.options import options_from
from spine_tui.cli.output import say
from spine_tui.service.doctor import examine
from spine_tui.service.session import Session

_MARKS = {"ok": "✓", "note": "○", "fault": "✗"}


def doctor(args: argparse.Namespace) -> int:
    return asyncio.run(_report(args))


async def _report(args: argparse.Namespace) -> int:
    faults = 0
    async with Session.open(options_from(args), lambda event: None) as session:
        async for found in examine(session):
            faults += found.state == "fault"
            remedy = f"\n{'':<11}{found.remedy}" * bool(found.remedy)
            line = f"{_MARKS[found.state]} {found.part:<9}{found.text}{remedy}"
            say(json.dumps({"event": "finding", **asdict(found)}) if args.json else line)
    return int(faults > 0)
