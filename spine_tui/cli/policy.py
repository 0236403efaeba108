"""`policy validate-manifest`, `classify`, `explain` and `version`."""

import argparse
import importlib.metadata
import json
import sys

from spine_tui.policy import Effect, ManifestError, load_manifest
from spine_tui.policy.canonical import canonical_json
from spine_tui.policy.shell.analysis import analyse


def validate_manifest(args: argparse.Namespace) -> int:
    try:
        manifest = load_manifest(args.path)
    except ManifestError as error:
        print(f"invalid: {error}", file=sys.stderr)
        return 1
    for tool in manifest.tools.values():
        if Effect.DESTRUCTIVE in tool.effects and not tool.require_confirmation:
            print(
                f"warning: tool {tool.name!r} is destructive and will run without asking; "
                'set "require_confirmation": true',
                file=sys.stderr,
            )
    print(f"valid: {args.path}")
    return 0


def classify(args: argparse.Namespace) -> int:
    tool = load_manifest(args.manifest).definition(args.tool)
    classification = {
        "tool": tool.name,
        "effects": tool.effects,
        "most_restrictive": tool.effects[0],
        "rationale": tool.rationale,
    }
    print(canonical_json(classification))
    return 0


def explain(args: argparse.Namespace) -> int:
    analysis = analyse(" ".join(args.command))
    if args.json:
        fields = {"effect": analysis.effect, "effects": analysis.effects, "reason": analysis.reason}
        print(json.dumps(fields))
        return 0
    print(f"{analysis.effect}: {analysis.reason}")
    if len(analysis.parts) > 1:
        for part in analysis.parts:
            print(f"  {part.effect:<12} {part.text}")
    return 0


def version(args: argparse.Namespace) -> int:
    print(importlib.metadata.version("spine-tui"))
    return 0
