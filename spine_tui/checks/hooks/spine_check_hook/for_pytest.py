"""The pytest plugin. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
import reprlib
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
from _pytest.assertion import rewrite

from . import watch
from .lines import tracer
from .series import fork_for_each_version

# A pytest that the tests start themselves must not load us.
os.environ["PYTEST_PLUGINS"] = ",".join(
    name for name in os.environ.get("PYTEST_PLUGINS", "").split(",") if name != __name__
)
if not os.environ["PYTEST_PLUGINS"]:
    del os.environ["PYTEST_PLUGINS"]
if watch.SETTINGS["import_from_root"]:
    sys.path.insert(0, watch.SETTINGS["folder"])

_ids: dict[str, str] = {}


def _bypass_rewritten_cache() -> None:
    """pytest keeps bytecode of its own for test files."""
    usual = getattr(rewrite, "get_cache_dir", None)
    if usual is None:
        sys.pycache_prefix = watch.BYTECODE
        return

    def get_cache_dir(file_path: Path) -> Any:
        if watch.in_project(str(file_path)):
            return Path(watch.BYTECODE, *Path(file_path).parts[1:-1])
        return usual(file_path)

    rewrite.get_cache_dir = get_cache_dir


_bypass_rewritten_cache()


def _id(node: Any) -> str:
    """Like the node id, but relative to the suite's folder wherever pytest's root is."""
    if node.nodeid not in _ids:
        path = os.path.relpath(getattr(node, "path", None) or node.fspath, watch.SETTINGS["folder"])
        _ids[node.nodeid] = path + "".join(node.nodeid.partition("::")[1:])
    return _ids[node.nodeid]


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> Generator[None, Any, None]:
    options = early_config.known_args_namespace
    # A few tests cannot reach a coverage floor, and its tracer would keep ours out.
    if watch.SETTINGS["only"] and getattr(options, "cov_source", None):
        options.no_cov = True
        args.append("--no-cov")
    args += (f"--ignore={folder}" for folder in watch.SETTINGS["nested"])
    fork_for_each_version()
    watch.record("began")
    with watch.limited("", is_test=False):
        yield


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: Any) -> Generator[None, Any, None]:
    if isinstance(collector, pytest.Module):
        with watch.limited(_id(collector), is_test=False):
            outcome = yield
    else:
        outcome = yield
    report = outcome.get_result()
    if report.failed:
        call = getattr(report, "call", None)
        error = call.excinfo.value if call and call.excinfo else Exception(str(report.longrepr))
        while type(error).__module__.startswith("_pytest") and error.__cause__:
            error = error.__cause__
        watch.record_failure(_id(collector), error, is_test=False)


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: Any) -> list[Any] | None:
    """Nothing is collected from a file that holds none of the wanted tests."""
    files = {name.partition("::")[0] for name in watch.SETTINGS["only"]}
    known = files and all(Path(watch.SETTINGS["folder"], file).is_file() for file in files)
    return [] if known and _id(collector).partition("::")[0] not in files else None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    wanted = set(watch.SETTINGS["only"])
    chosen = [item for item in items if {_id(item), _id(item).partition("::")[0]} & wanted]
    if chosen:
        order = {name: rank for rank, name in enumerate(watch.SETTINGS["only"])}
        items[:] = sorted(chosen, key=lambda item: order.get(_id(item), 0))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_setup(item: Any) -> Generator[None, Any, None]:
    os.environ[watch.NESTED] = "1"
    path, line, _ = item.reportinfo()
    watch.record("started", _id(item), declared=[] if line is None else [(str(path), line + 1)])
    with watch.limited(_id(item)), tracer.tracing():
        yield


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: Any) -> Generator[None, Any, None]:
    with watch.limited(_id(item)), tracer.tracing():
        yield


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_teardown(item: Any) -> Generator[None, Any, None]:
    with watch.limited(_id(item)):
        yield


@pytest.hookimpl(hookwrapper=True)
def pytest_assertrepr_compare() -> Generator[None, Any, None]:
    """A diff of long values can take minutes, and would turn a plain failure into a hang."""
    with watch.limited.explaining() as was_cut:
        outcome = yield
        if was_cut():
            outcome.force_result([])  # pytest then shows only the two values


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if report.failed or report.when == "call":
        tracer.finish_test(failed=report.failed)
    if report.failed:
        error = call.excinfo.value if call.excinfo else AssertionError(str(report.longrepr))
        watch.record_failure(_id(item), _explained(error, report), inputs=_inputs(item))
    elif report.skipped:
        watch.record("skipped", _id(item))
    elif report.when == "call":
        watch.record("passed", _id(item))


def _explained(error: BaseException, report: Any) -> BaseException:
    """Two kinds of failure keep what went wrong outside the exception's text."""
    if hasattr(report.longrepr, "errorstring"):
        return LookupError(report.longrepr.errorstring.partition("\n")[0])
    if hasattr(report.longrepr, "reprlocation_lines"):
        place, lines = report.longrepr.reprlocation_lines[0]
        example = [line.partition(" ")[2].strip() for line in lines if line[:1].isdigit()][-1:]
        rest = [line for line in lines if not line[:1].isdigit()]
        return AssertionError("\n".join([*example, *rest, f"at {place.path}:{place.lineno}"]))
    return error


def _inputs(item: Any) -> str:
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    return ", ".join(f"{name}={reprlib.repr(value)}" for name, value in parameters.items())


def pytest_sessionfinish(session: Any, exitstatus: int) -> None:
    tracer.finish()
    stopped = session.shouldfail or session.shouldstop or exitstatus not in (0, 1, 5)
    watch.record("ended", whole=not stopped and _ran_to_the_end)


_ran_to_the_end = False


@pytest.hookimpl(hookwrapper=True)
def pytest_runtestloop() -> Generator[None, Any, None]:
    """pytest.exit() can end the session early with any status that it likes."""
    global _ran_to_the_end
    _ran_to_the_end = (yield).excinfo is None
