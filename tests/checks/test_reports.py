"""Commands that are read by a report file, by TAP or by their exit code alone."""

import pytest

from spine_tui.checks.check import Suite
from spine_tui.checks.compare import compare
from spine_tui.checks.discover import find_check
from spine_tui.checks.results import WHOLE_CHECK
from spine_tui.checks.run import CheckUnusableError, run_check, run_suite
from tests.checks.support import PYTHON, by_id, places

LIMITS = {"timeout": 60, "test_timeout": 30}
JAVA = {
    "core/src/main/java/shop/Cart.java": "class Cart {\n  int total() { return 1 / 0; }\n}\n",
    "core/src/test/java/shop/CartTest.java": "class CartTest {\n\n  void totals() { total(); }\n}",
}
JUNIT = """\ufeff<?xml version="1.0" encoding="UTF-8"?>\r
<testsuite name="shop.CartTest">\r
  <testcase classname="shop.CartTest" name="totals()">
    <error message="/ by zero" type="java.lang.ArithmeticException">\
java.lang.ArithmeticException: / by zero
\tat shop.Cart.total(Cart.java:2)
\tat shop.CartTest.totals(CartTest.java:3)
\tat java.base/java.util.ArrayList.forEach(ArrayList.java:1511)</error>
  </testcase>
  <testcase classname="shop.CartTest" name="prüft(int)[1]"/>
  <testcase classname="shop.CartTest" name="later"><skipped/></testcase>
  <testcase classname="shop.CartTest" name="flaky"><flakyFailure message="once"/></testcase>
</testsuite>
"""
TOTALS = "shop.CartTest.totals"


@pytest.mark.parametrize(
    ("manifest", "wrapper", "folder", "selection"),
    [
        ("pom.xml", "mvnw", "core/target/surefire-reports", "-Dtest=CartTest#totals"),
        ("settings.gradle", "gradlew", "core/build/test-results/test", TOTALS),
    ],
)
async def test_maven_and_gradle_reports(project, manifest, wrapper, folder, selection):
    """The real tools take too long for this suite. `bench.projects` runs them."""
    script = f'echo "$@ $SPINE_CHECK_ONLY"; mkdir -p {folder}; cp report {folder}/TEST-a.xml'
    project.write({manifest: "", wrapper: f"#!/bin/sh\n{script}", **JAVA})
    (project.root / "report").write_text(JUNIT)
    (project.root / wrapper).chmod(0o755)
    result = await project.check(f"./{wrapper} test", only=[TOTALS])
    failure = by_id(result)[TOTALS]
    assert places(failure) == [
        f"{path}:{line}" for path, line in zip([*JAVA][::-1], "32", strict=True)
    ]
    assert failure.message == "ArithmeticException: / by zero" and selection in result.output
    assert result.passed_ids == ("shop.CartTest.prüft[1]", "shop.CartTest.flaky")

    error = "[ERROR] core/src/main/java/shop/Cart.java:[2,9] cannot find symbol"
    (project.root / wrapper).write_text(f"#!/bin/sh\necho '{error}'; exit 1")
    stale = await project.check(f"./{wrapper} test")
    assert not stale.passed_ids and places(stale.failures[0]) == [f"{next(iter(JAVA))}:2"]


async def test_a_junit_file_named_in_the_settings(project):
    async def check(command):
        return await run_check(
            find_check(project.root, command, junit="out/*.xml"), project.root, **LIMITS
        )

    project.write({**JAVA, "out/.keep": ""})
    (project.root / "report").write_text(JUNIT)
    result = await check("cp report out/a.xml")
    assert ([*by_id(result)], result.passes) == (["shop.CartTest.totals()"], 2)
    assert "wrote no JUnit file" in (await check("true")).failures[0].message
    assert not (await check("head -c 99 report > out/a.xml")).passed


async def test_maven_without_its_downloads_is_reported(project):
    said = "[ERROR] Cannot access central in offline mode"
    project.write({"pom.xml": "", "mvnw": f"#!/bin/sh\necho '{said}'; exit 1"})
    (project.root / "mvnw").chmod(0o755)
    with pytest.raises(CheckUnusableError, match="once, with the network"):
        await project.check("./mvnw test")


async def test_tap(project):
    tap = "1..3\nok 1 fine\nnot ok 2 - adds\n# (in file calc.sh, line 1)\n#  got -1\nok 3 # SKIP\n"
    project.write({"tap": tap, "calc.sh": "add 2 3"})
    result = await project.check("cat tap")
    assert ([*by_id(result)], result.passed_ids) == (["adds"], ("fine",))
    assert "got -1" in result.failures[0].detail
    assert not (await project.check("head -2 tap")).passed


async def test_lcov_that_a_command_writes_is_read(project):
    project.write({"calc.c": "a\nb\n", "counts": "SF:calc.c\nDA:1,0\nDA:2,3\nend_of_record\n"})
    suite = Suite("cp counts lcov.info; false", "generic")
    result = await run_suite(suite, project.root, trace=True, **LIMITS)
    assert [(run.path, run.line) for run in result.lines] == [("calc.c", 2)]


@pytest.mark.parametrize(
    ("command", "detail", "frames"),
    [
        ("exit 2", "It exited with code 2", []),
        ("head -c 300000 /dev/zero | tr '\\0' a; false", "aaa", []),
        ("echo building; echo 'main.c:2:5: error: bad' >&2; false", "error: bad", ["main.c:2"]),
        (f"{PYTHON} verify.py", "assert 1 == 2\nAssertionError", ["verify.py:1"]),
    ],
)
async def test_any_other_command_goes_by_its_exit_code(project, command, detail, frames):
    project.write({"main.c": "int a;\nint b\n", "verify.py": "assert 1 == 2"})
    result = await project.check(command)
    [failure] = result.failures
    assert (failure.test_id, places(failure)) == (WHOLE_CHECK, frames)
    assert detail in failure.detail and len(failure.detail) <= 400
    assert compare(result, await project.check("true")).fixed == (WHOLE_CHECK,)
