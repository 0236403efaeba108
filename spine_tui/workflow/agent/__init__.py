"""The tool loop. It may import `workflow` and what it may."""
