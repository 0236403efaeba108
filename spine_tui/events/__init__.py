"""The stored types, their fold into a piece of work, and their log.

It may import `recall`, `checks` and all below them.
"""
