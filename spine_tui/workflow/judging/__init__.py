"""Accepts, trims and verifies a patch. It may import `workflow` and what it may."""
