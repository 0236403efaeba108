"""Fault localisation: ranks the code that a task points at.

It may import `events` and all below it.
"""
