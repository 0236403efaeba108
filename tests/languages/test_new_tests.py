"""A small model is asked for a test: it gets a start, and its statements get the usual file."""

import shutil
import subprocess

import pytest

from spine_tui.editing.additions import add_symbol
from spine_tui.editing.syntax import new_syntax_error
from spine_tui.languages.inventory import declared_tests
from spine_tui.languages.language import language_of
from spine_tui.languages.new_tests import NewTest
from tests.cli.driver import run
from tests.projects import Folder

JAVA = "package shop;\n\nclass Calc {\n  static int add(int a, int b) { return a + b; }\n}\n"
C = '#include "calc.h"\nint add(int a, int b) {\n    return a + b;\n}\n'
FILES = {
    "src/main/java/shop/Calc.java": JAVA,
    "calc.c": C,
    "calc.h": "int add(int a, int b);\n",
    "src/calc.ts": "export function add(a: number, b: number) {\n  return a + b;\n}\n",
    "lib/calc.rb": "def add(a, b)\n  a + b\nend\n",
    "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n",
    "Cargo.toml": '[package]\nname = "my-shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "calc.go": "package shop\n\nfunc add(a, b int) int {\n\treturn a + b\n}\n",
}
JAVA_PATHS = "src/main/java/shop/Calc.java", "src/test/java/shop/CalcTest.java"
EQUALS = "assertEquals(List.of(5), List.of(Calc.add(2, 3)));"


@pytest.mark.parametrize(
    ("source", "path", "more", "statement", "needed"),
    [
        (*JAVA_PATHS, {}, EQUALS, "package shop;|api.Assertions.assertEquals;|java.util.List;"),
        (*JAVA_PATHS, {"pom.xml": "<a>junit</a>"}, EQUALS, "org.junit.Test;|public class Calc"),
        (*JAVA_PATHS, {"build.gradle": "useTestNG()"}, EQUALS, "org.testng.Assert.assertEquals;"),
        ("calc.c", "t/test_calc.c", {}, "assert(add(2, 3) == 5);", '"../calc.h"|test_add_more();'),
        (
            "calc.c",
            "test_calc.c",
            {"Makefile": "unity.c"},
            "TEST_ASSERT_EQUAL(5, add(2, 3));",
            "RUN_TEST(test_add);|RUN_TEST(test_add_more);",
        ),
        (
            "calc.h",
            "calc_test.cc",
            {"CMakeLists.txt": "GTest::gtest_main"},
            "EXPECT_EQ(add(2, 3), 5);",
            "<gtest/gtest.h>|TEST(CalcTest, AddMore)",
        ),
        ("calc.h", "a.cpp", {"BUILD": "Catch2"}, "REQUIRE(add(2, 3) == 5);", '("add again")'),
        (
            "src/calc.ts",
            "src/calc.test.ts",
            {"package.json": '"vitest"'},
            "expect(add(2, 3)).toBe(5);",
            '{ add } from "./calc";|{ expect } from "vitest";',
        ),
        ("lib/calc.rb", "test/calc_test.rb", {}, "assert_equal 5, add(2, 3)", '"../lib/calc"'),
        ("lib/calc.rb", "spec/calc_spec.rb", {}, "expect(add(2, 3)).to eq(5)", "RSpec.describe"),
        ("src/lib.rs", "tests/add.rs", {}, "assert_eq!(add(2, 3), 5);", "use my_shop::*;"),
        ("src/lib.rs", "src/lib.rs", {}, "assert_eq!(add(2, 3), 5);", "use super::*;|mod tests"),
        (
            "calc.go",
            "calc_test.go",
            {},
            'if !reflect.DeepEqual(add(2, 3), 5) {\n\tt.Error("no time.")\n}',
            'package shop\n\nimport (\n\t"reflect"\n\t"testing"\n)',
        ),
    ],
    ids=lambda value: value[-16:] if isinstance(value, str) else "",
)
def test_a_file_is_started_and_then_added_to(source, path, more, statement, needed):
    files, text = FILES | more, FILES.get(path, "")
    for _ in range(2):
        test = NewTest(
            path, text, text, source, "add", "", lambda p: files.get(p, "").encode(), (statement,)
        )
        _, text = language_of(source).write_test(test)
    assert [text.count(part) for part in needed.split("|")] == [1] * len(needed.split("|")), text
    assert new_syntax_error(path, b"", text.encode()) is None
    tests = declared_tests(path, text.encode(), whole_file=path != source)
    assert [test.strength.assertions for test in tests if test.name] == [1, 1]


