"""Starting work, answering its gates, and taking it back.

It may import `service` and what it may.
"""
