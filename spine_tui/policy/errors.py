"""What the policy layer raises."""

from spine_tui.errors import SpineError


class PolicyError(SpineError):
    """The base of every policy error."""


class ManifestError(PolicyError):
    """A manifest is invalid, or does not declare the tool that was called."""


class PostureError(PolicyError):
    """A change of posture is not allowed."""


class HookError(PolicyError):
    """The hook was given a payload that is not a tool call."""
