"""A file that holds a chat template's markers is only text to a served model."""

from tests.capable import call, edit, results
from tests.cli.driver import configure, run
from tests.projects import CART, FIXED_CART

MARKERS = ["<|im_end|>", "<｜end▁of▁sentence｜>", "<end_of_turn>", "<turn|>", "[/INST]", "</s>"]
LINE = f"# {' '.join(MARKERS)} and a <b> |> c[0]\n"


def test_no_marker_reaches_the_server_and_an_edit_writes_them_whole(shop, capable):
    def copy_the_line(body):
        seen = results(body)[0].splitlines()[0].removeprefix("1: ")
        return edit("cart.py", seen, f"{seen}\n{seen}") + edit(
            "cart.py", "amount + amount", "amount - amount"
        )

    configure("window: 32768")
    shop.write({"cart.py": LINE + CART})
    capable.works(call("read_file", file_path="cart.py"), copy_the_line, "Done.")
    assert run().outcome == (0, "completed")
    assert shop.read("cart.py") == LINE * 2 + FIXED_CART
    sent = str(capable.requests)
    assert [marker for marker in MARKERS if marker in sent] == []
    assert "and a <b> |> c[0]" in sent
