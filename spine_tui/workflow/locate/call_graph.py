"""Follows a failing test or a report into the code, by the traceback and by what uses what."""

import heapq
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from spine_tui.checks.results import Failure
from spine_tui.events.artifacts import Target
from spine_tui.languages.language import is_test_path, language_of
from spine_tui.languages.sources import Sources
from spine_tui.workflow.locate.places import Place, Places

_PER_CALL = 0.6  # each call further from the test is this much less suspect
_FLOOR = 0.05
_MAX_VISITS = 60
_MAX_NAMES = 100  # in one visit
_WINDOW_LINES = 8
_TEST_SYMBOL = re.compile(r"(^|\.)(tests\.|test_|Test[A-Z_])")

Found = tuple[float, str]  # how strongly, and why


class Uses(NamedTuple):
    path: str  # where the names stand; empty for the task's own
    names: Collection[str]
    weight: float
    user: str


@dataclass
class CallGraph:
    failure: Failure
    traced: dict[Place, Found] = field(default_factory=dict)
    called: dict[Place, Found] = field(default_factory=dict)
    test_files: set[str] = field(default_factory=set)

    @property
    def targets(self) -> set[Target]:
        return {place.target for place in (*self.traced, *self.called)}


def missing_code(failure: Failure, sources: Sources) -> list[Target]:
    """What a test imports or calls that its module does not have."""
    frame = failure.frames[-1] if failure.frames else None
    if not (frame and is_test_path(frame.path) and (language := language_of(frame.path))):
        return []
    code = "\n".join(sources.lines(frame.path)[frame.line - 1 :])
    endings, names = language.missing_names(failure.message, code)
    return [
        Target(path=path, symbol=name, new=True)
        for path in [path for path in sources.code_paths if f"/{path}".endswith(endings)][:1]
        for name in dict.fromkeys(names)
        if name not in sources.words(path) and not name.isupper()
    ]


class Tracer:
    def __init__(self, sources: Sources, check_scripts: frozenset[str]) -> None:
        self._sources = sources
        self.places = Places(sources)
        self._check_scripts = check_scripts

    def is_test(self, path: str, symbol: str = "", line: int = 0) -> bool:
        if is_test_path(path) or path in self._check_scripts or _TEST_SYMBOL.search(symbol):
            return True
        return bool(line) and self.places.is_in_a_test_region(path, line)

    def follow(self, failure: Failure) -> CallGraph:
        graph, seeds, weight = CallGraph(failure), list[Uses](), 1.0
        for frame in reversed(failure.frames):
            lines = self._sources.lines(frame.path)
            if not 0 < frame.line <= len(lines):
                continue
            symbol = self._sources.symbol_at(frame.path, frame.line)
            on_line = re.findall(r"\w+", lines[frame.line - 1])
            if self.is_test(frame.path, symbol.name if symbol else "", frame.line):
                graph.test_files.add(frame.path)
                nearby = " ".join(lines[max(0, frame.line - _WINDOW_LINES) : frame.line])
                around = symbol.references if symbol else re.findall(r"\w+", nearby)
                seeds.append(Uses(frame.path, on_line, 1.0, "the failing line of the test"))
                seeds.append(Uses(frame.path, around, 0.7, "the failing test"))
            else:
                why = f"{frame.path}:{frame.line} is in the traceback of {failure.test_id}"
                graph.traced.setdefault(self.places.around(frame.path, frame.line), (weight, why))
                weight *= _PER_CALL
                seeds.append(Uses(frame.path, on_line, weight, "a line in the traceback"))
        if not graph.test_files:
            for path, names in self._test_by_name(failure.test_id):
                graph.test_files.add(path)
                seeds.append(Uses(path, names, 0.7, "the failing test"))
        graph.called = self.reached_from(seeds)
        return graph

    def _test_by_name(self, test_id: str) -> list[tuple[str, frozenset[str]]]:
        """For a failure whose output points at no line of a test."""
        path = test_id.partition("::")[0]
        names = re.findall(r"\w+", re.split(r"[\[(]", test_id)[0])
        defined = self._sources.definitions(names[-1], path) if names else []
        if tests := [(p, s.references) for p, s in defined if self.is_test(p, s.name)]:
            return tests
        files = [path] if path in self._sources.paths else sorted(self._check_scripts)
        return [(file, self._sources.words(file)) for file in files]

    def reached_from(self, seeds: Iterable[Uses]) -> dict[Place, Found]:
        """The nearest first, for as long as the visits last."""
        order, visited, reached = count(), dict[Place, float](), dict[Place, Found]()
        queue = sorted((-seed.weight, next(order), seed) for seed in seeds)
        for _ in range(_MAX_VISITS):
            if not queue:
                break
            origin, names, weight, user = heapq.heappop(queue)[2]
            for place, share in self._resolve(origin, names):
                path, strength = place.target.path, weight * share
                if strength < _FLOOR or visited.get(place, 0) >= strength:
                    continue
                visited[place] = strength
                if self.is_test(path, place.target.symbol):  # a fixture or helper: look through it
                    further = Uses(path, place.reads, strength * 0.8, user)
                else:
                    reached[place] = (strength, f"used by {user}")
                    further = Uses(path, place.reads, strength * _PER_CALL, place.name)
                heapq.heappush(queue, (-further.weight, next(order), further))
        return reached

    def _resolve(self, origin: str, names: Collection[str]) -> list[tuple[Place, float]]:
        found = []
        for name in sorted(set(names))[:_MAX_NAMES]:
            found += [(place, 1.0) for place in self.places.named(name, origin)]
            for path, symbol in self._sources.definitions(name, origin):
                for member in self.places.within(path, symbol) if symbol.kind == "class" else ():
                    implicit = f"{symbol.language.implicit_methods}|{re.escape(name)}"
                    if member.is_data or re.fullmatch(implicit, "".join(member.names[-1:])):
                        found.append((member, 0.5))
        return found
