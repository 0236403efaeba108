"""Rewrites of one place, and the search over tokens. It may import `workflow` and what it may."""
