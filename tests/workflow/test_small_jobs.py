"""New code from a small model, with code doing the planning; and tests and linters as judges."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from spine_tui.checks.linters import find_linters, new_errors, read_errors
from spine_tui.editing.additions import add_symbol
from spine_tui.editing.renaming import renamed, uses_of
from spine_tui.languages.sources import Sources
from spine_tui.process.shell import CommandResult
from tests.cli.driver import configure, resume, run, spine
from tests.projects import CART, FIX, FIXED_CART, PYTHON, TASK, TEST_CART, Folder

TIP = "def tip(amount):\n    return amount // 10\n"
ADD_TIP = "Add a function tip(amount) to cart.py that gives a tenth."
PYTEST = f"{PYTHON} -m pytest"
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")


@pytest.fixture
def sound(shop):
    shop.write({"cart.py": FIXED_CART})
    return shop


def by_prompt(tests, code):
    return lambda prompt: tests if "You write tests" in prompt else code


def test_the_test_comes_first_is_shown_at_the_gate_and_is_named_in_the_report(sound, model):
    model.say(by_prompt("assert tip(50) == 5", TIP))
    planned = run("--type", "reviewed_task", task=ADD_TIP)
    assert "+        assert tip(50) == 5" in planned.gate["diff"]
    assert not (sound / "test_tip.py").exists()
    done = resume(planned.id, "--approve")
    assert (done.outcome, done.report["model_written_test"]) == ((0, "completed"), "test_tip.py")
    assert "a test that the model wrote" in done.report["reason"]
    assert sound.read("cart.py") == f"{FIXED_CART}\n\n{TIP}"


def test_a_test_that_nothing_passes_is_dropped_and_the_change_is_unverified(sound, model):
    model.say(by_prompt("assert tip(50) == 6", TIP))
    result = run(task=ADD_TIP)
    assert (result.outcome, result.report["files_changed"]) == ((3, "needs_review"), ["cart.py"])
    assert "does not pass the test that the model wrote" in result.report["reason"]


@pytest.mark.parametrize(
    ("test", "why"),
    [
        ("assert subtotal([1]) == 1", "does not fail"),
        ("assert subtotal(oops) == 1", "wrong reason"),
    ],
)
def test_a_test_that_passes_or_is_broken_proves_nothing(sound, model, test, why):
    model.say(by_prompt(test, "def subtotal(prices):\n    return round(sum(prices))\n"))
    result = run(task="Make subtotal round its result.")
    assert why in result.all("note")[0]["text"]
    assert (result.outcome, result.report["verified"]) == ((3, "needs_review"), False)


def test_functions_that_the_tests_import_are_added_one_slice_each(sound, model):
    test = TEST_CART.replace("subtotal\n", "subtotal, tip, fee\n", 1)
    sound.write({"test_cart.py": f"{test}        self.assertEqual(tip(50) + fee(), 7)\n"})
    model.say(lambda prompt: TIP if "function `tip`" in prompt else "def fee():\n    return 2\n")
    result = run("--kind", "repair", task="Implement what the tests need.")
    assert (result.outcome, len(result.report["slices"])) == ((0, "completed"), 2)


def test_every_stub_in_a_named_file_is_filled_in(sound, model):
    stubs = 'def one():\n    """One."""\n    pass\n\n\ndef two():\n    raise NotImplementedError\n'
    sound.write({"numbers_.py": stubs})
    model.say("def one():\n    return 1\n", "def two():\n    return 2\n")
    run(task="Fill in the stubs in numbers_.py")
    assert sound.read("numbers_.py") == stubs.replace("pass", "return 1").replace(
        "raise NotImplementedError", "return 2"
    )


def test_a_rename_needs_no_model_and_leaves_namesakes_alone(sound, model):
    till = "import cart as c\n\npay = lambda o: (c.discount(1, 2), o.discount, dict(discount=1))\n"
    sound.write({"till.py": till, "other.py": "discount = 5\n"})
    result = run(task="Rename discount to reduce_by.")
    assert (sorted(result.report["files_changed"]), model.requests) == (
        ["cart.py", "test_cart.py", "till.py"],
        [],
    )
    assert sound.read("till.py") == till.replace("c.discount", "c.reduce_by")
    assert "def test_discount" in sound.read("test_cart.py")


def test_a_new_test_keeps_only_assertions_that_hold(sound, model):
    model.say("assert subtotal([]) == 0\nassert subtotal([1]) == 2\n")
    assert run(task="Add a test for subtotal.").report["files_changed"] == ["test_cart.py"]
    assert sound.read("test_cart.py").endswith("assert subtotal([]) == 0\n")


@needs_node
def test_a_javascript_function_is_tested_added_and_exported(tmp_path, monkeypatch, model):
    test = 'require("node:test")("one", () => require("../lib.js").one());\n'
    files = {
        "lib.js": "function one() {\n  return 1;\n}\n\nmodule.exports = { one };\n",
        "test/one.test.js": test,
    }
    folder = Folder(
        tmp_path / "js", files | {"package.json": '{"scripts": {"test": "node --test"}}'}
    )
    monkeypatch.chdir(folder.root)
    model.say(by_prompt("assert.deepStrictEqual(two(), 2);", "function two() {\n  return 2;\n}\n"))
    assert run(task="Add a function two() to lib.js.", check=None).outcome == (0, "completed")
    assert folder.read("lib.js").endswith("return 2;\n}\n\nmodule.exports = { one, two };\n")


@pytest.mark.parametrize(
    ("path", "before", "name", "code", "after"),
    [
        (
            "a.py",
            "class A:\r\n\tx = 1\r\n",
            "A.f",
            "def f(self):\n    return 1",
            "class A:\r\n\tx = 1\r\n\r\n\tdef f(self):\r\n\t\treturn 1\r\n",
        ),
        (
            "a.py",
            "if __name__ == '__main__':\n    f()\n",
            "f",
            "def f():\n    return 1",
            "def f():\n    return 1\n\n\nif __name__ == '__main__':\n    f()\n",
        ),
        (
            "a.js",
            "export const a = 1;\n",
            "f",
            "function f() {\n  return 1;\n}",
            "export const a = 1;\n\nexport function f() {\n  return 1;\n}\n",
        ),
        ("a.go", "package a\n", "F", "func F() {}", "package a\n\nfunc F() {}\n"),
    ],
)
def test_a_new_definition_goes_where_it_belongs(path, before, name, code, after):
    assert add_symbol(path, before.encode(), name, code).decode() == after


def test_a_small_model_calls_tools_under_a_schema(shop, model):
    arguments = {
        "file_path": "cart.py",
        "old_string": "amount + amount",
        "new_string": "amount - amount",
    }
    calls = [{"name": "edit_file", "arguments": arguments}, {"name": "finish", "arguments": {}}]
    model.say(lambda prompt: json.dumps(calls.pop(0)) if "with tools" in prompt else "")
    report = run().report
    assert report["status"] == "completed", report["reason"]
    assert "anyOf" in model.requests[-1]["format"]


def test_only_new_lint_errors_count_and_one_approval_covers_all(shop, model, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:/usr/bin:/bin")
    shop.write({"ruff.toml": 'lint.select = ["F"]\n', "cart.py": f"{CART}\n\nimport os\n"})
    model.say(
        FIX.replace("    return", "    unused = 1\n    return"),
        FIX.replace("    return", "\n    return"),
    )
    asked = spine("run", TASK, "--json")
    assert asked.gate["details"][1].startswith("$ ruff check")
    result = resume(asked.id, "--approve", "--scope", "task")
    assert result.outcome == (0, "completed")
    assert "F841" in result.all("candidate_judged")[0]["reason"]


def test_a_linter_that_is_not_set_up_is_not_run(shop):
    assert find_linters(shop.root) == []


def test_a_named_linter_joins_a_named_check(shop, model):
    configure("lint: grep -q 'amount + amount' cart.py")
    model.say(FIX)
    assert "exited with 1" in run().all("candidate_judged")[0]["reason"]


@pytest.mark.parametrize(
    "output",
    [
        "a.py:{}: error: Bad [x]\na.py:1: note: See\nFound 1 error",
        "a.py({},7): error TS2322: Bad",
        "\n/p/a.py\n  {}:7  error  Bad  no-undef\n  2:1  warning  Meh  x\n",
        "# pkg\n./a.py:{}:2: Bad on line 4",
    ],
)
def test_lint_output_is_compared_without_positions(output):
    def errors(*lines):
        text = "\n".join(map(output.format, lines))
        return read_errors("tool", CommandResult(1, text, 0.0), Path("/p"))

    assert [(e.test_id, e.frames[0].line) for e in errors(3)] == [("tool a.py", 3)]
    assert [len(new_errors(errors(3), errors(*lines))) for lines in ([9], [3, 9])] == [0, 1]


def test_a_linter_that_could_not_run_before_is_not_held_against_a_patch():
    before, after = (read_errors("tsc", CommandResult(n, "no config", 0), Path()) for n in (1, 2))
    assert (new_errors(before, after), len(new_errors((), after))) == ([], 1)


def test_a_near_miss_is_shown_to_the_model_with_its_failure(sound, model):
    model.say("assert tip(50) == 5", TIP.replace("10", "5"), TIP)
    assert run(task=ADD_TIP, check=PYTEST).outcome == (0, "completed")
    assert all(text in model.prompts[2] for text in ("amount // 5", "assert 10 == 5"))


def test_a_change_may_add_a_parameter_although_its_own_test_fails(sound, model):
    with_fee = "def subtotal(prices, fee=0):\n    return sum(prices) + fee\n"
    model.say("assert subtotal([1], 2) == 3", with_fee)
    assert run(task="Let subtotal take a fee.", check=PYTEST).outcome == (0, "completed")
    assert model.requests[1]["messages"][-1]["content"] == "```python\n"


@pytest.mark.parametrize(("header", "requests"), [("class Till:", 2), ("class Till(list):", 1)])
def test_a_method_that_the_class_lacks_is_not_called(sound, model, header, requests):
    sound.write({"till.py": f"{header}\n    items = ()\n"})
    top = "def top(self):\n    return self.items[-1]"
    model.say(f"{top} if self.count(1) else 0\n", f"{top}\n")
    assert run(task="Add a method top() to Till.").report["files_changed"] == ["till.py"]
    assert len(model.requests) == requests


def test_a_rename_with_another_change_does_both(sound, model):
    model.say("def gross(prices, fee=0):\n    return sum(prices) + fee\n")
    run(task="Rename subtotal to gross and add a fee parameter")
    assert "def gross(prices, fee=0)" in sound.read("cart.py")
    assert "self.assertEqual(gross([2, 3]), 5)" in sound.read("test_cart.py")


def test_a_rename_reaches_a_destructured_require(sound):
    sound.write({"a.js": "function sum() {}\nmodule.exports = { sum };\n"})
    sound.write({"b.js": 'const { sum } = require("./a.js");\nsum();\n'})
    sources = Sources.of(sound.root)
    after = renamed(sources, uses_of(sources, "a.js", "sum"), "sum", "total")
    assert after["b.js"] == b'const { total } = require("./a.js");\ntotal();\n'


def test_a_rename_is_proved_although_prose_keeps_the_old_name(sound, model):
    sound.write({"cart.py": f'"""A subtotal, and a discount."""\n{FIXED_CART}'})
    assert run(task="Rename subtotal to gross").outcome == (0, "completed")
