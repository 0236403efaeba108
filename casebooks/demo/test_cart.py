import unittest

from cart import apply_discount, subtotal, total


class CartTest(unittest.TestCase):
    def test_subtotal(self):
        self.assertEqual(subtotal([(2.5, 2), (10, 1)]), 15)

    def test_apply_discount(self):
        self.assertEqual(apply_discount(200, 10), 180)

    def test_total_without_discount(self):
        self.assertEqual(total([(19.99, 3)]), 59.97)

    def test_total_with_discount(self):
        self.assertEqual(total([(40, 1), (5, 2)], percent=20), 40)
