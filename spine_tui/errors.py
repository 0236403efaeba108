"""The base of every error that a user is meant to read."""


class SpineError(Exception):
    """Its text names the cause and the next step; front ends show it with no traceback."""
