"""Listing and downloading models."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from spine_tui.cli.command import Args, Command, command, flag, option
from spine_tui.cli.terminal import answer, cancel_on_termination, tell

GROUP = Command("models", "list and download models", ["list", "pull granite-3.3-2b"])


@command("models list", "show the catalog and what is installed")
def list_models(args: Args) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    from spine_tui.llm.models import catalog
    from spine_tui.llm.registry import installed_default

    default = installed_default()
    sizes = (Column(title, justify="right") for title in ("Size", "RAM"))
    table = Table(Column("Model", overflow="fold"), *sizes, "Notes", box=None, pad_edge=False)
    for model in (*catalog.catalog(), *catalog.installed_outside_catalog()):
        installed = model.path.is_file()
        known = model if isinstance(model, catalog.CatalogModel) else None
        size = round(model.path.stat().st_size / 1e9, 2) if installed else known and known.size_gb
        row = {
            "name": model.name,
            "repo": model.repo,
            "installed": installed,
            "default": model.name == default,
            "path": str(model.path) if installed else None,
            "size_gb": size,
            "ram_gb": known and known.ram_gb,
            "tested": bool(known and known.tested),
        }
        if args.json:
            print(json.dumps(row))
        notes = {
            "installed": installed,
            "default": row["default"],
            "reference": model.name == catalog.REFERENCE_MODEL,
            "untested": not row["tested"],
        }
        ram = f"{row['ram_gb']} GB" if row["ram_gb"] else ""
        table.add_row(model.name, f"{size:.1f} GB", ram, ", ".join(filter(notes.get, notes)))
    if not args.json:
        Console(markup=False, emoji=False, highlight=False).print(table)
        print(f"\nKept in {catalog.models_dir()}. Get one with `spine-tui models pull NAME`.")


@command("models pull", "download a model")
@option("spec", metavar="SPEC")
async def pull(args: Args) -> None:
    from spine_tui.llm.registry import pull_model

    cancel_on_termination()
    with progress_display(args.json) as show:
        path = await pull_model(args.spec, show)
    fields = {"event": "pulled", "model": args.spec, "path": path and str(path)}
    answer(args, fields, f"{args.spec} is ready" + (f": {path}" if path else "."))


@command("models build", "build llama.cpp now, instead of on first use")
@flag("--again", "even if it is installed, such as with other CMAKE_ARGS")
async def build(args: Args) -> None:
    from spine_tui.llm.native.build import ensure_built

    cancel_on_termination()
    with progress_display(args.json) as show:
        await ensure_built(show, again=args.again)
    answer(args, {"event": "built"}, "llama.cpp is ready.")


@contextmanager
def progress_display(as_json: bool) -> Iterator[Callable[[Any], None]]:
    """Shows a download's or an index's progress: anything with a stage, a done and a total."""
    from rich.console import Console
    from rich.progress import Progress

    last = None

    def print_step(at: Any) -> None:
        nonlocal last
        percent = 100 * at.done // at.total if at.total else 0
        if (step := (at.stage, percent if as_json else percent // 10)) == last:
            return
        last = step
        if as_json:
            print(json.dumps({"event": "progress", **vars(at)}), flush=True)
        else:
            tell(f"{at.stage} {percent}%")

    if as_json or not sys.stderr.isatty():
        yield print_step
        return
    with Progress(console=Console(stderr=True), transient=True) as bars:
        bar = bars.add_task("", total=None, visible=False)
        yield lambda at: bars.update(
            bar, description=at.stage, completed=at.done, total=at.total or None, visible=True
        )
