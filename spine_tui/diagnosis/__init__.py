"""Causes against evidence. It may import `tools`, `context` and all below them."""
