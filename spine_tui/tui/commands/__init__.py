"""The slash commands, each one decorated function, and what they act on."""

from spine_tui.tui.commands import conversation, project, work  # noqa: F401 (they declare them)
