"""Knows secrets by value and by shape, and masks them. docs/secrets.md describes it."""
