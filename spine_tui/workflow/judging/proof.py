"""The one definition of proof. Pure.

A patch is proved when a test of this request fails without it and passes with it, nothing is newly
broken, and the check that says so is the one that was there before.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from spine_tui.checks.compare import compare, family, is_test
from spine_tui.checks.results import CheckResult, Failure, is_whole
from spine_tui.events.proof import Outcome, Proof
from spine_tui.events.recorded import describe_result
from spine_tui.events.vocabulary import listed
from spine_tui.languages.inventory import Declared
from spine_tui.languages.language import language_of
from spine_tui.languages.symbols import find_symbols
from spine_tui.workflow.judging.checking import Finding
from spine_tui.workflow.judging.split import Edit, Split, content_of

SLOW = (
    "A timeout proves nothing: the suite is slow or a test hangs, and the checks reached their "
    "time limit. A larger `test_timeout` in the config gives them longer."
)


@dataclass(frozen=True)
class Evidence:
    split: Split
    targets: tuple[str, ...]  # the failures before the patch that the request is about
    baseline: CheckResult | None  # None: there was no check
    finding: Finding | None  # the checks in the checkout, with all of the patch
    old_tests: CheckResult | None = None  # with its code alone
    unpatched: CheckResult | None = None  # with its tests alone; for tests alone, on broken code
    unaided: Collection[str] = ()  # tests that passed without the code when run again
    commands: tuple[str, ...] = ()
    doubt: str = ""  # from reading the code
    side_effect: str = ""
    also_reported: tuple[str, ...] = ()  # other failures before it, named much like the request
    is_repair: bool = False
    taken_for: str = ""  # where the model's own reading of the request narrowed what is proved
    has_feedback: bool = False
    is_defined: Callable[[str], bool] = field(default=lambda name: False)  # by the project's code

    @cached_property
    def model_written(self) -> tuple[str, ...]:
        """The model's tests that fail without its code, and demand something."""
        after = self.finding.result if self.finding else None
        if after is None or self.unpatched is None:
            return ()
        older = {f.test_id for f in self.baseline.failures} if self.baseline else set()
        fixed = set(compare(self.unpatched, after).fixed) - older - set(self.unaided)
        failures = {f.test_id: f for f in self.unpatched.failures if f.test_id in fixed}
        found = [name for name, f in failures.items() if is_test(f) and self._demands(name, f)]
        if all(map(is_test, failures.values())):
            return tuple(found)
        # A file did not load or build, or the runner names no test.
        ran = {*self.unpatched.passed_ids, *failures, *older}
        found += [name for name in after.passed_ids if name not in ran and self._demands(name)]
        found += [n for n, f in failures.items() if not is_test(f) and self._demands(n)]
        if not after.passed_ids and not any(edit.kind == "weakened" for edit in self.split.edits):
            found += [e.after.label for e in self.split.edits if e.after and _asserts(e.after)]
        return tuple(dict.fromkeys(found))

    def _demands(self, test_id: str, failure: Failure | None = None) -> bool:
        edit = self.split.edit_of(test_id)
        if edit is None or edit.after is None:  # its data or its helpers changed
            return failure is not None and not self._has_weakened_helpers
        # With no assertion of its own, it must fail in the code or in a helper.
        fails_deeper = failure is not None and len(failure.frames) > 1
        return edit.kind != "weakened" and (_asserts(edit.after) or fails_deeper)

    @property
    def _has_weakened_helpers(self) -> bool:
        return any(e.kind == "weakened" and e.after and not e.after.name for e in self.split.edits)

    @cached_property
    def hidden(self) -> tuple[str, ...]:
        """Old tests that the code breaks, and that the patch silences instead of updating."""
        after = self.finding.result if self.finding else None
        if not (after and self.baseline and self.old_tests):
            return ()
        failing = {failure.test_id for failure in self.old_tests.failures}
        updated = {name for written in self.model_written for name in (written, family(written))}
        found = []
        for failure in compare(self.baseline, self.old_tests).new:
            name, edit = failure.test_id, self.split.edit_of(failure.test_id, before=True)
            if not is_test(failure):
                edits = self.split.edits if not self.baseline.passed_ids else ()
                dropped = (e for e in edits if e.kind in ("removed", "weakened"))
                is_hidden = bool(edits) and (
                    not updated or not all(map(self._is_replaced, dropped))
                )
            elif edit:
                is_hidden = not (self._is_updated(edit) or self._is_replaced(edit))
            else:
                is_adapted = name in after.passed_ids and not self._has_weakened_helpers
                is_hidden = name in failing and updated.isdisjoint({name, family(name) or name})
                is_hidden &= self.is_repair or not is_adapted
            found += [name] * is_hidden
        return tuple(found)

    def _is_updated(self, edit: Edit) -> bool:
        """Whether it now demands the new behaviour of the same code."""
        if not (edit.before and edit.after and any(map(edit.after.has_id, self.model_written))):
            return False
        subjects = self._subjects(edit.before)
        return not subjects or not subjects.isdisjoint(edit.after.tokens)

    def _subjects(self, test: Declared) -> set[str]:
        return {word for word in {*test.tokens} if word.isidentifier() and self.is_defined(word)}

    def _is_replaced(self, edit: Edit) -> bool:
        """Whether what it tested is gone, or is now tested by one of the model's own."""
        before, after = edit.before, edit.after
        if before is None or self.targets:
            return False
        if after and (not _asserts(after) or after.strength.escapes > before.strength.escapes):
            return False
        subjects = self._subjects(before)
        if not subjects.isdisjoint(self._undefined):
            return True
        proving = (self.split.edit_of(name) for name in self.model_written)
        retested = any(e and e.after and subjects & set(e.after.tokens) for e in proving)
        return retested and not self.is_repair

    @cached_property
    def _undefined(self) -> set[str]:
        """The names whose definitions the patch removes."""
        before, after = set[str](), set[str]()
        for path, change in self.split.code.items():
            for names, side in zip((before, after), change, strict=True):
                names.update(symbol.bare_name for symbol in find_symbols(path, content_of(side)))
        return before - after

    @cached_property
    def elsewhere(self) -> dict[str, Failure]:
        """What failed before a repair in packages that it can affect, beyond the task's own."""
        suites = self.baseline.by_suite().values() if self.baseline and self.targets else ()
        failing = ({failure.test_id: failure for failure in each.failures} for each in suites)
        others = (each for each in failing if each.keys().isdisjoint(self.targets))
        return {name: failure for each in others for name, failure in each.items()}

    @property
    def silenced(self) -> list[str]:
        """Tests that no longer run, though the patch did not touch them."""
        after = self.finding.result if self.finding else None
        if not (after and self.baseline and not after.unnamed_passes):
            return []
        seen = (*after.passed_ids, *(failure.test_id for failure in after.failures))
        running = {name for test_id in seen for name in (test_id, family(test_id))} - {""}
        return [
            name
            for name in self.baseline.passed_ids
            if running.isdisjoint({name, family(name), name.rpartition("/")[0]})
            and not self.split.edit_of(name, before=True)
        ]


