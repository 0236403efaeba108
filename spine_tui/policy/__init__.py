"""Pure decisions about effects. docs/policy.md describes this API.

It may import only `errors`, the standard library and tree-sitter.
"""

from spine_tui.policy.effects import Disposition, Effect, Posture, most_restrictive, transition
from spine_tui.policy.errors import HookError, ManifestError, PolicyError, PostureError
from spine_tui.policy.manifest import load_manifest
from spine_tui.policy.receipt import decide

__all__ = [
    "Disposition",
    "Effect",
    "HookError",
    "ManifestError",
    "PolicyError",
    "Posture",
    "PostureError",
    "decide",
    "load_manifest",
    "most_restrictive",
    "transition",
]
