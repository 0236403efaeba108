from spine_tui.checks.compare import compare
from tests.checks.support import most_suspect, needs, places

GO_TESTS = """
    package calc

    import "testing"

    func TestFine(t *testing.T) {}

    func TestAdd(t *testing.T) {
        t.Run("two numbers", func(t *testing.T) {
            if got := Add(2, 3); got != 5 {
                t.Errorf("got %d, want 5", got)
            }
        })
    }

    func TestLater(t *testing.T) { t.Skip() }
"""


@needs("go")
async def test_go(project, any_sandbox):
    async def check(body, **options):
        source = f"package calc\n\n//go:noinline\nfunc Add(a, b int) int {{\n\t{body}\n}}\n"
        project.write({"calc/calc.go": source})
        return await project.check(sandbox=any_sandbox, timeout=300, **options)

    project.write({"go.mod": "module shop\n\ngo 1.19\n", "calc/calc_test.go": GO_TESTS})
    test_id = "shop/calc::TestAdd/two_numbers"
    before = await check("return a - b", trace=True)
    [failure] = before.failures
    assert (failure.test_id, places(failure)) == (test_id, ["calc/calc_test.go:10"])
    assert failure.message == "got -1, want 5" and before.passed_ids == ("shop/calc::TestFine",)
    assert "calc/calc.go:5" in most_suspect(before)
    assert compare(before, await check("return a + b")).fixed == (test_id,)
    if any_sandbox:
        return

    broken = await check("return c")
    assert places(broken.failures[0]) == ["calc/calc.go:5"] and not broken.complete
    [panic] = (await check("return []int{}[a]")).failures
    assert (panic.test_id, places(panic)[-1]) == (test_id, "calc/calc.go:5")
    assert "index out of range" in panic.message
    [hang] = (await check("for {\n}", only=[test_id], test_timeout=1)).failures
    assert (hang.test_id, hang.timed_out, hang.frames[-1].path) == (test_id, True, "calc/calc.go")


RUST_TESTS = """
#[test]
fn adds() {
    assert_eq!(add(2, 3), 5);
}
#[test]
fn fine() {}
#[test]
#[ignore]
fn later() {}
"""


@needs("cargo")
async def test_cargo(project, any_sandbox):
    async def check(body, **options):
        source = f"pub fn add(a: i32, b: i32) -> i32 {{\n    {body}\n}}{RUST_TESTS}"
        project.write({"src/lib.rs": source})
        return await project.check(sandbox=any_sandbox, **options)

    project.write({"Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"'})
    before = await check("a - b")
    [failure] = before.failures
    assert (failure.test_id, places(failure)) == ("calc::adds", ["src/lib.rs:6"])
    assert failure.detail.endswith("left: -1\nright: 5") and before.passed_ids == ("calc::fine",)
    assert compare(before, await check("a + b")).fixed == ("calc::adds",)
    if any_sandbox:
        return

    broken = await check("a + c")
    assert places(broken.failures[0]) == ["src/lib.rs:2"] and not broken.complete
    assert not (await check("std::process::exit(0)")).passed
    [hang] = (await check("loop {}", only=["calc::adds"], test_timeout=1)).failures
    assert (hang.test_id, hang.timed_out) == ("calc::adds", True)


@needs("go")
async def test_go_is_read_behind_make(project):
    source = "package calc\n\nfunc Add(a, b int) int { return a - b }\n"
    project.write({"go.mod": "module shop\n", "calc.go": source, "calc_test.go": GO_TESTS})
    (project.root / "Makefile").write_text("test:\n\tgo test $$(go list ./...)\n")
    result = await project.check("make test", timeout=300)
    assert [f.test_id for f in result.failures] == ["shop::TestAdd/two_numbers"]
    assert "--- FAIL: TestAdd" in result.output and '"Action"' not in result.output


CMAKE = """
    cmake_minimum_required(VERSION 3.21)
    project(calc C)
    enable_testing()
    add_executable(check check.c calc.c)
    add_test(NAME "adds (2+3)" COMMAND check)
    add_test(NAME fine COMMAND true)
"""


@needs("cmake")
async def test_ctest(project):
    async def check(body, **options):
        project.write({"calc.c": f"int add(int a, int b) {{\n  return {body};\n}}\n"})
        return await project.check(**options)

    test = "#include <assert.h>\nint add(int, int);\nint main(void) {\n  assert(add(2, 3) == 5);\n}"
    project.write({"CMakeLists.txt": CMAKE, "check.c": test})
    before = await check("a - b")
    [failure] = before.failures
    assert (failure.test_id, places(failure)) == ("adds (2+3)", ["check.c:4"])
    assert before.passed_ids == ("fine",)
    assert (await check("a + b", only=["adds (2+3)"])).passed_ids == ("adds (2+3)",)
    broken = await check("a + c")
    assert places(broken.failures[0])[-1] == "calc.c:2" and not broken.complete


MINITEST = """
    require "minitest/autorun"
    require "calc"

    class CalcTest < Minitest::Test
      def test_adds
        assert_equal 5, add(double(1), 3)
      end

      def test_doubles = assert_equal(4, double(2))
      def test_later = skip
    end
"""


@needs("ruby")
async def test_minitest(project, any_sandbox):
    async def check(body, **options):
        project.write({"lib/calc.rb": f"def add(a, b)\n  {body}\nend\ndef double(n)\n  2 * n\nend"})
        return await project.check(sandbox=any_sandbox, **options)

    project.write({"test/calc_test.rb": MINITEST})
    adds, before = "CalcTest > test_adds", await check("a - b", trace=True)
    [failure] = before.failures
    assert (failure.test_id, places(failure)) == (adds, ["test/calc_test.rb:6"])
    assert before.passed_ids == ("CalcTest > test_doubles",) and before.complete
    assert most_suspect(before) == {"lib/calc.rb:2"}
    assert (await check("a + b", only=[adds])).passed_ids == (adds,)
    assert not (await check("exit!(0)")).passed
