"""The command line: one module for each group of commands. It may import any package.

`--help` loads all of those modules, so they import anything heavy only inside their functions.
"""
