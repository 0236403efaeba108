"""Ruby, whose folder is all that the rest of the program knows of it."""

import pytest

from spine_tui.editing.additions import add_symbol
from spine_tui.editing.document import EditError
from spine_tui.editing.regions import replace_symbol
from spine_tui.editing.renaming import renamed, uses_of
from spine_tui.editing.search_replace import search_replace
from spine_tui.editing.syntax import new_syntax_error
from spine_tui.events.artifacts import Target
from spine_tui.languages.conventions import new_test_path
from spine_tui.languages.language import is_test_path
from spine_tui.languages.sources import Sources
from spine_tui.languages.symbols import find_symbols
from spine_tui.recall.index.chunks import chunks_of

CART = b"""\
# frozen_string_literal: true

module Shop
  class Cart < Base
    # Adds the prices.
    def total(coupon = 0)
      @prices.sum - coupon
    end

    def self.build = new

    class << self
      def load(path)
        raise NotImplementedError
      end
    end

    private def empty?
      total(0).zero?
    end
  end
end

class Shop::Till
end

def main
  puts Shop::Cart.build.total
end
"""


def test_symbols():
    symbols = {symbol.name: symbol for symbol in find_symbols("cart.rb", CART)}
    assert [(s.name, s.kind, s.start_line, s.end_line) for s in symbols.values()] == [
        ("Shop", "class", 3, 22),
        ("Shop.Cart", "class", 4, 21),
        ("Shop.Cart.total", "method", 6, 8),
        ("Shop.Cart.build", "method", 10, 10),
        ("Shop.Cart.load", "method", 13, 15),
        ("Shop.Cart.empty?", "method", 18, 20),
        ("Shop.Till", "class", 24, 25),
        ("main", "function", 27, 29),
    ]
    total = symbols["Shop.Cart.total"]
    assert (total.header, total.doc) == ("def total(coupon = 0)", "Adds the prices.")
    assert symbols["main"].references == {"puts", "Shop", "Cart", "build", "total"}
    assert [name for name, symbol in symbols.items() if symbol.is_stub] == ["Shop.Cart.load"]


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        (["test/test_helper.rb", "test/unit/till_test.rb"], "test/unit/cart_test.rb"),
        (["spec/spec_helper.rb", "spec/till_spec.rb"], "spec/cart_spec.rb"),
        (["test/test_till.rb"], "test/test_cart.rb"),
    ],
)
def test_a_new_test_is_named_like_the_projects_own(tmp_path, others, expected):
    sources = Sources(tmp_path, lambda: ["lib/cart.rb", *others])
    assert new_test_path(sources, Target(path="lib/cart.rb", symbol="Cart.total")) == expected
    assert is_test_path(expected) and not is_test_path("lib/cart.rb")


def test_an_edit_that_breaks_the_syntax_is_refused():
    assert new_syntax_error("cart.rb", CART, CART.replace(b"- coupon", b"+ coupon")) is None
    with pytest.raises(EditError, match="break the syntax"):
        search_replace("cart.rb", CART, "@prices.sum - coupon", "if coupon\n        0")


def test_search_chunks_follow_the_definitions():
    chunks = {chunk.symbol: chunk for chunk in chunks_of("cart.rb", CART)}
    total = chunks["Shop.Cart.total"]
    assert (total.kind, total.line, total.end_line) == ("method", 6, 8)
    assert total.text.split()[:5] == ["#", "Adds", "the", "prices.", "def"]
    assert chunks["Shop.Cart"].text.strip() == "class Cart < Base"
    assert not any({*chunk.text.split()} == {"end"} for chunk in chunks_of("cart.rb", CART))


def test_a_method_is_replaced_at_its_own_depth_with_what_it_requires():
    reply = 'require "set"\n\ndef total(coupon = 0)\n  Set.new(@prices).sum - coupon\nend\n'
    expected = CART.replace(b"@prices", b"Set.new(@prices)")
    expected = expected.replace(b"true\n", b'true\n\nrequire "set"\n')
    assert replace_symbol("cart.rb", CART, "Cart.total", reply) == expected


def test_a_method_is_added_inside_its_class():
    before = b"class Cart\n  def a\n    1\n  end\nend\n"
    after = add_symbol("cart.rb", before, "Cart.b", "def b\n  2\nend")
    assert after == b"class Cart\n  def a\n    1\n  end\n\n  def b\n    2\n  end\nend\n"


def test_a_method_is_renamed_with_its_calls(tmp_path):
    (tmp_path / "cart.rb").write_bytes(CART)
    uses = uses_of(sources := Sources.of(tmp_path), "cart.rb", "Shop.Cart.total")
    assert renamed(sources, uses, "total", "due") == {"cart.rb": CART.replace(b"total", b"due")}
