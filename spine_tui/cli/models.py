"""`spine-tui models list` and `models pull`."""

import argparse
import asyncio
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import Progress as Bars
from rich.table import Table

from spine_tui.llm.models.catalog import (
    REFERENCE_MODEL,
    CatalogModel,
    HubModel,
    catalog,
    installed_outside_catalog,
    models_dir,
)
from spine_tui.llm.provider import Progress
from spine_tui.llm.registry import installed_default, pull_model


def list_models(args: argparse.Namespace) -> int:
    default = installed_default()
    rows = [_describe(model, default) for model in (*catalog(), *installed_outside_catalog())]
    if args.json:
        for row in rows:
            print(json.dumps(row))
        return 0
    table = Table(box=None, pad_edge=False)
    table.add_column("Model", overflow="fold")
    table.add_column("Size", justify="right")
    table.add_column("RAM", justify="right")
    table.add_column("Notes")
    for row in rows:
        ram = f"{row['ram_gb']} GB" if row["ram_gb"] else ""
        table.add_row(row["name"], f"{row['size_gb']:.1f} GB", ram, _notes(row))
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(table)
    print(f"\nKept in {models_dir()}. Get one with `spine-tui models pull NAME`.")
    return 0


def pull(args: argparse.Namespace) -> int:
    with progress_display(args.json) as show:
        path = asyncio.run(pull_model(args.spec, show))
    if args.json:
        print(json.dumps({"event": "pulled", "model": args.spec, "path": path and str(path)}))
    else:
        print(f"{args.spec} is ready" + (f": {path}" if path else "."))
    return 0


def _describe(model: HubModel, default: str | None) -> dict[str, Any]:
    installed = model.path.is_file()
    row = {
        "name": model.name,
        "repo": model.repo,
        "installed": installed,
        "default": model.name == default,
        "path": str(model.path) if installed else None,
        "size_gb": None,
        "ram_gb": None,
        "tested": False,
    }
    if isinstance(model, CatalogModel):
        row |= {"size_gb": model.size_gb, "ram_gb": model.ram_gb, "tested": model.tested}
    if installed:
        row["size_gb"] = round(model.path.stat().st_size / 1e9, 2)
    return row


def _notes(row: dict[str, Any]) -> str:
    notes = {
        "installed": row["installed"],
        "default": row["default"],
        "reference": row["name"] == REFERENCE_MODEL,
        "untested": not row["tested"],
    }
    return ", ".join(note for note, applies in notes.items() if applies)


@contextmanager
def progress_display(as_json: bool) -> Iterator[Callable[[Progress], None]]:
    if as_json:
        yield _every(1, lambda p: print(json.dumps({"event": "progress", **vars(p)}), flush=True))
    elif not sys.stderr.isatty():
        yield _every(10, lambda p: print(f"{p.stage} {_percent(p)}%", file=sys.stderr))
    else:
        with Bars(console=Console(stderr=True), transient=True) as bars:
            bar = bars.add_task("", total=None, visible=False)
            yield lambda p: bars.update(
                bar, description=p.stage, completed=p.done, total=p.total or None, visible=True
            )


def _every(percent: int, show: Callable[[Progress], None]) -> Callable[[Progress], None]:
    last = None

    def thinned(progress: Progress) -> None:
        nonlocal last
        step = (progress.stage, _percent(progress) // percent)
        if step != last:
            last = step
            show(progress)

    return thinned


def _percent(progress: Progress) -> int:
    return 100 * progress.done // progress.total if progress.total else 0
