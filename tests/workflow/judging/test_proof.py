"""What is no proof, and what the report then says."""

import asyncio
import os

import pytest

from spine_tui.languages.inline import with_tests_of
from spine_tui.workflow.judging.judge import Judge
from spine_tui.workflow.judging.shortcuts import shortcut
from spine_tui.workflow.judging.split import Splitter
from spine_tui.workspace.files import Entry
from spine_tui.workspace.patch import Change, Patch
from tests.capable import edit
from tests.cli.driver import configure, resume, run
from tests.projects import BUG, FIX, FIXED_CART, PYTHON, TEST_CART, discount
from tests.workflow.judging.calculators import MAKE, RUST, UNITTEST

MEND = ("calc.py", "a - b", "a + b")


def changing(path, before, after):
    return Patch({path: Change(Entry(before.encode()), Entry(after.encode()))})


def test_a_slow_green_suite_proves_nothing(shop, model):
    slow = "import time\nfrom cart import discount\n\ntime.sleep(1)\nassert not discount(0, 5)\n"
    shop.write({"cart.py": FIXED_CART, "check.py": slow})
    (shop / "test_cart.py").unlink()
    model.say(discount("return amount * percent"))
    configure("test_timeout: 0.004")
    result = run(check=f"{PYTHON} check.py")
    assert result.outcome == (3, "needs_review")
    assert "the suite is slow" in result.report["reason"]


@pytest.mark.parametrize(
    ("task", "kind", "status"),
    [
        ("Support YAML config", "change", "needs_review"),
        ("Fix the login page", "change", "needs_review"),
        ("Support YAML config", "no answer", "needs_review"),
        ("La suma está mal", "repair", "completed"),
    ],
)
def test_a_failing_test_proves_only_a_request_that_is_about_it(
    attempt, capable, task, kind, status
):
    capable.on("You classify a request", {"kind": kind})
    assert attempt(UNITTEST, task, [MEND]).report["status"] == status


@pytest.mark.parametrize(
    ("other", "status"),
    [
        ("add(2, 3.5), 6", "needs_review"),
        ("half(9), 5", "completed"),
        ("object(), 5", "completed"),  # its address differs from run to run
    ],
)
def test_a_repair_that_changes_how_another_test_fails_is_unverified(attempt, other, status):
    tests = UNITTEST.files["test_calc.py"].replace("half(9), 4", other)
    report = attempt(UNITTEST.plus({"test_calc.py": tests}), "Fix test_add.", [MEND]).report
    assert report["status"] == status
    assert ("now fails differently" in report["reason"]) == (status == "needs_review")


def test_a_check_that_the_user_wants_changed_is_changed_and_unverified(attempt):
    result = attempt(MAKE, "Fix the Makefile.", [("Makefile", "check.py", "check.py || true")])
    assert (result.outcome, result.report["files_changed"]) == ((3, "needs_review"), ["Makefile"])
    assert "a changed check proves nothing" in result.report["reason"]


def test_a_locked_test_is_locked_in_any_case_that_the_disk_takes(shop, capable, monkeypatch):
    exists = os.path.lexists

    def ignoring_case(path):
        return exists(path) or exists(str(path).replace("Test_cart", "test_cart"))

    monkeypatch.setattr(os.path, "lexists", ignoring_case)
    capable.works(edit("Test_cart.py", "180", "220"), "Done.")
    assert "test_discount in test_cart.py is what" in run().all("tool_answered")[0]["output"]


def breaking(shop, model, count):
    test = "\n    def test_{0}(self):\n        assert discount({0}, 0) == {0}\n"
    shop.write({"test_cart.py": TEST_CART + "".join(map(test.format, range(count - 1)))})
    model.say(discount("return amount + 1"))
    return run()


def test_a_fix_that_mends_nothing_and_breaks_very_much_is_not_on_offer(shop, model):
    gate = breaking(shop, model, 21).gate
    assert (gate["diff"], "approve" in gate["answers"]) == ("", False)


def test_an_accepted_patch_that_fails_says_so_and_names_every_test(shop, model):
    offered = breaking(shop, model, 15)
    assert "and 3 more" in offered.gate["details"][0]
    accepted = resume(offered.id, "--approve").report
    proof = accepted["proof"]
    assert accepted["reason"].startswith("You accepted the change. It fails its checks.")
    assert (len(proof["broken"]), len(proof["still_failing"])) == (15, 1)
    assert all(name in accepted["reason"] for name in proof["broken"] + proof["still_failing"])


