"""Watches unittest's text runner, which Django's and most hand-written runners also use."""

from __future__ import annotations

import contextlib
import os
from typing import Any

from . import watch
from .lines import tracer
from .series import fork_for_each_version


def attach(program: Any, runner: Any) -> None:
    create_tests, run = program.createTests, runner.run

    def watched_create_tests(self: Any, *args: Any, **kwargs: Any) -> Any:
        if watch.NESTED in os.environ:
            return create_tests(self, *args, **kwargs)
        fork_for_each_version()
        watch.record("began")
        with watch.limited("", is_test=False):
            create_tests(self, *args, **kwargs)
        watch.record("loaded")
        return None

    def watched_run(self: Any, suite: Any) -> Any:
        if watch.NESTED in os.environ:
            return run(self, suite)
        make_result = self._makeResult
        self.failfast |= watch.SETTINGS["fail_fast"]
        os.environ[watch.NESTED] = "1"
        watch.record("began")
        try:
            with _Listener() as listener:
                self._makeResult = lambda: listener.listen_to(make_result())
                result = run(self, _chosen(suite))
        finally:
            del self._makeResult
            os.environ.pop(watch.NESTED, None)
        tracer.finish()
        watch.record("ended", whole=not result.shouldStop)
        return result

    program.createTests, runner.run = watched_create_tests, watched_run


def _tests(suite: Any) -> list[Any]:
    if not hasattr(suite, "addTest"):
        return [suite]
    return [test for part in suite for test in _tests(part)]


def _is_load_error(test: Any) -> bool:
    return type(test).__module__ in ("unittest.loader", "unittest.suite")


def _id(test: Any) -> str:
    """A module or class that could not be set up is named so that its tests' ids start with it."""
    name: str = test.id()
    if _is_load_error(test):
        return name.rpartition("_FailedTest.")[2].rpartition("(")[2].rstrip(")")
    return name


def _chosen(suite: Any) -> Any:
    import unittest

    wanted = set(watch.SETTINGS["only"])
    if not wanted or type(suite) is not unittest.TestSuite:
        return suite
    tests = _tests(suite)
    if not wanted <= {_id(test) for test in tests}:
        return suite
    return unittest.TestSuite(test for test in tests if _id(test) in wanted)


class _Listener(contextlib.ExitStack):
    """Its methods are a TestResult's. The stack holds the watch on whatever is running."""

    def listen_to(self, result: Any) -> Any:
        for name in vars(_Listener):
            if name.startswith(("add", "start", "stop")) and hasattr(result, name):
                setattr(result, name, self._both(getattr(self, name), getattr(result, name)))
        self._watch("")
        return result

    @staticmethod
    def _both(ours: Any, theirs: Any) -> Any:
        def call(*args: Any, **kwargs: Any) -> Any:
            ours(*args, *kwargs.values())
            return theirs(*args, **kwargs)

        return call

    def _watch(self, test_id: str) -> None:
        self.close()
        self.enter_context(watch.limited(test_id, is_test=bool(test_id)))

    def _fail(self, test: Any, error: BaseException, inputs: str = "") -> None:
        self.close()
        tracer.finish_test(failed=True)
        is_test = not _is_load_error(test)
        watch.record_failure(_id(test), error, inputs=inputs, is_test=is_test)
        self._watch(_id(test) if is_test else "")  # its tearDown and other subtests still run

    def startTest(self, test: Any) -> None:
        watch.record("started", _id(test))
        self._watch(_id(test))
        self.enter_context(tracer.tracing())

    def stopTest(self, test: Any) -> None:
        self._watch("")  # class and module fixtures run between tests
        tracer.finish_test(failed=False)

    def addSuccess(self, test: Any) -> None:
        watch.record("passed", _id(test))

    def addSkip(self, test: Any, reason: Any) -> None:
        watch.record("skipped", _id(test))

    addExpectedFailure = addSkip

    def addError(self, test: Any, error: Any) -> None:
        self._fail(test, error[1])

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, error: Any) -> None:
        if error is not None:
            self._fail(test, error[1], inputs=subtest.id()[len(test.id()) :].strip(" ()"))

    def addUnexpectedSuccess(self, test: Any) -> None:
        watch.record_failure(_id(test), AssertionError("passed, but is expected to fail"))
