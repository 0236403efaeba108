"""The terminal app. It may import `service` and all below it."""
