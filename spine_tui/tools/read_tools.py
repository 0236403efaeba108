"""The tools that change nothing."""

import asyncio
import os
from collections.abc import Iterator
from pathlib import Path

import regex
from pathspec import GitIgnoreSpec

from spine_tui.editing import notebooks
from spine_tui.masking.cutting import head
from spine_tui.tools.specs import ToolContext, ToolError, tool
from spine_tui.workspace.files import Entry
from spine_tui.workspace.lines import split_lines
from spine_tui.workspace.spelling import as_on_disk

_MAX_LINE_CHARACTERS = 600
_NOTE_CHARACTERS = 200
_PATTERN_SECONDS = 2  # for one file
_HITS, _HIT_CHARACTERS = 5, 600


@tool("core", only_reads=True)
async def read_file(
    context: ToolContext, file_path: str, start_line: int = 1, end_line: int = 0
) -> str:
    """Read a file, or some of its lines."""
    path = relative(context, file_path)
    async with context.tree.files.drafting("read_file", path):
        entry = await current(context, path)
    if entry is None:
        alike = [known for known in all_paths(context) if Path(known).name == Path(path).name][:3]
        advice = "".join(f" Try {p}." for p in alike) or " Find it with glob or grep."
        raise ToolError(f"There is no file {path}.{advice}")
    if b"\0" in entry.content[:8000]:
        raise ToolError(f"{path} is not text.")
    learn_keys(context, entry.content)
    by_cell = notebooks.is_notebook(path)
    lines = notebooks.as_lines(path, entry.content) if by_cell else split_lines(entry.content)
    first, last = max(1, start_line), min(end_line if end_line > 0 else len(lines), len(lines))
    numbered = (f"{n}: {_cut(line)}" for n, line in enumerate(lines[first - 1 : last], first))
    shown = within_limit(numbered, context.room)
    if (following := first + len(shown)) <= last:
        shown.append(f"[{len(lines):,} lines in all. For more, use start_line {following}.]")
    return "\n".join(shown) or f"[{path} has {len(lines)} lines.]"


@tool("core", only_reads=True)
async def grep(context: ToolContext, pattern: str, path: str = ".", around: int = 0) -> str:
    """Search a folder, file or glob for a regex, with that many lines around each match."""
    is_glob = "*" in path
    folder = "." if is_glob else relative(context, path)
    try:
        wanted = regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError):  # such as `total(`
        wanted = regex.compile(regex.escape(pattern))
    async with context.tree.files.drafting("grep", folder), context.tree.lock:
        paths = _matching(context, path) if is_glob else _below(context, folder)
        found = _matches(context, wanted, paths, max(0, around))
        try:
            return await asyncio.to_thread(_listing, found, context.room)
        except TimeoutError:
            raise ToolError("That pattern is too slow. Use a simpler one.") from None


@tool("search", only_reads=True)
async def glob(context: ToolContext, pattern: str) -> str:
    """List the files that match, as src/**/*.py."""
    async with context.tree.files.drafting("glob", "."):
        return _listing(_matching(context, pattern), context.room)


@tool("search", only_reads=True)
async def ls(context: ToolContext, path: str = ".") -> str:
    """List a folder."""
    folder = relative(context, path)
    async with context.tree.files.drafting("ls", folder):
        inside = (known.removeprefix(f"{folder}/") for known in _below(context, folder))
        names = dict.fromkeys("".join(p.partition("/")[:2]) for p in inside)
        return _listing(iter(names), context.room)


@tool("search", only_reads=True)
async def recall(context: ToolContext, query: str) -> str:
    """Find code by what it does."""
    async with context.tree.files.drafting("recall", "."), context.tree.lock:
        hits = await context.search(query, _HITS)
    found = (f"{hit.path}:{hit.line}\n{_cut(hit.text, _HIT_CHARACTERS)}" for hit in hits)
    return "\n\n".join(found) or "Nothing matches."


