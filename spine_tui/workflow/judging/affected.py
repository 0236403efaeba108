"""Which of the passing tests a patch is likeliest to break."""

import re
from pathlib import PurePosixPath

from spine_tui.checks.results import CheckResult
from spine_tui.languages.language import is_test_path
from spine_tui.languages.sources import Sources
from spine_tui.languages.symbols import find_symbols
from spine_tui.workflow.judging.split import content_of
from spine_tui.workspace.patch import Patch

_SHARE, _SECONDS = 0.1, 5  # of the suite's time, that they may take; and at least
_MAX_TESTS = 200
_MAX_FILES = 5_000
_NAMED_BY_FOLDER = frozenset({"__init__", "index", "mod", "lib", "main"})


def likeliest_to_break(code: Patch, baseline: CheckResult, sources: Sources) -> list[str]:
    """Tests that are named after what changed, then those in files that use it."""
    modules = {_module(path) for path in code.files} - {""}
    symbols = {name for path in code.files for name in _changed_symbols(path, code)}
    uses: dict[str, int] = {}
    for path in [path for path in sources.code_paths if is_test_path(path)][:_MAX_FILES]:
        words = set(re.findall(r"\w+", sources.content(path).decode(errors="replace")))
        score = 2 * (not symbols.isdisjoint(words)) + (not modules.isdisjoint(words))
        stem = PurePosixPath(path).name.partition(".")[0]
        uses[stem] = max(score, uses.get(stem, 0))
    names = {_squeezed(name) for name in modules | symbols if len(name) > 2}

    def relevance(test_id: str) -> int:
        by_file = max((uses.get(word, 0) for word in re.findall(r"[\w-]+", test_id)), default=0)
        return by_file + 2 * sum(name in _squeezed(test_id) for name in names)

    scores = {test_id: relevance(test_id) for test_id in baseline.passed_ids}
    seconds_each = baseline.seconds / max(1, baseline.passes + len(baseline.failures))
    affordable = int(max(_SECONDS, _SHARE * baseline.seconds) / max(seconds_each, 1e-3))
    related = sorted(filter(scores.__getitem__, scores), key=lambda name: -scores[name])
    return related[: min(affordable, _MAX_TESTS)]


def _module(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem in _NAMED_BY_FOLDER else file.stem


def _changed_symbols(path: str, code: Patch) -> set[str]:
    before, after = (
        {(symbol.bare_name, symbol.whole.text) for symbol in find_symbols(path, content_of(side))}
        for side in code[path]
    )
    return {name for name, _ in before ^ after}


def _squeezed(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")
