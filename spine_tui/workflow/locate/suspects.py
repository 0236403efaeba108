"""Ranks the places that a task or its failing tests point at. No model is asked."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from functools import cache, cached_property

from spine_tui.checks.compare import is_test
from spine_tui.checks.configuration import check_scripts
from spine_tui.checks.discover import Check
from spine_tui.checks.results import WHOLE_CHECK, Failure
from spine_tui.events.artifacts import Target
from spine_tui.events.brief import Briefed
from spine_tui.events.recorded import Cell, GridRow, GridUpdated
from spine_tui.languages.conventions import existing_tests, new_test_path
from spine_tui.languages.language import is_test_path, language_of, only_declares
from spine_tui.languages.sources import Sources
from spine_tui.recall.results import Hit
from spine_tui.workflow.locate import shapes
from spine_tui.workflow.locate.call_graph import Tracer, missing_code
from spine_tui.workflow.locate.coverage_scores import Line
from spine_tui.workflow.locate.ranking import Ranking, Suspect
from spine_tui.workflow.planning.intent import read_intent

__all__ = ["Locator", "Suspect", "belief", "grid"]

COLUMNS = ("task", "trace", "test", "ran", "words", "new", "index", "model", "case", "tried")
_MAX_FAILURES_FOLLOWED = 30
_MAX_SUSPECTS = 8
_WHOLE_FILE_LINES = 40
_SMALL_PROJECT_FILES = 30
_NAMED_WEIGHT = 3.0
_PER_MISS = 0.85
_WORDS_OF_A_NAME = 2
_TEST_NAME = re.compile(r"(?i)test.")
_ANY_TEST = {"test", "tests", "assert", "self", "the", "not", "and"}


class Locator:
    """Reads and parses files as it goes, so call it off the event loop."""

    def __init__(
        self,
        sources: Sources,
        task: str,
        brief: Briefed,
        check: Check | None,
        earlier: Sequence[Target] = (),
        topic: str = "",
    ) -> None:
        self.sources = sources
        self._earlier = earlier  # what "it" means in a follow-up
        self.intent = read_intent(task, sources, brief)
        goes_on = brief.refers_back or not self.intent.telling_words
        self._discussed = {*re.findall(r"\w+", topic * goes_on)}
        self.check = check
        self.scripts = check_scripts(check, sources, self.intent.files) if check else frozenset()
        self._tracer = Tracer(sources, self.scripts)
        self.places = self._tracer.places
        self._follow = cache(self._tracer.follow)
        told = task.replace(check.command, "") if check else task
        self._told = " ".join(told.lower().split())
        self._ranking = Ranking(sources, self._tracer, self.intent, told)
        self.suspicion: Mapping[Line, float] = {}

    def protected(self, target: Target) -> bool:
        """Whether it is no place to look for the change."""
        if self.intent.brief.forbids(target.path):
            return True
        if only_declares(target.path) and self.intent.repairs:
            return target.path not in self.intent.files
        line = 0 if target.symbol else target.end_line
        is_test = self._tracer.is_test(target.path, target.symbol, line)
        return is_test and not self.intent.changes_tests

    def must_pass(self, failures: Sequence[Failure], *, check_is_users: bool) -> list[Failure]:
        """The failures that this task is about. The others were there before, and may stay."""
        if check_is_users and [failure.test_id for failure in failures] == [WHOLE_CHECK]:
            return list(failures)
        intent = self.intent
        if self._conflicts:
            return [f for f in failures if not is_test(f)]
        may_name = not (intent.wants_tests or intent.keeps_behaviour)
        if named := [f for f in failures if may_name and self._names_test(f.test_id)]:
            in_named_file = [f for f in named if self._follow(f).test_files & {*intent.files}]
            return in_named_file or named

        def waits(failure: Failure) -> bool:
            is_quoted = may_name and self._quotes_title(failure.test_id)
            return is_quoted or self._waits_for_the_change(failure)

        if not intent.repairs:
            return [*filter(waits, failures)]
        is_repair = intent.brief.kind == "repair"
        if not (intent.files or intent.symbols or intent.new_symbols or intent.new_files):
            own = [f for f in failures if is_repair or waits(f) or self._shares_words(f)]
            return own or [*filter(self._was_discussed, failures)]
        related = [f for f in failures if waits(f) or self._names_reached(f)]
        # "The tests fail" means all of them, whatever place the task goes on to suggest.
        return list(failures) if is_repair and not related else related

    def also_reported(self, failures: Sequence[Failure]) -> list[Failure]:
        """Of tests that need not pass, those whose names have words of the request."""
        named = ((f, _words(f.test_id.rpartition("::")[2])) for f in failures)
        return [
            failure
            for failure, words in named
            if is_test(failure) and not failure.timed_out
            if len(self._task_words & words) >= _WORDS_OF_A_NAME
        ]

    @cached_property
    def _task_words(self) -> set[str]:
        return _words(" ".join(self.intent.telling_words)) - _ANY_TEST

    def _shares_words(self, failure: Failure) -> bool:
        seen = (failure.test_id, failure.detail, *(t.label for t in self._follow(failure).targets))
        return not self._task_words.isdisjoint(_words(" ".join(seen)))

    def _was_discussed(self, failure: Failure) -> bool:
        """Whether the answer before this request named its test, or a function that it runs."""
        names = (target.symbol.rpartition(".")[2] for target in self._follow(failure).targets)
        test = re.findall(r"\w+", failure.test_id.partition("[")[0])[-1:]
        return not self._discussed.isdisjoint([*names, *filter(_TEST_NAME.match, test)])

    def open_question(self, failures: Sequence[Failure]) -> str:
        """What to ask the index; nothing when the place is clear without it."""
        placed = [path for path, _ in self.intent.new_symbols if path]
        if self.intent.symbols or self.intent.new_files or placed or self._earlier:
            return ""
        told = " ".join(self.intent.telling_words)
        if not failures or self._has_leads(failures):
            return told
        return " ".join([told, *(f"{f.test_id} {f.detail}" for f in _one_per_test(failures)[:3])])

    def rank(self, failures: Sequence[Failure], hits: Sequence[Hit]) -> list[Suspect]:
        known_places = {
            "it has a merge conflict": self._conflicts,
            "the option passes through it": self._option_route(),
            "it is yet to be written": self._unwritten(failures, hits),
        }
        for why, places in known_places.items():
            if places:
                return [Suspect(t, 1 / n, {"task": why}) for n, t in enumerate(places, 1)]
        suspects = self._weighed(failures, hits)
        return sorted(suspects, key=lambda s: (-s.score, s.target.label))[:_MAX_SUSPECTS]

    def narrowed(self, suspects: Sequence[Suspect]) -> list[Suspect]:
        return [part for suspect in suspects for part in self._ranking.narrowed(suspect)]

    def separate_jobs(self, failures: Sequence[Failure]) -> list[Target]:
        """The places that each need a change of their own, if the task is like that."""
        if shaped := self._conflicts or self._option_route():
            return shaped
        if unwritten := self._unwritten(failures, ()):
            others = [Target(path=p, symbol=s.name) for p, s in self.intent.also_changed]
            return [*dict.fromkeys(unwritten + others)][:_MAX_SUSPECTS]
        # In a bug report, a stub with a written namesake is that one's abstract method.
        symbols = self.intent.symbols
        written = {s.bare_name for _, s in symbols if self.intent.repairs and not s.is_stub}
        stubs = ((path, s) for path, s in symbols if s.is_stub and s.bare_name not in written)
        named = [Target(path=path, symbol=symbol.name) for path, symbol in stubs]
        return [] if failures or self.intent.rename else named or self._stubs_in_named_files()

    @cached_property
    def _conflicts(self) -> list[Target]:
        intent = self.intent
        paths: Collection[str] = intent.files
        if not (paths or intent.symbols) and intent.brief.job == "conflict":
            paths = self.sources.paths
        elif not (paths or intent.symbols) and intent.repairs:
            paths = [path for path in self.sources.code_paths if not is_test_path(path)]
        found = (place for path in paths for place in shapes.conflicts_in(self.sources, path))
        return [place for place in found if not intent.brief.forbids(place.path)]

    def _option_route(self) -> list[Target]:
        """For a new option: the function that it is for, and then the command line."""
        intent, sources = self.intent, self.sources
        if not (intent.options and intent.adds) or intent.new_symbols:
            return []
        parsers = [t for t in shapes.option_parsers(sources, intent.files) if not self.protected(t)]
        if not parsers or intent.options[0].encode() in sources.content(parsers[0].path):
            return []
        named = [Target(path=path, symbol=symbol.name) for path, symbol in intent.symbols]
        called = [t for t in shapes.called_by(sources, parsers[0]) if not self.protected(t)]
        inner = [t for t in called if t in named or t.path in intent.files or len(called) == 1]
        return [*inner[:1], parsers[0]]

    def _stubs_in_named_files(self) -> list[Target]:
        wanted = {"implement", "fill", "finish", "complete", "stub", "stubs"}
        if self.intent.symbols or wanted.isdisjoint(map(str.lower, self.intent.words)):
            return []
        found = ((p, s) for p in self.intent.files for s in self.sources.symbols(p) if s.is_stub)
        return [Target(path=path, symbol=symbol.name) for path, symbol in found][:_MAX_SUSPECTS]

    def _unwritten(self, failures: Sequence[Failure], hits: Sequence[Hit]) -> list[Target]:
        intent = self.intent
        if intent.tested:
            tests = [path for path in intent.files + intent.new_files if is_test_path(path)]
            tests += existing_tests(self.sources, intent.tested.path)
            return [Target(path=tests[0] if tests else new_test_path(self.sources, intent.tested))]
        missing = [target for failure in failures for target in missing_code(failure, self.sources)]
        near = [t.path for t in (*missing, *self._earlier)] + [path for path, _ in intent.symbols]
        near += [hit.path for hit in hits] + self.sources.code_paths[:_SMALL_PROJECT_FILES]
        home = next((p for p in near if language_of(p) and not self.protected(Target(path=p))), "")
        named = [
            Target(path=p or home, symbol=n, new=True) for p, n in intent.new_symbols if p or home
        ]
        # A name that a test cannot import may only be misspelt, unless the task adds something.
        is_new = intent.adds or not any(map(self._has_a_namesake, missing))
        found = named + missing * (is_new or not self._has_leads(failures))
        return [*dict.fromkeys(found)][:_MAX_SUSPECTS]

    def _has_a_namesake(self, target: Target) -> bool:
        names = [symbol.name for symbol in self.sources.symbols(target.path)]
        return bool(get_close_matches(target.symbol, names, 1))

    def _waits_for_the_change(self, failure: Failure) -> bool:
        """Whether it fails for want of something that the task names."""
        intent = self.intent
        lacking = re.findall(r"'([\w.]+)'|(\w+) is not (?:a function|defined)", failure.message)
        named = {part for word in intent.telling_words for part in re.split(r"[./]", word)}
        wanted = any((quoted or bare).rpartition(".")[2] in named for quoted, bare in lacking)
        is_stubbed = "implemented" in failure.message.lower() and self._names_reached(failure)
        return not (intent.changes_tests or intent.keeps_behaviour) and (wanted or is_stubbed)

    def _has_leads(self, failures: Sequence[Failure]) -> bool:
        reached = (t for failure in _one_per_test(failures) for t in self._follow(failure).targets)
        named = self._named((), [])
        return bool(self.suspicion) or not all(map(self.protected, (*reached, *named)))

    def _weighed(self, failures: Sequence[Failure], hits: Sequence[Hit]) -> list[Suspect]:
        graphs = [self._follow(failure) for failure in _one_per_test(failures)]
        recalled = self._recalled(hits, code_only=bool(failures))
        suspects: dict[Target, Suspect] = {}
        if failures or self.intent.repairs:
            ranked = self._ranking.suspects(graphs, self.suspicion, hits)
            suspects = {each.target: each for each in ranked if not self.protected(each.target)}
        reached = [t for t, s in suspects.items() if s.evidence.keys() & {"trace", "test", "ran"}]
        named = self._named(reached, recalled)
        named = {target: why for target, why in named.items() if not self.protected(target)}
        # A report names where the bug shows.
        if self.intent.repairs and (reached or not self._earlier):
            weighed = {target.path for target in suspects}
            named = {target: why for target, why in named.items() if target.path not in weighed}
        top = max((suspect.score for suspect in suspects.values()), default=1)
        for order, (target, why) in enumerate(named.items()):
            suspect = suspects.setdefault(target, Suspect(target))
            # What a task names first is more often the thing to change than the thing to use.
            suspect.score += (_NAMED_WEIGHT - order / 100) * top
            suspect.evidence["task"] = why
        # Beside better evidence, a hit only adds weight to a place that the task names.
        led = bool(named) or any(s.evidence.keys() - {"words", "index"} for s in suspects.values())
        for rank, target in enumerate(recalled, 1):
            if target in named or not (led or target in suspects):
                suspect = suspects.setdefault(target, Suspect(target))
                suspect.score += top / (1 + rank)
                suspect.evidence["index"] = f"hit {rank} in a search of the project"
        return [*suspects.values()]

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

    def _quotes_title(self, test_id: str) -> bool:
        """Of a test that is named by a phrase, or by a path that has no `test` at its end."""
        titles = (
            " ".join(each.lower().split()) for each in (test_id, test_id.rpartition(" > ")[2])
        )
        return any(
            re.search(r"\w\W+\w", title)
            and re.search(rf"(?<!\w){re.escape(title)}(?!\w)", self._told)
            for title in titles
        )

    def _names_reached(self, failure: Failure) -> bool:
        graph = self._follow(failure)
        if not graph.test_files.isdisjoint(self.intent.files):
            return True
        if not self.intent.symbols:
            return any(target.path in self.intent.files for target in graph.targets)
        return any(
            target.path == path and f"{target.symbol}.".startswith(f"{symbol.name}.")
            for target in graph.targets
            for path, symbol in self.intent.symbols
        )

    def _named(self, reached: Collection[Target], recalled: list[Target]) -> dict[Target, str]:
        named = {}
        for path, symbol in self.intent.symbols:
            inside = [
                t for t in reached if t.path == path and t.symbol.startswith(f"{symbol.name}.")
            ]
            for target in inside or [Target(path=path, symbol=symbol.name)]:
                named[target] = f"the task names {symbol.name}"
        named |= dict.fromkeys(self._stubs_in_named_files(), "it is yet to be written")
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
        still_there = (
            t
            for t in self._earlier
            if t.path in self.sources.paths
            and t.symbol in ("", *(s.name for s in self.sources.symbols(t.path)))
        )
        return named or dict.fromkeys(
            () if reached else still_there, "the last message was about it"
        )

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
                label=suspect.target.symbol or suspect.target.label.rpartition("/")[2],
                belief=round(belief(suspect, misses) / total, 3),
                cells=tuple(cells.get(column, Cell()) for column in columns),
                target=suspect.target,
            )
        )
    return GridUpdated(columns=columns, rows=tuple(sorted(rows, key=lambda row: -row.belief)))
