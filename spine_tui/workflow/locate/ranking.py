"""Weighs every place that may hold a bug against all the evidence."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate

from spine_tui.checks.results import Failure
from spine_tui.events.artifacts import Target
from spine_tui.languages.sources import Sources
from spine_tui.recall.results import Hit
from spine_tui.workflow.locate.call_graph import CallGraph, Found, Tracer, Uses
from spine_tui.workflow.locate.coverage_scores import Line
from spine_tui.workflow.locate.places import Place, parts_of
from spine_tui.workflow.locate.word_scores import matches
from spine_tui.workflow.planning.intent import Intent
from spine_tui.workspace.recent import recent_lines

# How much each signal, at full strength, adds to a place's log odds.
WEIGHTS = {
    "ran": 4.5,
    "trace": 3.0,
    "words": 3.0,
    "failure": 1.7,
    "example": 1.6,
    "test": 1.5,
    "name": 1.0,
    "reader": 0.85,
    "choices": 0.4,
    "data": -0.6,
    "aside": -2.8,
    # The benchmark's tasks have no history and point at no code, so these three are by judgement.
    "task": 3.0,
    "new": 3.5,
    "index": 1.0,
}
# Where the grid shows a signal that has no column of its own.
_COLUMNS = {"example": "task", "name": "words", "failure": "words", "reader": "words"}
_MAX_FILES, _MAX_BYTES = 80, 2**20
_MAX_READERS = 20
_TOLD = "words", "example", "name", "failure"
_INTRICATE = 3  # choices; data with fewer is seldom wrong
_FLATTENED = 0.6
_FAINT = 0.2  # such a match of words is no evidence to show
_POINTING_WORDS = 25  # in a longer report, a name mostly says where the bug shows
_PER_DEFINITION = 0.9  # of suspicion, from data to what it is made of
_RECENT_LINE = 3.0
_LONG_BYTES, _MAX_PARTS = 4000, 3
_ASIDE = re.compile(r"(^|/)(docs?|examples?|bench\w*|scripts|tools|fuzz\w*)/|^setup\.py$")


@dataclass
class Suspect:
    target: Target
    score: float = 0.0
    evidence: dict[str, str] = field(default_factory=dict)  # by column
    failures: list[Failure] = field(default_factory=list)  # those that reach it
    lines: dict[int, float] = field(default_factory=dict)  # how suspect, by the tests that run each


Signal = Mapping[Place, Found]


class Ranking:
    def __init__(self, sources: Sources, tracer: Tracer, intent: Intent, report: str) -> None:
        self._sources, self._tracer, self._places = sources, tracer, tracer.places
        self._intent, self._report = intent, report

    def suspects(
        self, graphs: Sequence[CallGraph], suspicion: Mapping[Line, float], hits: Sequence[Hit]
    ) -> list[Suspect]:
        """Without a failure, only the places that something points at."""
        signals, ran = self.signals(graphs, suspicion, hits), self._by_place(suspicion)
        suspects = {p: Suspect(p.target, _score(odds)) for p, odds in _weighed(signals).items()}
        for name, signal in signals.items():
            for place, (_, why) in signal.items():
                if why:
                    suspects[place].evidence.setdefault(_COLUMNS.get(name, name), why)
        for place, suspect in suspects.items():
            reaching = (g for g in graphs if place in g.traced or place in g.called)
            suspect.failures = [graph.failure for graph in [*reaching] or graphs]
            if lines := ran.get(place):
                suspect.lines = lines | dict.fromkeys(self._recent.get(place, ()), _RECENT_LINE)
        return [s for s in suspects.values() if graphs or s.evidence.keys() - {"new"}]

    def signals(
        self, graphs: Sequence[CallGraph], suspicion: Mapping[Line, float], hits: Sequence[Hit]
    ) -> dict[str, Signal]:
        found: dict[str, Signal] = {
            "task": self._pointed_at,
            "example": self._from_examples,
            "trace": _mean([graph.traced for graph in graphs]),
            "test": _mean([graph.called for graph in graphs]),
            "index": dict(self._recalled(hits)),
        }
        found["ran"] = self._run_or_read(self._by_place(suspicion), found["test"])
        places = self._candidates(found)
        tests = " ".join(graph.failure.test_id.rpartition("::")[2] for graph in graphs)
        names = ["" if place.is_data else "".join(place.names[:1]) for place in places]
        texts = [place.text for place in places]
        by_words = matches(texts, self._report)
        by_failure = matches(texts, " ".join([tests, *(g.failure.detail for g in graphs[:3])]))
        by_name = matches(names, f"{self._report} {tests}")
        found |= {
            "words": _worded(places, by_words, "it has the task's words"),
            "failure": _worded(places, by_failure, "it has the failure's words"),
            "name": _worded(places, by_name, "its name has words of the task or the test"),
            "new": dict.fromkeys(self._recent, (1.0, "it changed lately")),
            "choices": {place: (math.log(1 + place.choices), "") for place in places},
            "data": {place: (1.0, "") for place in places if place.is_data},
            "aside": {place: (1.0, "") for place in places if _ASIDE.search(place.target.path)},
        }
        return found | {"reader": self._through_readers(found)}

    def narrowed(self, suspect: Suspect) -> list[Suspect]:
        """The likeliest parts of a place that is too long to rewrite whole."""
        place = self._places.of_target(suspect.target)
        if not (place and len(place.text) > _LONG_BYTES and (parts := parts_of(place))):
            return [suspect]
        seen = " ".join(failure.detail for failure in suspect.failures[:1])
        crashes = {(at.path, at.line) for failure in suspect.failures for at in failure.frames[-1:]}

        def odds(part: Place, words: float) -> float:
            ran = max(suspect.lines.get(line, 0) for line in part.lines)
            crashed = any((place.target.path, line) in crashes for line in part.lines)
            strengths = {"words": words, "ran": ran, "trace": crashed}
            return _score(sum(WEIGHTS[name] * each for name, each in strengths.items()))

        by_words = matches([part.text for part in parts], f"{self._report} {seen}")
        weighed = zip(map(odds, parts, by_words), parts, strict=True)
        best = sorted(weighed, key=lambda pair: -pair[0])[:_MAX_PARTS]
        share = suspect.score / sum(own for own, _ in best)
        return [
            replace(suspect, target=part.target, score=own * share, evidence={**suspect.evidence})
            for own, part in best
        ]

    def _through_readers(self, signals: Mapping[str, Signal]) -> Signal:
        """A pattern has few words of its own, so data takes on those of the code that reads it."""
        told, found = _weighed({name: signals[name] for name in _TOLD}), dict[Place, Found]()
        pending = [(place, told[place]) for place in _best_first(told)[:_MAX_READERS]]
        while pending:
            reader, odds = pending.pop(0)
            for data in (place for place in self._places.used_by(reader) if place.is_data):
                gain = (odds - told[data]) * min(1, (1 + data.choices) / _INTRICATE)
                if gain > found.get(data, (0, ""))[0]:
                    found[data] = gain, f"{reader.name} reads it, and has the task's words"
                    pending.append((data, odds * _PER_DEFINITION))
        return found

    def _candidates(self, signals: Mapping[str, Signal]) -> list[Place]:
        """All in the files that the evidence leads to, and then in others while there is room."""
        sources, led = self._sources, _best_first(_weighed(signals))
        paths = [*dict.fromkeys(place.target.path for place in led)]
        paths += [near for path in paths[:2] for near in self._places.neighbours(path)]
        paths += sources.code_paths if len(sources.code_paths) <= 2 * _MAX_FILES else []
        paths = [p for p in dict.fromkeys(paths) if not self._tracer.is_test(p)][:_MAX_FILES]
        sizes = accumulate(len(sources.content(path)) for path in paths)
        fitting = (path for path, size in zip(paths, sizes, strict=True) if size <= _MAX_BYTES)
        return [*dict.fromkeys([*led, *(p for path in fitting for p in self._places.of(path))])]

    def _by_place(self, suspicion: Mapping[Line, float]) -> dict[Place, dict[int, float]]:
        ran = defaultdict[Place, dict[int, float]](dict)
        for (path, line), score in suspicion.items():
            if (place := self._places.at(path, line)) and not place.is_data:
                ran[place][line] = score
        return ran

    def _run_or_read(self, ran: Mapping[Place, Mapping[int, float]], called: Signal) -> Signal:
        """Data is about as suspect as the code that reads it, and so is what it is made of."""
        found, pending = dict[Place, Found](), list[tuple[Place, float, str]]()
        for place, lines in ran.items():
            line = max(lines, key=lines.__getitem__)
            why = f"failing tests run line {line}, suspect by {lines[line]:.0%}"
            found[place] = lines[line], why
        for place in sorted(ran, key=lambda place: -found[place][0])[:_MAX_READERS]:
            for name, at in place.reads.items():
                if worst := max(ran[place].get(line, 0) for line in at):
                    read = self._places.named(name, place.target.path)
                    between = (worst + found[place][0]) / 2  # a bad match shows only further on
                    pending += [(each, between, place.name) for each in read if each.is_data]
        for place, (strength, why) in called.items() if ran else ():
            if place.is_data and why.endswith("test"):  # coverage leaves out the tests' own lines
                pending.append((place, strength / 2, "a failing test"))
        while pending:
            place, worst, reader = pending.pop()
            if place not in ran and worst > found.get(place, (0, ""))[0]:
                found[place] = worst, f"{reader} reads it, suspect by {worst:.0%}"
                used = self._places.used_by(place)
                pending += [(each, worst * _PER_DEFINITION, place.name) for each in used]
        return found

    @cached_property
    def _from_examples(self) -> Signal:
        """A report calls a public function, and the bug is there or in what that uses."""
        called = re.findall(r"(\w+)\(", self._report)
        return self._tracer.reached_from([Uses("", called, 1.0, "the task's example")])

    @cached_property
    def _pointed_at(self) -> Signal:
        intent, found = self._intent, dict[Place, Found]()
        for path in intent.files:
            found |= dict.fromkeys(self._places.of(path), (1.0, f"the task names {path}"))
        is_short = len(self._report.split()) <= _POINTING_WORDS
        for path, symbol in intent.symbols if is_short else ():
            strength = 1.0 + (path in intent.files), f"the task names {symbol.name}"
            found |= dict.fromkeys(self._places.within(path, symbol), strength)
        return {p: each for p, each in found.items() if not self._tracer.is_test(p.target.path)}

    def _recalled(self, hits: Sequence[Hit]) -> Iterator[tuple[Place, Found]]:
        for rank, hit in reversed([*enumerate(hits, 1)]):
            inside = (self._places.at(hit.path, line) for line in (hit.text_line, hit.end_line))
            if place := next(filter(None, inside), None):
                yield place, (1 / rank, f"hit {rank} in a search of the project")

    @cached_property
    def _recent(self) -> dict[Place, list[int]]:
        found = defaultdict[Place, list[int]](list)
        for path, line in sorted(recent_lines(self._sources.root)):
            if place := self._places.at(path, line):
                found[place].append(line)
        return found


def _score(odds: float) -> float:
    """Flattened, so that a few misses at the first place give the next its turn."""
    return math.exp(_FLATTENED * odds)


def _weighed(signals: Mapping[str, Signal]) -> defaultdict[Place, float]:
    odds = defaultdict[Place, float](float)
    for name, signal in signals.items():
        for place, (strength, _) in signal.items():
            odds[place] += WEIGHTS[name] * strength
    return odds


def _best_first(odds: Mapping[Place, float]) -> list[Place]:
    return sorted(odds, key=lambda place: -odds[place])


def _mean(signals: Sequence[Signal]) -> Signal:
    found: dict[Place, Found] = {}
    for signal in signals:
        for place, (strength, why) in signal.items():
            total, first = found.get(place, (0.0, why))
            found[place] = total + strength / len(signals), first
    return found


def _worded(places: Sequence[Place], scores: Sequence[float], why: str) -> Signal:
    pairs = zip(places, scores, strict=True)
    return {place: (score, why * (score > _FAINT)) for place, score in pairs}
