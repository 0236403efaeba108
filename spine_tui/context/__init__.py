"""Prompts that fit the window, and the one way to ask a model.

It may import `settings` and all below it.
"""
