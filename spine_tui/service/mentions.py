"""What can follow an `@` in a task."""

from itertools import islice
from pathlib import Path

from spine_tui.languages.sources import Sources
from spine_tui.languages.symbols import find_symbols
from spine_tui.workspace.listing import project_files

_FILES_OFFERED, _FILES_PARSED = 20_000, 600


def mentionable(root: Path) -> dict[str, str]:
    """Each name, with what it is."""
    sources = Sources(root, lambda: [*islice(project_files(root), _FILES_OFFERED)])
    parsed = sources.code_paths[:_FILES_PARSED]
    names = dict.fromkeys(sources.paths, "file")
    for path in parsed:
        for symbol in find_symbols(path, sources.content(path)):
            names.setdefault(symbol.name, f"in {path}")
    return names