def prove(evidence: Evidence, *, why_untested: str) -> Proof:
    """`why_untested` says why no test of the request failed to begin with."""
    finding = evidence.finding
    after = finding.result if finding else None
    fixed = tuple(name for name in evidence.targets if name not in evidence.unaided)
    status: Outcome = "UNVERIFIED"
    if finding and not finding.clean:
        status, verdict = "FAILED", f"The patch failed when checked again. It {finding.reason}"
    elif after is None:
        verdict = f"The change is made but unverified. {why_untested}"
    elif reason := next(_doubts(evidence, after), None):
        verdict = f"The change is made but unverified. {reason}"
    elif fixed or evidence.model_written:
        status, verdict = "VERIFIED", _passing(after)
    else:
        cause = _why_unproved(evidence) or why_untested
        verdict = f"The change is made but unverified. {cause} Nothing new fails."
    fixed += tuple(name for name in evidence.elsewhere if after and name in after.passed_ids)
    broken = (*(f.test_id for f in (finding.new if finding else ())), *evidence.hidden)
    failing = (*(finding.unmet if finding else ()), *(after.failures if after else ()))
    return Proof(
        status=status,
        verdict=" ".join(verdict.split()),
        ran=evidence.commands if finding else (),
        fixed=fixed if after and status != "FAILED" else (),
        model_written=evidence.model_written if status == "VERIFIED" else (),
        edited_tests=tuple(edit.listed for edit in evidence.split.edits),
        broken=tuple(dict.fromkeys(broken)),
        still_failing=tuple(dict.fromkeys(f.test_id for f in failing if f.test_id not in broken)),
        unchecked=tuple(_unchecked(evidence, after)) if after else (),
        side_effect=_look_closely(evidence, after) if status != "FAILED" else "",
    )