def project(tmp_path, monkeypatch, program, files):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    monkeypatch.chdir((folder := Folder(tmp_path / "shop", files)).root)
    return folder


def test_a_c_test_joins_the_program_that_the_check_runs(tmp_path, monkeypatch, model):
    main = (
        '#include <assert.h>\n#include "calc.h"\n\nint main(void) {\n    assert(!add(0, 0));\n}\n'
    )
    files = {"calc.c": C, "calc.h": FILES["calc.h"], "test_calc.c": main, ".gitignore": "a.out"}
    folder = project(tmp_path, monkeypatch, "cc", files)
    model.say("    int two = 2;\n    assert(add(two, 3) == 5);\n    assert(add(1, 1) == 3);\n}\n")
    result = run(task="Add a test for add.", check="cc *.c && ./a.out")
    assert model.prompts[0].endswith("static void test_add(void) {\n    assert(add")
    assert result.report["files_changed"] == ["test_calc.c"]
    text = folder.read("test_calc.c")
    assert "== 5" in text and "== 3" not in text and "{\n    test_add();" in text
    subprocess.run("cc *.c && ./a.out", shell=True, check=True)


def test_a_whole_file_from_the_model_gives_its_test_to_the_usual_one(tmp_path, monkeypatch, model):
    folder = project(tmp_path, monkeypatch, "true", {JAVA_PATHS[0]: JAVA})
    model.say(f"public class Any {{\n  @Test\n  public void any() {{\n    {EQUALS}\n  }}\n}}\n")
    result = run(task="Write a test for Calc.add.", check="true")
    assert model.prompts[0].endswith("void testAdd() throws Exception {\n    assertEquals")
    assert result.report["files_changed"] == [JAVA_PATHS[1]]
    assert folder.read(JAVA_PATHS[1]).endswith(f"Exception {{\n    {EQUALS}\n  }}\n}}\n")


@pytest.mark.parametrize(
    ("path", "before", "name", "code", "after"),
    [
        (
            "A.java",
            "class A {\n}\n",
            "A.f",
            "int f() {\n}",
            "class A {\n\n    int f() {\n    }\n}\n",
        ),
        (
            "a.rs",
            "pub fn a() {}\n\n#[cfg(test)]\nmod tests {\n    fn t() {}\n}\n",
            "f",
            "fn f() {}",
            "pub fn a() {}\n\npub fn f() {}\n\n#[cfg(test)]\nmod tests {\n    fn t() {}\n}\n",
        ),
        (
            "a.rs",
            "struct A;\nimpl A {\n    fn a() {}\n}\n",
            "A.f",
            "fn f() {}",
            "struct A;\nimpl A {\n    fn a() {}\n\n    fn f() {}\n}\n",
        ),
    ],
    ids=["java", "rust function", "rust method"],
)
def test_new_code_goes_where_its_test_can_reach_it(path, before, name, code, after):
    assert add_symbol(path, before.encode(), name, code).decode() == after


def test_a_renamed_java_class_moves_with_its_file(tmp_path, monkeypatch, model):
    use = "package shop;\n\nclass Till {\n  int due = Calc.add(1, 2);\n}\n"
    source, till = JAVA_PATHS[0], JAVA_PATHS[0].replace("Calc", "Till")
    folder = project(tmp_path, monkeypatch, "true", {source: JAVA, till: use})
    run(task="Rename Calc to Sums", check="true")
    assert folder.read(source.replace("Calc", "Sums")) == JAVA.replace("Calc", "Sums")
    assert (folder.read(till), (folder / source).exists()) == (use.replace("Calc", "Sums"), False)


def test_a_test_that_does_not_compile_yet_proves_a_new_go_function(tmp_path, monkeypatch, model):
    files = {"go.mod": "module shop\n", "calc.go": FILES["calc.go"]}
    files["old_test.go"] = 'package shop\n\nimport "testing"\n\nfunc TestOld(t *testing.T) {}\n'
    project(tmp_path, monkeypatch, "go", files)
    model.say(
        "\tif got := Tip(50); got != 5 {\n\t\tt.Error(got)\n\t}\n}\n",
        "func Tip(n int) int {\n\treturn n / 10\n}\n",
    )
    result = run(task="Add a function Tip(n) to calc.go that gives a tenth.", check=None)
    assert result.outcome == (0, "completed"), [result.report["reason"], result.all("note")]
    assert result.report["model_written_test"] == "calc_test.go"
