"""A project's files: listing, saved copies, working copies and git.

It may import `process` and all below it.
"""
