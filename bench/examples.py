"""Remakes an example case: the reference model on a trap case, whose facts give the answers.

python -m bench.examples NAME
"""

import asyncio
import sys

from spine_tui.bundled import bundled_path
from spine_tui.diagnosis.evaluation import evaluate
from spine_tui.diagnosis.traps import load_traps
from spine_tui.events.log import Log
from spine_tui.llm.models.catalog import REFERENCE_MODEL
from spine_tui.service.cases import casebooks
from spine_tui.service.cases.cases import Cases
from spine_tui.service.options import Options
from spine_tui.service.session import Session


async def publish(log: Log, work_id: str, name: str) -> None:
    path = bundled_path("casebooks", "examples", f"{name}.spine.sqlite")
    path.unlink(missing_ok=True)
    (await casebooks.save(log, work_id, path)).chmod(0o644)


async def main(name: str) -> None:
    [trap] = load_traps([name])
    async with Session.open(Options(model=REFERENCE_MODEL), lambda _: None) as session:
        log = await Cases(session).log()
        result = await evaluate(trap, session.provider(), log, session.access.confinement)
        await publish(log, result.case_id, name)
    print(result.model_dump_json(indent=2))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
