"""Finds, runs and compares a project's tests. It may import `editing` and all below it."""
