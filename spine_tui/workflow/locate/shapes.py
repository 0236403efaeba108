"""Places that are known by their shape: merge conflicts, and where a command line is parsed."""

import re

from spine_tui.editing import conflicts
from spine_tui.events.artifacts import Target
from spine_tui.languages.language import is_test_path
from spine_tui.languages.sources import Sources

_DECLARES_AN_OPTION = re.compile(
    r"\.add_argument\(|\.(add_)?option\(|typer\.Option|\bflag\.(String|Bool|Int)|\bparseArgs\("
    r"|\b(sys|process)\.argv\b|\bArg::new\("
)


def conflicts_in(sources: Sources, path: str) -> list[Target]:
    """Last first, so that resolving one leaves the others' line numbers as they are."""
    found, start = [], 0
    lines = sources.lines(path) if conflicts.MARKER.search(sources.content(path)) else []
    for number, line in enumerate(lines, 1):
        if line.startswith("<<<<<<< "):
            start = number
        elif line.startswith(">>>>>>> ") and start:
            found.append(Target(path=path, start_line=start, end_line=number))
            start = 0
    return found[::-1]


def option_parsers(sources: Sources, preferred: list[str]) -> list[Target]:
    paths = [*preferred, *(path for path in sources.code_paths if not is_test_path(path))]
    found = []
    for path in dict.fromkeys(paths):
        if _DECLARES_AN_OPTION.search(sources.content(path).decode(errors="replace")):
            lines = enumerate(sources.lines(path), 1)
            symbols = (
                sources.symbol_at(path, n) for n, x in lines if _DECLARES_AN_OPTION.search(x)
            )
            found += [Target(path=path, symbol=symbol.name if symbol else "") for symbol in symbols]
    return [*dict.fromkeys(found)]


def called_by(sources: Sources, caller: Target) -> list[Target]:
    """The project's functions in other files that it calls."""
    own = [s for s in sources.symbols(caller.path) if caller.symbol in (s.name, "")]
    text = "\n".join(line for symbol in own for line in symbol.lines)
    names = dict.fromkeys(re.findall(r"(\w+)\(", text))
    found = (pair for name in names for pair in sources.definitions(name, caller.path)[:1])
    return [
        Target(path=path, symbol=symbol.name)
        for path, symbol in found
        if path != caller.path and not is_test_path(path)
    ]
