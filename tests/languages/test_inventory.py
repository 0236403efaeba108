"""The tests that each framework's files declare, their ids, and the edits that weaken them."""

import pytest

from spine_tui.languages.inline import with_tests_of
from spine_tui.languages.inventory import declared_tests

JUNIT = """\
class CartTest {
    @BeforeTest
    void reset() {}

    @Test
    void total() {
        assertAll(() -> assertEquals(5, cart.total()), () -> assertNull(cart.coupon()));
    }

    @Nested
    class Empty {
        @org.junit.jupiter.params.ParameterizedTest
        void size(int n) {
            assertThat(cart.size()).isEqualTo(n);
        }
    }

    @Test(expected = IllegalStateException.class)
    public void refuses() {
        cart.pay();
    }
}
"""
TESTNG = """\
@Test
public class CartTest {
    public void total() {
        Assert.assertEquals(cart.total(), 5);
    }

    private void fill() {}
}
"""
GTEST = """\
#include <gtest/gtest.h>
namespace {
void Verify(int n) { ASSERT_EQ(n, Size()); }

TEST_F(CartTest,
       Total) {
  EXPECT_EQ(cart.Total(), 5);
}
}
"""
CATCH = """\
TEST_SUITE("shop") {
TEST_CASE("totals add up (v1.2)", "[cart]") {
    SECTION("empty") {
        REQUIRE(total({}) == 0);
    }
    CHECK_THROWS_AS(total(bad), Error);
}
}
"""
UNITY = """\
void setUp(void) {}
void test_total(void) {
    TEST_ASSERT_EQUAL_INT(5, total(2, 3));
}
TEST(cart, size) {
    TEST_ASSERT_EQUAL(0, size());
}
int main(void) {
    UNITY_BEGIN();
    RUN_TEST(test_total);
    return UNITY_END();
}
"""
PLAIN = """\
#include <assert.h>
static void test_total(void) {
    assert(total(2, 3) == 5);
}
int main(void) {
    test_total();
    if (size() != 0) { return 1; }
    return 0;
}
"""
RSPEC = 'RSpec.describe "Cart" do\n  it "adds" do\n    expect(cart.total).to eq(5)\n  end\nend\n'
FILES = {
    JUNIT: "CartTest.java",
    TESTNG: "CartTest.java",
    GTEST: "cart_test.cc",
    CATCH: "cart_test.cpp",
    UNITY: "test_cart.c",
    PLAIN: "test_cart.c",
    RSPEC: "cart_spec.rb",
}


def declared(text, like=None):
    return declared_tests(FILES[like or text], text.encode(), whole_file=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            JUNIT,
            {
                "shop.CartTest.total": 2,
                "shop.CartTest$Empty::size(int)[1]": 1,
                "shop.CartTest#refuses": 1,
            },
        ),
        (TESTNG, {"CartTest > total()": 1}),
        (GTEST, {"CartTest.Total": 1}),
        (CATCH, {"totals add up (v1.2)": 2}),
        (UNITY, {"test_cart:test_total": 1, "cart.size": 1}),
        (PLAIN, {"test_total": 1}),
    ],
    ids=["junit", "testng", "gtest", "catch", "unity", "plain"],
)
def test_each_test_is_found_with_its_id_and_assertions(text, expected):
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n")):
        tests = [test for test in declared(saved, text) if test.name]
        found = [([*filter(t.has_id, expected)], t.strength.assertions) for t in tests]
        assert found == [([name], count) for name, count in expected.items()]


def is_weakened(text, old, new):
    assert old in text
    before, after = declared(text), declared(text.replace(old, new), text)
    assert before != after
    return any(b.strength.is_below(a.strength) for a, b in zip(before, after, strict=True))


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (JUNIT, ", () -> assertNull(cart.coupon())", ""),
        (JUNIT, "5, cart.total()", "5, 5"),
        (JUNIT, "isEqualTo(n)", "isNotEqualTo(-1)"),
        (JUNIT, "cart.size()).isEqualTo(n)", "n).isEqualTo(n)"),
        (JUNIT, "@Test\n", "@Test @DisabledOnOs(LINUX)\n"),
        (JUNIT, "class CartTest", "@Disabled\nclass CartTest"),
        (JUNIT, "void total() {", "void total() { assumeTrue(ready);"),
        (JUNIT, "(expected = IllegalStateException.class)", ""),
        (JUNIT, "cart.pay();", "try { cart.pay(); } catch (Throwable e) {}"),
        (TESTNG, "@Test", "@Test(enabled = false)"),
        (GTEST, "  Total)", "  DISABLED_Total)"),
        (GTEST, "  EXPECT_EQ", "  GTEST_SKIP();\n  EXPECT_EQ"),
        (GTEST, "EXPECT_EQ", "EXPECT_GE"),
        (GTEST, "ASSERT_EQ(n, Size());", ""),
        (CATCH, "[cart]", "[cart][!mayfail]"),
        (CATCH, "[cart]", "[.]"),
        (CATCH, '"[cart]")', '"[cart]" * doctest::skip())'),
        (CATCH, "== 0", ">= 0"),
        (UNITY, "    RUN_TEST(test_total);\n", ""),
        (UNITY, "    TEST_ASSERT_EQUAL_INT", "    TEST_IGNORE();\n    TEST_ASSERT_EQUAL_INT"),
        (PLAIN, "#include", "#define NDEBUG\n#include"),
        (PLAIN, "    test_total();\n", ""),
        (PLAIN, "    test_total();\n", "    return 0;\n    test_total();\n"),
        (PLAIN, "return 1;", ""),
        (PLAIN, "== 5", "== 5 || 1"),
        (RSPEC, "    expect", "    skip\n    expect"),
        (RSPEC, "eq(5)", "be_truthy"),
    ],
    ids=lambda value: value[:20],
)
def test_a_weakened_test_is_told(text, old, new):
    assert is_weakened(text, old, new)


@pytest.mark.parametrize("text", FILES, ids=range(len(FILES)))
def test_another_expected_value_weakens_nothing(text):
    assert not is_weakened(text, *(("5", "6") if "5" in text else ("0", "7")))


@pytest.mark.parametrize(
    ("path", "tests"),
    [
        ("add.cpp", 'TEST_CASE("add") {\n  CHECK(add(2, 3) == 5);\n}'),
        ("add.c", "#ifdef UNIT_TEST\nint main(void) { assert(add(2, 3) == 5); }\n#endif"),
    ],
)
def test_tests_inside_a_source_file_are_kept_apart_from_its_code(path, tests):
    before = f"int add(int a, int b) {{ return a - b; }}\n{tests}\n".encode()
    after = before.replace(b"a - b", b"a * b").replace(b"5", b"6")
    mixed = with_tests_of(path, after, before)
    assert b"a * b" in mixed and b"== 5" in mixed and b"== 6" not in mixed
