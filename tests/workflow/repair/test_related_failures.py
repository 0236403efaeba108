"""A report names one failing test, and another fails from the same bug."""

import pytest

from tests.cli.driver import run
from tests.projects import unittests

STRIP, READ = '    text = text.strip("$")\n', "    value = float(text)\n"
PRICE = f"def price(text):\n{READ}{STRIP}    return value\n"
PRICES = f"{PRICE}\n\n{PRICE.replace('price', 'fee')}"
REPORT = (
    "Fix this bug. A cell that starts with a dollar sign crashes with a ValueError. "
    "I expected it to strip the sign from the text first, and give the number. "
    "test_dollar_cell_price fails."
)


@pytest.mark.parametrize(
    ("name", "assertion", "mended"),
    [
        ("dollar_cell_fee", "fee('$1') == 1", 2),
        ("dollar_cell_fee", "fee('1') == [1]", 1),
        ("other_thing", "fee('$1') == 1", 1),
    ],
    ids=["it is mended too", "it cannot be mended", "it is about something else"],
)
def test_another_failing_test_of_the_reported_bug(shop, model, name, assertion, mended):
    tests = {"dollar_cell_price": "price('$1') == 1", "one": "price('1') == fee('1') == 1"}
    shop.write({"cart.py": PRICES, "test_cart.py": unittests(**tests, **{name: assertion})})
    model.say(PRICE)
    result = run("--kind", "repair", "--budget", "25", task=REPORT)
    assert result.outcome == (0, "completed")
    assert shop.read("cart.py") == PRICES.replace(READ + STRIP, STRIP + READ, mended)
    doubt = "test_dollar_cell_fee still fails, and may show the same bug."
    assert (doubt in result.report["reason"]) is ("[1]" in assertion)
