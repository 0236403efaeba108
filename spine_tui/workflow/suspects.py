"""Ranks the places that a task or its failing tests point at. No model is asked."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from spine_tui.events.artifacts import Target
from spine_tui.events.recorded import Cell, GridRow, GridUpdated
from spine_tui.recall.results import Hit
from spine_tui.workflow.intent import read_intent
from spine_tui.workflow.reach import Reach, Tracer
from spine_tui.workspace.checks.results import WHOLE_CHECK, Failure
from spine_tui.workspace.languages import language_of
from spine_tui.workspace.sources import Sources

COLUMNS = ("task", "trace", "test", "index", "case", "tried")
_MAX_FAILURES_FOLLOWED = 30
_MAX_SUSPECTS = 8
_WHOLE_FILE_LINES = 40
_SMALL_PROJECT_FILES = 30
_NAMED_WEIGHT = 3.0
_UNLIKELY = 0.1
_PER_MISS = 0.85
# A file that is only compiled, linted or searched is no check script.
_RUN_DIRECTLY = re.compile(
    r"(?:^|[;&|]|\b(?:python[\d.]*|node|tsx|bash|sh|php|ruby|perl|run)\W?(?: +-[^\sm]\S*)* )"
    r"(?=\W*?([\w./-]+))"
)


@dataclass
class Suspect:
    target: Target
    score: float = 0.0
    evidence: dict[str, str] = field(default_factory=dict)  # by column
    failures: list[Failure] = field(default_factory=list)  # those that reach it


class Locator:
    """Reads and parses files as it goes, so call it off the event loop."""

    def __init__(self, sources: Sources, task: str, check_command: str) -> None:
        self.sources = sources
        self.intent = read_intent(task, sources)
        words = {word.removeprefix("./") for word in _RUN_DIRECTLY.findall(check_command)}
        # A script that the check runs defines success, unless the task itself is about that file.
        scripts = frozenset(words & sources.paths.keys()).difference(self.intent.files)
        self._tracer = Tracer(sources, scripts)
        self._follow = cache(self._tracer.follow)

    def protected(self, target: Target) -> bool:
        if target.path in self.intent.forbidden_files:
            return True
        return self._tracer.is_test(target.path, target.symbol) and not self.intent.changes_tests

    def must_pass(self, failures: Sequence[Failure], *, check_is_users: bool) -> list[Failure]:
        """The failures that this task is about. The others were there before, and may stay."""
        if check_is_users and [failure.test_id for failure in failures] == [WHOLE_CHECK]:
            return list(failures)
        intent = self.intent
        if not intent.repairs:
            return []
        if named := [f for f in failures if self._names_test(f.test_id)]:
            in_named_file = [f for f in named if self._follow(f).test_files & {*intent.files}]
            return in_named_file or named
        if not (intent.files or intent.symbols):
            return list(failures)
        related = [f for f in failures if self._names_reached(f)]
        # "The tests fail" means all of them, whatever place the task goes on to suggest.
        return list(failures) if intent.about_tests and not related else related

    def open_question(self, failures: Sequence[Failure]) -> str:
        """What to ask the index; nothing when the place is clear without it."""
        if self.intent.symbols or self.intent.new_files:
            return ""
        told = " ".join(self.intent.telling_words)
        if not failures or self._weighed(failures, ()):
            return told
        return " ".join([told, *(f"{f.test_id} {f.detail}" for f in _one_per_test(failures)[:3])])

    def rank(self, failures: Sequence[Failure], hits: Sequence[Hit]) -> list[Suspect]:
        suspects = self._weighed(failures, hits)
        if failures and all(suspect.evidence.keys() == {"index"} for suspect in suspects):
            known = {suspect.target for suspect in suspects}
            suspects += [Suspect(t, _UNLIKELY) for t in self._everything() if t not in known]
        return sorted(suspects, key=lambda s: (-s.score, s.target.label))[:_MAX_SUSPECTS]

    def _weighed(self, failures: Sequence[Failure], hits: Sequence[Hit]) -> list[Suspect]:
        suspects: dict[Target, Suspect] = {}
        reaches = [self._follow(failure) for failure in _one_per_test(failures)]
        for reach in reaches:
            self._weigh(reach, suspects)
        recalled = self._recalled(hits, code_only=bool(failures))
        for target, why in self._named(suspects.keys(), recalled).items():
            suspect = suspects.setdefault(target, Suspect(target))
            suspect.score += _NAMED_WEIGHT * max(1, len(reaches))
            suspect.evidence["task"] = why
        # Beside better evidence, a hit only adds weight to a place that is already suspect.
        led = any(not self.protected(target) for target in suspects)
        for rank, target in enumerate(recalled, 1):
            if target in suspects or not led:
                suspect = suspects.setdefault(target, Suspect(target))
                suspect.score += max(1, len(reaches)) / (1 + rank)
                suspect.evidence["index"] = f"hit {rank} in a search of the project"
        return [suspect for suspect in suspects.values() if not self.protected(suspect.target)]

    def _recalled(self, hits: Sequence[Hit], *, code_only: bool) -> list[Target]:
        targets = []
        for hit in hits:
            lines = self.sources.lines(hit.path)
            if not lines or (code_only and not language_of(hit.path)):
                continue
            if hit.kind in ("function", "method"):
                if any(symbol.name == hit.symbol for symbol in self.sources.symbols(hit.path)):
                    targets.append(Target(path=hit.path, symbol=hit.symbol))
            elif len(lines) <= _WHOLE_FILE_LINES and not self.sources.symbols(hit.path):
                targets.append(Target(path=hit.path))
            elif hit.end_line - hit.line < _WHOLE_FILE_LINES and hit.end_line <= len(lines):
                targets.append(Target(path=hit.path, start_line=hit.line, end_line=hit.end_line))
        return [target for target in dict.fromkeys(targets) if not self.protected(target)]

    def _names_test(self, test_id: str) -> bool:
        name = re.split(r"[\[( ]", test_id)[0]
        last = re.split(r"::|[./]", name)[-1]
        is_word = last.lower() in ("test", "tests") or not last.lower().startswith("test")
        return last in self.intent.words and not is_word

    def _names_reached(self, failure: Failure) -> bool:
        reach = self._follow(failure)
        if not reach.test_files.isdisjoint(self.intent.files):
            return True
        if not self.intent.symbols:
            return any(target.path in self.intent.files for target in reach.targets)
        return any(
            target.path == path and f"{target.symbol}.".startswith(f"{symbol.name}.")
            for target in reach.targets
            for path, symbol in self.intent.symbols
        )

    def _weigh(self, reach: Reach, suspects: dict[Target, Suspect]) -> None:
        test_name = reach.failure.test_id.rpartition("::")[2].lower().replace("_", "")
        for column, found in (("trace", reach.traced), ("test", reach.called)):
            for target, (weight, why) in found.items():
                suspect = suspects.setdefault(target, Suspect(target))
                name = target.symbol.rpartition(".")[2].lower().replace("_", "")
                suspect.score += weight * (1.5 if len(name) > 2 and name in test_name else 1)
                suspect.evidence.setdefault(column, why)
                if reach.failure not in suspect.failures:
                    suspect.failures.append(reach.failure)

    def _named(self, reached: Collection[Target], recalled: list[Target]) -> dict[Target, str]:
        named = {}
        for path, symbol in self.intent.symbols:
            inside = [
                t for t in reached if t.path == path and t.symbol.startswith(f"{symbol.name}.")
            ]
            for target in inside or [Target(path=path, symbol=symbol.name)]:
                named[target] = f"the task names {symbol.name}"
        for path in self.intent.files:
            if not any(target.path == path for target in named):
                long = len(self.sources.lines(path)) > _WHOLE_FILE_LINES
                found = [t for t in recalled if t.path == path and t.symbol and long][:1]
                for target in (
                    [t for t in reached if t.path == path] or found or self._parts_of(path)
                ):
                    named[target] = f"the task names {path}"
        if not named:
            named = {Target(path=path): "the task names it" for path in self.intent.new_files[:1]}
        return named

    def _parts_of(self, path: str) -> list[Target]:
        """A short file whole; of a long one, the part whose words the task shares most."""
        lines = self.sources.lines(path)
        if len(lines) <= _WHOLE_FILE_LINES:
            return [Target(path=path)]
        words = _words(" ".join(self.intent.words))
        counts = Counter(word for line in lines for word in _words(line) & words)
        scores = [sum(1 / counts[word] for word in _words(line) & words) for line in lines]
        best = scores.index(max(scores)) + 1 if counts else len(lines)
        symbol = self.sources.symbol_at(path, best)
        if symbol and symbol.kind != "class":
            return [Target(path=path, symbol=symbol.name)]
        return [Target(path=path, start_line=max(1, best - 5), end_line=min(len(lines), best + 5))]

    def _everything(self) -> list[Target]:
        """In a small project, for when no call leads from the test to the code."""
        paths = [p for p in self.sources.code_paths if not self.protected(Target(path=p))]
        targets = []
        for path in paths if len(paths) <= _SMALL_PROJECT_FILES else ():
            functions = [s for s in self.sources.symbols(path) if s.kind != "class"]
            targets += [Target(path=path, symbol=symbol.name) for symbol in functions]
            if not functions and self.sources.content(path).strip():
                targets += self._parts_of(path)
        return [target for target in targets if not self.protected(target)]


def _words(text: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[^\W_]{3,}", text)}


def _one_per_test(failures: Sequence[Failure]) -> list[Failure]:
    """Twenty cases of one parametrised test say no more about the place than one does."""
    by_place = defaultdict(list)
    for failure in failures:
        by_place[failure.frames or failure.test_id].append(failure)
    return [group[0] for group in by_place.values()][:_MAX_FAILURES_FOLLOWED]


def belief(suspect: Suspect, misses: Mapping[Target, int]) -> float:
    """Unnormalised. A rewrite that did not help says a little against its place."""
    return suspect.score * _PER_MISS ** misses.get(suspect.target, 0)


def grid(
    suspects: Sequence[Suspect], misses: Mapping[Target, int], helped: Collection[Target] = ()
) -> GridUpdated:
    total = sum(belief(suspect, misses) for suspect in suspects)
    columns = tuple(c for c in COLUMNS if c == "tried" or any(c in s.evidence for s in suspects))
    rows = []
    for suspect in suspects:
        cells = {
            column: Cell(mark="supports", evidence=why) for column, why in suspect.evidence.items()
        }
        if suspect.target in helped:
            cells["tried"] = Cell(mark="supports", evidence="a rewrite made failing tests pass")
        elif count := misses.get(suspect.target):
            cells["tried"] = Cell(
                mark="contradicts", evidence=f"rewrites that did not help: {count}"
            )
        rows.append(
            GridRow(
                label=suspect.target.symbol or suspect.target.path,
                belief=round(belief(suspect, misses) / total, 3),
                cells=tuple(cells.get(column, Cell()) for column in columns),
                target=suspect.target,
            )
        )
    return GridUpdated(columns=columns, rows=tuple(sorted(rows, key=lambda row: -row.belief)))
