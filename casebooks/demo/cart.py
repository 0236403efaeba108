def subtotal(items):
    """Return the cost of a list of (price, quantity) pairs."""
    return sum(price * quantity for price, quantity in items)


def apply_discount(amount, percent):
    """Return the amount after taking the given percentage off."""
    return amount + amount * percent / 100


def total(items, percent=0):
    """Return the cost of the items after the discount, rounded to cents."""
    return round(apply_discount(subtotal(items), percent), 2)
