"""Small buggy projects, and what a model might answer about them."""

import os
import shlex
import stat
import subprocess
import sys
from pathlib import Path

TASK = "The tests fail. Fix the bug."
PYTHON = shlex.quote(sys.executable)
UNITTEST = f"{PYTHON} -m unittest"  # as `--check`, several times quicker than pytest


def discount(body):
    """A version of the shop's buggy function."""
    return f'def discount(amount, percent):\n    """Take a percentage off."""\n    {body}\n'


BUG = discount("return amount + amount * percent / 100")
FIX = discount("return amount - amount * percent / 100")
WRONG = discount("return amount * (1 + percent)")
BREAKS_ANOTHER = discount("return 180")
HANGS = discount("while True:\n        pass")

CART = f"""\
def subtotal(prices):
    return sum(prices)


{BUG}"""
FIXED_CART = CART.replace(BUG, FIX)

TEST_CART = """\
import unittest

from cart import discount, subtotal


class CartTest(unittest.TestCase):
    def test_subtotal(self):
        self.assertEqual(subtotal([2, 3]), 5)

    def test_discount(self):
        self.assertEqual(discount(200, 10), 180)

    def test_no_discount(self):
        self.assertEqual(discount(50, 0), 50)
"""

SHOP = {"cart.py": CART, "test_cart.py": TEST_CART, "README.md": "# Shop\n\nIt sels things.\n"}


class Folder:
    def __init__(self, root, files=()):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        self.write(dict(files))

    def __truediv__(self, name):
        return self.root / name

    def write(self, files):
        for name, content in files.items():
            (self / name).parent.mkdir(parents=True, exist_ok=True)
            (self / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, name):
        return (self / name).read_bytes().decode()

    def state(self):
        """Every entry outside `.git` and `.spine`, with its mode and bytes."""
        found = {}
        for folder, folders, files in os.walk(self.root):
            folders[:] = [name for name in folders if name not in (".git", ".spine")]
            for path in (Path(folder, name) for name in folders + files):
                mode = path.lstat().st_mode
                content = path.read_bytes() if stat.S_ISREG(mode) else None
                found[str(path.relative_to(self.root))] = (mode, content)
        return found

    def git(self, *arguments):
        return subprocess.run(
            ["git", *arguments], cwd=self.root, check=True, capture_output=True, text=True
        ).stdout

    def commit(self):
        self.git("init", "-q")
        self.git("config", "user.name", "Test")
        self.git("config", "user.email", "test@example.invalid")
        self.git("config", "commit.gpgsign", "false")
        self.git("config", "gc.auto", "0")  # it would go on in the background
        self.git("add", ".")
        self.git("commit", "-qm", "Start")


def unittests(**assertions):
    """A test file for cart.py, with a test for each."""
    cases = (f"    def test_{name}(self):\n        assert {x}\n" for name, x in assertions.items())
    return "import unittest\n\nfrom cart import *\n\n\nclass T(unittest.TestCase):\n" + "".join(
        cases
    )
