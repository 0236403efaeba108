"""Follows a failing test into the code, by its traceback and by what calls what."""

import re
from collections import deque
from dataclasses import dataclass, field

from spine_tui.checks.results import Failure
from spine_tui.events.artifacts import Target
from spine_tui.languages.language import is_test_path, language_of
from spine_tui.languages.sources import Sources
from spine_tui.languages.symbols import Symbol

_PER_CALL = 0.6  # each call further from the test is this much less suspect
_FLOOR = 0.1
_MAX_VISITS = 60
_WINDOW_LINES = 8
_TABLE_LINES = 80  # a constant is rewritten whole
_TEST_SYMBOL = re.compile(r"(^|\.)(tests\.|test_|Test[A-Z_])")

Found = tuple[float, str]  # how strongly, and why


@dataclass
class CallGraph:
    failure: Failure
    traced: dict[Target, Found] = field(default_factory=dict)
    called: dict[Target, Found] = field(default_factory=dict)
    test_files: set[str] = field(default_factory=set)

    @property
    def targets(self) -> set[Target]:
        return self.traced.keys() | self.called.keys()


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
        self._check_scripts = check_scripts

    def is_test(self, path: str, symbol: str = "") -> bool:
        return (
            is_test_path(path) or path in self._check_scripts or bool(_TEST_SYMBOL.search(symbol))
        )

    def follow(self, failure: Failure) -> CallGraph:
        graph = CallGraph(failure)
        seeds: list[tuple[str, frozenset[str], float, str]] = []
        weight = 1.0
        for frame in reversed(failure.frames):
            lines = self._sources.lines(frame.path)
            if not 0 < frame.line <= len(lines):
                continue
            symbol = self._sources.symbol_at(frame.path, frame.line)
            on_line = frozenset(re.findall(r"\w+", lines[frame.line - 1]))
            if self.is_test(frame.path, symbol.name if symbol else ""):
                graph.test_files.add(frame.path)
                nearby = " ".join(lines[max(0, frame.line - _WINDOW_LINES) : frame.line])
                around = symbol.references if symbol else frozenset(re.findall(r"\w+", nearby))
                seeds.append((frame.path, on_line, 1.0, "the failing line of the test"))
                seeds.append((frame.path, around, 0.7, "the failing test"))
            else:
                why = f"{frame.path}:{frame.line} is in the traceback of {failure.test_id}"
                target = self._target_at(frame.path, frame.line, symbol)
                graph.traced.setdefault(target, (weight, why))
                weight *= _PER_CALL
                seeds.append((frame.path, on_line, weight, "a line in the traceback"))
        if not graph.test_files:
            for path, names in self._test_by_name(failure.test_id):
                graph.test_files.add(path)
                seeds.append((path, names, 0.7, "the failing test"))
        self._spread(graph, sorted(seeds, key=lambda seed: -seed[2]))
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

    def _spread(
        self, graph: CallGraph, seeds: list[tuple[str, frozenset[str], float, str]]
    ) -> None:
        queue, visited = deque(seeds), dict[Target, float]()
        for _ in range(_MAX_VISITS):
            if not queue:
                break
            origin, names, weight, user = queue.popleft()
            for path, symbol, share in self._resolve(origin, names):
                target, strength = Target(path=path, symbol=symbol.name), weight * share
                if strength < _FLOOR or visited.get(target, 0) >= strength:
                    continue
                visited[target] = strength
                if self.is_test(path, symbol.name):  # a fixture or helper: look through it
                    queue.append((path, symbol.references, strength * 0.8, user))
                else:
                    graph.called[target] = (strength, f"used by {user}")
                    queue.append((path, symbol.references, strength * _PER_CALL, symbol.name))
            if not self.is_test(origin):
                for target in self._constants(origin, names):
                    graph.called.setdefault(target, (weight * _PER_CALL, f"used by {user}"))

    def _resolve(self, origin: str, names: frozenset[str]) -> list[tuple[str, Symbol, float]]:
        found = []
        for name in sorted(names)[:_MAX_VISITS]:
            for path, symbol in self._sources.definitions(name, origin):
                if symbol.kind != "class":
                    found.append((path, symbol, 1.0))
                    continue
                for member in self._sources.symbols(path):
                    is_implicit = re.fullmatch(member.language.implicit_methods, member.bare_name)
                    if member.owner == symbol.name and is_implicit:
                        found.append((path, member, 0.5))
        return found

    def _constants(self, path: str, names: frozenset[str]) -> list[Target]:
        wanted = "|".join(name for name in names if name.isupper() and len(name) > 1)
        assigns = re.compile(rf"(?:[a-z]+ )*(?:{wanted})\s*[:=]")
        return [
            self._target_at(path, number, None, _TABLE_LINES)
            for number, line in enumerate(self._sources.lines(path) if wanted else [], 1)
            if assigns.match(line)
        ]

    def _target_at(
        self, path: str, line: int, symbol: Symbol | None, longest: int = 2 * _WINDOW_LINES
    ) -> Target:
        if symbol and symbol.kind != "class":
            return Target(path=path, symbol=symbol.name)
        language = language_of(path)
        for node in language.parse(self._sources.content(path)).children if language else []:
            first, last = node.start_point[0] + 1, node.end_point[0] + 1
            if first <= line <= last and last - first <= longest:
                return Target(path=path, start_line=first, end_line=last)
        return Target(path=path, start_line=line, end_line=line)
