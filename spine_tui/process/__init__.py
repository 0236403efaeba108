"""Other processes: the shell, the sandbox and our own children.

It may import only `errors` and `cancellation`.
"""