def _look_closely(evidence: Evidence, after: CheckResult | None) -> str:
    failing = (failure.test_id for failure in (after.failures if after else ()))
    left = [unfinished(name) for name in failing if name in evidence.also_reported]
    return " ".join([*left[:1], evidence.side_effect]).strip()


def unfinished(test_id: str) -> str:
    return f"{test_id} still fails, and may show the same bug."


def has_timeouts(result: CheckResult | None) -> bool:
    return result is not None and any(failure.timed_out for failure in result.failures)


def _doubts(evidence: Evidence, after: CheckResult) -> Iterator[str]:
    before = evidence.baseline.failures if evidence.baseline else ()
    unknown = {failure.test_id for failure in before if failure.timed_out}
    if has_timeouts(after) or any(failure.test_id in unknown for failure in after.failures):
        yield SLOW
    if evidence.split.settings and evidence.baseline:
        changed = listed(evidence.split.settings)
        yield f"It changes how the checks run, in {changed}, and a changed check proves nothing."
    if evidence.doubt:
        yield evidence.doubt
    # The patch reaches such a test, so its failure cannot be called unrelated.
    was = {f.test_id: f for f in before if evidence.targets and is_test(f)} | evidence.elsewhere
    if moved := [f.test_id for f in after.failures if was.get(f.test_id, f).message != f.message]:
        yield f"{listed(moved)} now fails differently, so the fix may be partial or wrong."
    if evidence.hidden:
        yield "It breaks tests that passed, and weakens or removes them instead of updating them."
    if silenced := evidence.silenced:
        yield f"It keeps tests from running: {listed(silenced)}."


def _why_unproved(evidence: Evidence) -> str:
    if has_timeouts(evidence.baseline):
        return SLOW
    if evidence.unaided:
        return f"{listed(sorted(evidence.unaided))} is flaky: it passes without the change too."
    if evidence.split.edits and not evidence.split.code:
        return "It changes only tests, which proves nothing about the code."
    if evidence.split.edits:
        return "The model's tests pass without the change too, were weakened, or assert nothing."
    return ""


def _passing(after: CheckResult) -> str:
    if older := len(after.failures):
        return f"The task's tests pass and nothing new fails; {older} failed before too."
    return f"The checks pass ({describe_result(after)})." if after.passes else "The checks pass."


def _unchecked(evidence: Evidence, after: CheckResult) -> Iterator[str]:
    if evidence.taken_for:
        yield f"anything else in the request, which was taken for {evidence.taken_for}"
    if evidence.has_feedback and not evidence.model_written:
        yield "your feedback, which no test is about"
    yield from (f"tests that cannot run here ({problem})" for problem in after.problems)
    if after.below_floor:
        yield "the coverage floor, which was not reached before the change either"
    if not after.complete:
        stops = (f.test_id for f in after.failures if not is_test(f) and not is_whole(f.test_id))
        yield f"the tests in {names}" if (names := listed([*stops])) else "tests that did not run"
    if not after.passes:
        yield "single tests (the check gives only an exit code)"
    code = evidence.split.code.files
    if any(map(language_of, code)):
        yield from (path for path in code if not language_of(path))


def _asserts(test: Declared) -> bool:
    return test.strength.assertions > 0
