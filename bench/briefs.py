"""How well, and how fast, a model understands requests.

    python -m bench.briefs [--model SPEC] [FILE]

Each line of FILE is {"text", "kind", "forbidden"}, about the small shop below. The default file was
written before the prompts were tuned: measure with it, and tune on other requests.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
from pathlib import Path

from spine_tui.llm.models.catalog import REFERENCE_MODEL
from spine_tui.service.briefs import briefer
from spine_tui.service.options import Options
from spine_tui.service.session import Session
from spine_tui.service.tasks.tasks import Tasks
from tests.projects import Folder

SHOP = {
    "api.py": "def get(path):\n    return path\n",
    "cart.py": "def total(prices):\n    return sum(prices) + 1\n",
    "parser.py": "def parse(text):\n    return text.split()\n",
    "users.py": "USERS = {}\n",
    "old.py": "",
    "README.md": "# Shop\n",
    "test_cart.py": "from cart import total\n\n\ndef test_total():\n    assert total([1]) == 1\n",
}


async def measure(cases: list[dict], spec: str, root: Path) -> None:
    right = edits = repairs = 0
    seconds = []
    async with Session.open(Options(root, spec), lambda _: None) as session:
        async with briefer(session) as read:
            for case in cases:
                started = time.monotonic()
                brief = await read(case["text"])
                seconds.append(time.monotonic() - started)
                is_right = (brief.kind, sorted(brief.forbidden)) == (
                    case["kind"],
                    case["forbidden"],
                )
                right += is_right
                edits += case["kind"] == "answer" != brief.kind
                repairs += (case["kind"], brief.kind) == ("change", "repair")
                mark = "   " if is_right else "NO "
                print(
                    f"{mark}{seconds[-1]:5.1f} s  {brief.headline:<32} {case['text']}", flush=True
                )
        greetings = [(await Tasks(session).start(text)).seconds for text in ("hi", "hello!")]
    print(f"{right} of {len(cases)} right")
    print(f"read-only taken for an edit: {edits}; changes taken for a repair: {repairs}")
    warm = sorted(seconds[1:])
    print(f"first brief {seconds[0]:.1f} s, with the model's load", end="; ")
    print(f"then a median of {statistics.median(warm):.1f} s, and at most {warm[-1]:.1f} s")
    print(f"greetings answered in {greetings[0]:.1f} s and {greetings[1]:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    default = Path(__file__).with_name("requests.jsonl")
    parser.add_argument("file", nargs="?", type=Path, default=default)
    parser.add_argument("--model", default=REFERENCE_MODEL)
    args = parser.parse_args()
    cases = [json.loads(line) for line in args.file.read_text().splitlines()]
    with tempfile.TemporaryDirectory(prefix="briefs-") as place:
        asyncio.run(measure(cases, args.model, Folder(place, SHOP).root))


if __name__ == "__main__":
    main()
