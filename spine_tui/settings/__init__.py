"""Config and trust. It may import `events` and all below it."""