@tool("search")
async def references(context: ToolContext, file_path: str, name: str) -> str:
    """List the uses of a function, class or Class.method that the file defines."""
    assert context.analyser
    path, seen = relative(context, file_path), context.sources.with_patch(context.draft)
    async with context.tree.files.drafting("grep", path):
        names = (symbol.name for symbol in seen.symbols(path))
        if not (symbol := next((n for n in names if f".{n}".endswith(f".{name}")), None)):
            raise ToolError(f"{path} defines no {name}. Use grep.")
        uses = await context.analyser.uses(context.sources, path, symbol, context.draft)
    places = {(p, seen.content(p).count(b"\n", 0, at)) for p in uses for at in uses[p]}
    lines = (f"{p}:{n + 1}: {_cut(seen.lines(p)[n].strip())}" for p, n in sorted(places))
    return _listing(lines, context.room)


@tool("search")
async def spawn_agent(context: ToolContext, task: str) -> str:
    """Have a read-only helper research a question."""
    assert context.research
    return await context.research(task)


def relative(context: ToolContext, path: str, *, follow: bool = True) -> str:
    """One spelling for each file. Whether it may be touched is ruled on afterwards."""
    root, place = context.tree.files.project.root, path.strip()
    if not follow and os.path.islink(root / place):  # noqa: PTH114 - pathlib's can raise
        return os.path.normpath(Path(relative(context, str(Path(place).parent)), Path(place).name))
    drafted = context.draft.get(os.path.normpath(place))
    if drafted and drafted.after:
        if not drafted.after.is_link:
            return os.path.normpath(place)
        place = str(Path(place).parent / os.fsdecode(drafted.after.content))
    try:
        real = Path(os.path.realpath(root / place))
    except ValueError:
        return path
    return as_on_disk(root, real.relative_to(root)) if real.is_relative_to(root) else path


async def current(context: ToolContext, path: str) -> Entry | None:
    entry = context.draft[path].after if path in context.draft else await context.tree.read(path)
    if entry and entry.kind:
        raise ToolError(f"{path} is a folder or a link, not a file. Use ls.")
    return entry


def all_paths(context: ToolContext) -> list[str]:
    draft, known = context.draft, {**context.sources.paths, **dict.fromkeys(context.draft.files)}
    return [path for path in known if path not in draft or draft[path].after]


def _below(context: ToolContext, folder: str) -> Iterator[str]:
    return (p for p in all_paths(context) if folder in (".", p) or p.startswith(f"{folder}/"))


def _matching(context: ToolContext, pattern: str) -> Iterator[str]:
    try:
        wanted = GitIgnoreSpec.from_lines([pattern.removeprefix("./")])
    except ValueError:
        raise ToolError(f"{pattern} is not a valid pattern. Use one like src/**/*.py.") from None
    return filter(wanted.match_file, all_paths(context))


def _matches(
    context: ToolContext, wanted: regex.Pattern[str], paths: Iterator[str], around: int
) -> Iterator[str]:
    for path in paths:
        drafted = context.draft[path].after if path in context.draft else None
        content = drafted.content if drafted else context.sources.content(path)
        if not content or b"\0" in content[:8000]:
            continue
        lines = split_lines(content)
        if wanted.search("\n".join(lines), timeout=_PATTERN_SECONDS):
            learn_keys(context, content)
            last = 0
            for number, line in enumerate(lines, 1):
                if wanted.search(line, timeout=_PATTERN_SECONDS):
                    first, last = max(last + 1, number - around), min(len(lines), number + around)
                    yield from (f"{path}:{n}: {_cut(lines[n - 1])}" for n in range(first, last + 1))


def _cut(text: str, limit: int = _MAX_LINE_CHARACTERS) -> str:
    more = len(text) - len(kept := head(text, limit))
    return f"{kept} [and {more:,} characters]" if more else text


def learn_keys(context: ToolContext, content: bytes) -> None:
    """A page or a match may show a key's lines without the heading that tells what they are."""
    if b"PRIVATE KEY" in content:
        context.tree.files.journal.secrets.mask_bytes(content)


def within_limit(lines: Iterator[str], room: int) -> list[str]:
    kept, size = [], 0
    for line in lines:
        kept.append(line)
        if (size := size + len(line) + 1) > room - _MAX_LINE_CHARACTERS - _NOTE_CHARACTERS:
            break
    return kept


def _listing(lines: Iterator[str], room: int) -> str:
    kept = within_limit(lines, room)
    more = ["[There are more. Narrow the search.]"] if next(lines, None) else []
    return "\n".join(kept + more) or "Nothing matches."
