"""Which files are tests, and where a new one goes."""

import pytest

from spine_tui.events.artifacts import Target
from spine_tui.languages.conventions import belongs_to_tests, existing_tests, new_test_path
from spine_tui.languages.language import is_test_path
from spine_tui.languages.sources import Sources
from tests.projects import Folder

SOURCE = """
pkg/spec/types.go internal/test/env.go pkg/tests/runner.go cmd/test.go api/pod_spec.go
pkg/test_plan.go django/test/client.py src/django/test/utils.py app/commands/test.py
api/spec/paths.py column_spec.py SpeedTest.py latest.py src/spec/parser.ts src/commands/test.ts
src/commands/test/index.ts lib/openapi-spec.js src/main/java/org/acme/test/Client.java
core/src/main/java/lab/BloodTest.java Contest.java GIT.java Testament.java src/spec/mod.rs
src/ops/test.rs src/ops/test/run.rs lib/rack/test/utils.rb lib/minitest/spec.rb
app/models/ab_test.rb include/boost/test/tools.hpp src/spec/tokens.c src/Bundle/Test/Case.php
spec/openapi.yaml specs/design.md docs/api-spec.md
"""
TESTS = """
pkg/spec/types_test.go pkg/a/testdata/in.go test/helpers.go tests/util.py shop/tests/util.py
test/util.py packages/a/test/util.py shop/tests.py test.py Test_calc.py a/calc_test.py
a/conftest.py src/a.test.ts src/a.spec.tsx spec/cartSpec.js web/test/a.js src/test/setup.ts
src/__tests__/a.js packages/a/test.js test/lib/test/a.js e/app.e2e-spec.ts CartTest.java
TestCart.java a/CartIT.java a/src/test/java/Fixtures.java src/integrationTest/java/Db.java
crates/a/tests/io.rs src/cart/tests.rs spec/lib/cart_spec.rb engine/spec/support/db.rb
test/test_helper.rb src/cart_test.cc src/cart_unittest.cc src/test_cart.c unittests/io.cpp
tests/Unit/CartTest.php tests/data/in.json spec/fixtures/user.json spec/cart_spec.lua test.sh
"""


def test_source_is_told_from_tests_in_each_languages_own_way():
    assert [path for path in SOURCE.split() if is_test_path(path)] == []
    assert [path for path in TESTS.split() if not is_test_path(path)] == []


def test_a_doubtful_folder_is_judged_by_what_else_it_holds(tmp_path):
    helpers = ["tornado/test/util.py"]
    code = ["django/test/client.py", "pkg/spec/types.go", "tornado/web.py"]
    tests = ["tornado/test/web_test.py", "pkg/spec/types_test.go"]
    Folder(tmp_path, dict.fromkeys(helpers + code + tests, ""))
    assert [path for path in helpers + code if belongs_to_tests(tmp_path, path)] == helpers


@pytest.mark.parametrize(
    ("code", "others", "expected"),
    [
        ("cart.py", ["tests/conftest.py", "tests/a/test_a.py"], "tests/a/test_cart.py"),
        ("cart.py", ["test_cart.py", "test_cart_total.py"], "test_cart_total_more.py"),
        ("b/cart.py", ["a/tests/test_a.py", "b/tests/test_b.py"], "b/tests/test_cart.py"),
        ("src/cart.js", [], "src/cart.test.js"),
        ("src/cart.ts", ["spec/a.spec.ts"], "spec/cart.spec.ts"),
        ("shop/cart.go", ["till/till_test.go"], "shop/cart_test.go"),
        ("shop/src/lib.rs", [], "shop/tests/cart_total_test.rs"),
        ("src/main/java/shop/Cart.java", [], "src/test/java/shop/CartTest.java"),
        ("src/Cart.java", ["test/CartTests.java"], "test/CartTotalTests.java"),
        ("src/Cart.php", ["unit/TillTest.php"], "unit/CartTest.php"),
        ("cart.cpp", ["till_test.cc"], "cart_test.cc"),
        ("include/cart.hpp", ["tests/test_till.cpp"], "tests/test_cart.cpp"),
        ("cart.h", [], "test_cart.c"),
    ],
)
def test_a_new_test_is_named_by_its_languages_convention(tmp_path, code, others, expected):
    sources = Sources(tmp_path, lambda: [code, *others])
    assert new_test_path(sources, Target(path=code, symbol="Cart.total")) == expected
    assert is_test_path(expected) and not is_test_path(code)


@pytest.mark.parametrize(
    ("lib", "cart", "expected"),
    [
        ("pub mod cart;", "pub fn total() {}", "tests/cart_test.rs"),
        ("mod cart;", "pub fn total() {}", "src/cart.rs"),
        ("pub mod cart;", "fn total() {}", "src/cart.rs"),
        ("pub mod cart;", "pub fn total() {}\n#[cfg(test)]\nmod tests {\n}\n", "src/cart.rs"),
    ],
)
def test_a_rust_test_goes_inline_unless_it_can_be_outside(tmp_path, lib, cart, expected):
    manifest = '[package]\nname = "shop"\n'
    Folder(tmp_path, {"Cargo.toml": manifest, "src/lib.rs": lib, "src/cart.rs": cart})
    subject = Target(path="src/cart.rs", symbol="total")
    assert new_test_path(Sources.of(tmp_path), subject) == expected


def test_a_test_joins_only_a_file_that_can_see_its_subject(tmp_path):
    packages = {"a/cart": "a", "a/cart_test": "a_test", "a/till": "a", "a/till_test": "a"}
    Folder(tmp_path, {f"{stem}.go": f"package {name}\n" for stem, name in packages.items()})
    sources = Sources.of(tmp_path)
    assert existing_tests(sources, "a/cart.go") == []
    assert existing_tests(sources, "a/till.go") == ["a/till_test.go"]
