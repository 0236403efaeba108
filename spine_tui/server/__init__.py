"""The HTTP API and GitHub's webhook. It may import `service` and all below it."""
