"""The model's tools, and the one path for effects with their receipts.

It may import `settings` and all below it.
"""
