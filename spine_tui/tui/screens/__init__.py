"""The app's screens: the main one, and those that open over it.

It may import `tui` and what it may.
"""