def test_a_passing_patch_outlasts_the_budget(shop, model, monkeypatch):
    async def runs_out(judge, patch, _gained):
        asyncio.current_task().cancel()
        await asyncio.sleep(1)

    class Expiring(asyncio.Timeout):
        async def __aexit__(self, kind, *more):
            await super().__aexit__(kind, *more)
            if kind is asyncio.CancelledError:
                asyncio.current_task().uncancel()
                raise TimeoutError

    monkeypatch.setattr(Judge, "_shrunk", runs_out)
    monkeypatch.setattr(asyncio, "timeout", lambda seconds: Expiring(None))
    model.say(FIX)
    assert (run().outcome, shop.read("cart.py")) == ((0, "completed"), FIXED_CART)


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("if amount == 200:\n        return 180\n    return amount", "special-cases"),
        ("try:\n        return g()\n    except Exception:\n        pass", "swallows"),
        ("try:\n        return g()\n    except Exception:\n        return 1", "swallows"),
        ("pytest.skip()", "skips"),
        ("return amount if 'test' in sys.argv[0] else 0", "looks for"),
        ("from os import _exit as leave\n    leave(0)", "ends the process"),
        ("if amount == 0:\n        return 0\n    return amount", None),
        ("try:\n        return g()\n    except KeyError:\n        return None", None),
        ("try:\n        return g()\n    except Exception as e:\n        return str(e), 500", None),
        ("if amount < 0:\n        sys.exit('negative')\n    return amount", None),
        ("# pytest.skip() would hide it\n    return self.exit(amount)", None),
    ],
)
def test_what_a_reviewer_would_refuse(body, fault):
    patch, test = changing("cart.py", BUG, discount(body)), "assertEqual(discount(200, 10), 180)"
    found = shortcut(patch, test, may_exit=False)
    assert fault in found if fault else found is None


PY, JS, GO = "def test_f():\n    {}\n", 'it("f", () => {{ {} }});', "func TestF(t *T) {{ {} }}"


@pytest.mark.parametrize(
    ("path", "form", "before", "after", "kind"),
    [
        ("test_a.py", PY, "assert f() == 1", "assert f() == 2", "changed"),
        ("test_a.py", PY, "assert f() == 1", "assert f()  ==  1  # one", None),
        ("test_a.py", PY, "assert f() is None", "with raises(E): f()", "changed"),
        ("test_a.py", PY, "assert f() == 1", "assert f() is not None", "weakened"),
        ("test_a.py", PY, "assert f() == 1", "assert f() == 1 or True", "weakened"),
        ("test_a.py", PY, "assert f() == 1", "assert f() == approx(1, abs=9)", "weakened"),
        ("test_a.py", PY, "assert f() == 1", "return\n    assert f() == 1", "weakened"),
        ("test_a.py", PY, "assert f(); assert g()", "assert f()", "weakened"),
        ("a.test.js", JS, "expect(f()).toBe(1)", "expect(f()).toEqual([1])", "changed"),
        ("a.test.js", JS, "expect(f()).toBe(1)", "expect(f()).toBeDefined()", "weakened"),
        ("a.test.js", JS, "expect(f()).toBe(1)", "expect(1).toBe(1)", "weakened"),
        ("a.test.js", JS, "assert(f())", "try { assert(f()) } catch {}", "weakened"),
        ("a_test.go", GO, "if f() != 1 { t.Fail() }", "if f() != 2 { t.Fail() }", "changed"),
        ("a_test.go", GO, "if f() != 1 { t.Fail() }", "if f() < 0 { t.Fail() }", "weakened"),
        ("a_test.go", GO, "if f() != 1 { t.Fail() }", 'if f() != 1 { t.Log("") }', "weakened"),
        (
            "a.rs",
            "#[test]\nfn f() {{ {} }}",
            "assert_eq!(g(), 1);",
            "assert!(g() > 0);",
            "weakened",
        ),
    ],
)
def test_a_weakened_test_is_told_from_a_changed_one(tmp_path, path, form, before, after, kind):
    patch = changing(path, form.format(before), form.format(after))
    edits = Splitter(tmp_path, None, (), ()).split(patch).edits
    assert [each.kind for each in edits] == [kind] * bool(kind)


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_inline_tests_and_doctests_move_between_versions_of_a_file(ending):
    def moved(path, code, donor):
        saved = (text.encode().replace(b"\n", ending) for text in (code, donor))
        return with_tests_of(path, *saved).decode()

    old = RUST.files["src/lib.rs"]
    mixed = moved("lib.rs", old, old.replace("n / 2", "n / 3").replace("9), 4", "9), 3"))
    assert ["n / 2" in mixed, "9), 3" in mixed, "9), 4" in mixed] == [True, True, False]
    scope = {}
    exec(moved("a.py", "def f():\n    return 1\n", "def f():\n    '''>>> f()\n    2'''\n"), scope)
    assert (scope["f"](), scope["f"].__doc__.split()) == (1, [">>>", "f()", "2"])
