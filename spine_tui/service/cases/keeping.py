"""Each case's own file in the save folder: keeping it current, and taking the case back from it."""

from pathlib import Path

from spine_tui.errors import SpineError
from spine_tui.events.cases import CaseOpened
from spine_tui.events.log import Log
from spine_tui.service.cases import casebook_folder as shelf
from spine_tui.service.cases import casebooks
from spine_tui.workspace.scan import stamp_of


class KeptFile:
    """No lock is needed: a file is replaced only by one that holds all that it held.

    So two programs that answer one case at once each keep their answers, in two files.
    """

    def __init__(self, path: Path | None = None, seq: int = 0) -> None:
        self.path, self._seq = path, seq
        self._stamp = path and stamp_of(str(path))

    @property
    def changed_elsewhere(self) -> bool:
        return self.path is not None and stamp_of(str(self.path)) not in (None, self._stamp)

    async def update(self, log: Log, case_id: str, seq: int) -> None:
        """`seq` is the position of the case's last event."""
        if seq != self._seq:
            self.path = await casebooks.save(log, case_id, self.path or "")
            self._seq, self._stamp = seq, stamp_of(str(self.path))


async def find(id_or_name: str) -> Path | None:
    """A case in the save folder. With no id or name, the latest that is not yet solved."""
    wanted = shelf.safe_name(id_or_name).casefold()
    for path in shelf.saved_files():
        if wanted and wanted == shelf.safe_name(path.name).casefold():
            return path
    async for saved in casebooks.newest_first():
        if saved.case_id and (saved.case_id == wanted or not (id_or_name or saved.is_solved)):
            return saved.path
    return None


async def take_back(path: Path, log: Log) -> str:
    """Copies the verified rows that `log` lacks, under the same id, which it gives."""
    async with casebooks.open_casebook(path) as casebook:
        if not isinstance((await casebook.events())[0], CaseOpened):
            raise SpineError(f"{path} holds a task and no case. Open it with `spine-tui FILE`.")
        entries = await casebook.history.log.ledger.entries(casebook.work_id)
    held = {node.id for _, node in await log.ledger.nodes(work_id=casebook.work_id)}
    if held < {entry.node.id for entry in entries}:
        await log.ledger.append_all([entry for entry in entries if entry.node.id not in held])
    return casebook.work_id
