"""A project whose ledger holds one long conversation, and a server that streams at a set pace."""

import json
import time
from pathlib import Path

from spine_tui.events import recorded as ev
from spine_tui.events.brief import Briefed
from spine_tui.events.nodes import links, new_node_id, now, to_node
from spine_tui.events.steps import Answered, ModelCalledTools, ToolAnswered
from spine_tui.events.vocabulary import Status, WorkType
from spine_tui.events.work import Work
from spine_tui.ledger.envelope import Entry
from spine_tui.ledger.store import Ledger
from spine_tui.llm.provider import ToolCall, Usage
from spine_tui.policy.effects import Disposition, Effect
from spine_tui.workspace.project import Project
from tests.llm.stand_in import StandIn

TURNS, CALLS = 1000, 19  # which makes 100 rows a turn
TOKENS_A_SECOND = 200
SECTION = """\
## Part {n}

The **total** of part {n} is found by `subtotal`, and then the discount is taken off it, which
is where the {n} cents go.

- Prices are summed
- The percentage is applied once

```python
def total_{n}(prices: list[float], percent: float) -> float:
    return discount(subtotal(prices), percent) + {n}
```

"""


def turn(number: int) -> list[Entry]:
    work, entries = Work(f"{number:08x}"), []

    def add(event):
        stamp = {"work_id": work.id, "id": new_node_id(event, work.id), "at": now()}
        event = event.model_copy(update=stamp)
        node, blobs = to_node(event, "bench")
        entries.append(Entry(node, links(event, work), blobs))
        work.apply(event)
        return event

    follows = f"{number - 1:08x}" if number > 1 else None
    add(ev.WorkStarted(task=f"Question-{number}?", work_type=WorkType.QUESTION, follows=follows))
    add(Briefed(kind="answer"))
    for index in range(CALLS):
        path = f"src/{number}/{index}.py"
        call = ToolCall(str(index), "read_file", json.dumps({"file_path": path}))
        add(ModelCalledTools(talk="ask", text="", calls=(call,)))
        ruling = {"effect": Effect.READ, "disposition": Disposition.ALLOW, "reason": "it reads"}
        written = add(ev.ReceiptWritten(receipt={}, hash="0" * 64, subject=path, **ruling))
        add(ev.EffectFinished(receipt_id=written.id, ok=True, summary="done"))
        add(ToolAnswered(talk="ask", call_id=call.id, output="x = 1\n" * 40, ok=True))
    add(Answered(text=f"{SECTION.format(n=number)}Answer-{number}.", citations=()))
    ended = {"status": Status.ANSWERED, "reason": "Nothing was changed."}
    add(ev.StatusChanged(**ended))
    add(ev.Report(verified=False, files_changed=(), tokens=Usage(), seconds=1, **ended))
    return entries


async def fill(folder: Path) -> int:
    """Gives the number of rows."""
    (project := Project.find(folder)).prepare()
    async with Ledger.open(project.ledger_path) as ledger:
        for first in range(1, TURNS, 50):
            batch = [entry for number in range(first, first + 50) for entry in turn(number)]
            rows = await ledger.append_all(batch)
    return rows


class Streaming(StandIn):
    """Answers with Markdown, four characters a token, until it is hung up on."""

    def __init__(self) -> None:
        super().__init__()
        self.routes = {"/v1/chat/completions": self._chat}

    def _chat(self, request) -> None:
        request.begin(200, {"Content-Type": "text/event-stream"})
        text = "Brief: answer\n" + "".join(SECTION.format(n=n) for n in range(7000, 7200))
        started = time.monotonic()
        for count in range(len(text) // 4):
            time.sleep(max(0, started + count / TOKENS_A_SECOND - time.monotonic()))
            chunk = {"choices": [{"delta": {"content": text[4 * count : 4 * count + 4]}}]}
            try:
                request.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
            except ConnectionError:
                return
