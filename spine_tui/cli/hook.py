"""`policy hook`: decides one tool call for Claude Code's PreToolUse, and fails closed.

It starts afresh for every call, so it imports as little as it can; that rules out argparse.
"""

import getopt
import json
import os
import sys
from typing import Any

from spine_tui.policy.canonical import canonical_json
from spine_tui.policy.effects import Disposition, Posture
from spine_tui.policy.errors import HookError, PolicyError
from spine_tui.policy.manifest import CLAUDE_CODE_MANIFEST, load_manifest
from spine_tui.policy.receipt import Receipt, decide

_HELP = """\
usage: spine-tui policy hook (--manifest PATH | --claude-code) [options]

Decide the tool call given as JSON on stdin. A denial or any error exits 2.

  -m, --manifest PATH  the manifest that declares the tools
  --claude-code        use the bundled manifest of Claude Code's tools
  --posture POSTURE    interactive (default), autonomous, dry_run or locked
  --inspect            also examine shell commands and file paths
  --root DIR           the project, for --inspect (default: $CLAUDE_PROJECT_DIR,
                       else the call's cwd)
  --print-manifest     print the bundled manifest of Claude Code's tools, to start your own
  -h, --help           show this help
"""
_WITH_VALUES = ["manifest=", "posture=", "root="]
_LONG_OPTIONS = [*_WITH_VALUES, "claude-code", "inspect", "print-manifest", "help"]
_MAX_PAYLOAD = 64 * 1024 * 1024
_BLOCK = 2  # the only exit code that stops the host


def main(argv: list[str]) -> int:
    try:
        return _run(_parse_options(argv))
    except BaseException as error:  # a crash or an interrupt must not let the call through
        _complain(str(error) if isinstance(error, PolicyError) else f"the hook failed: {error!r}")
        return _BLOCK


def _parse_options(argv: list[str]) -> dict[str, str]:
    try:
        pairs, extra = getopt.gnu_getopt(argv, "hm:", _LONG_OPTIONS)
    except getopt.GetoptError as error:
        raise HookError(f"{error}; see `spine-tui policy hook --help`") from error
    if extra:
        raise HookError(f"unexpected argument {extra[0]!r}; see `spine-tui policy hook --help`")
    return {{"-m": "--manifest", "-h": "--help"}.get(name, name): value for name, value in pairs}


def _run(options: dict[str, str]) -> int:
    if "--help" in options:
        _emit(_HELP.rstrip())
        return 0
    if "--print-manifest" in options:
        with open(CLAUDE_CODE_MANIFEST, encoding="utf-8") as file:  # noqa: PTH123
            _emit(file.read().rstrip())
        return 0
    if ("--manifest" in options) == ("--claude-code" in options):
        raise HookError("give either --manifest PATH or --claude-code")
    posture = options.get("--posture", Posture.INTERACTIVE)
    if posture not in list(Posture):
        raise HookError(f"unknown posture {posture!r}; use {', '.join(Posture)}")
    manifest_path = options.get("--manifest", CLAUDE_CODE_MANIFEST)
    manifest = load_manifest(manifest_path)
    payload = _read_payload()
    receipt = decide(manifest, *_call(payload), Posture(posture))
    if "--inspect" in options and receipt.disposition is not Disposition.DENY:
        from pathlib import Path

        from spine_tui.policy.host import inspect_call

        cwd = payload.get("cwd") or "."
        root = Path(options.get("--root") or os.environ.get("CLAUDE_PROJECT_DIR") or cwd).absolute()
        if stricter := inspect_call(receipt, root=root, folder=cwd, manifest_path=manifest_path):
            return _answer_host(*stricter)
    return _answer_host(receipt.disposition, _reason(receipt))


def _read_payload() -> dict[str, Any]:
    data = sys.stdin.buffer.read(_MAX_PAYLOAD + 1)
    if len(data) > _MAX_PAYLOAD:
        raise HookError(f"the payload is larger than {_MAX_PAYLOAD >> 20} MiB")
    try:
        payload = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise HookError(f"the payload on stdin is not valid JSON: {error}") from error
    if not isinstance(payload, dict):
        raise HookError("the payload on stdin must be a JSON object")
    return payload


def _call(payload: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    name, given = ("tool", "arguments") if "tool" in payload else ("tool_name", "tool_input")
    tool, arguments = payload.get(name), payload.get(given, {})
    if not isinstance(tool, str) or not tool:
        raise HookError("the payload needs a non-empty 'tool' or 'tool_name'")
    if not isinstance(arguments, dict):
        raise HookError(f"the payload's {given!r} must be a JSON object")
    return tool, arguments


def _reason(receipt: Receipt) -> str:
    asks = "needs confirmation" if receipt.disposition is Disposition.ESCALATE else "is not allowed"
    return f"{receipt.tool} {asks} when the posture is {receipt.posture} ({receipt.rationale})"


def _answer_host(disposition: Disposition, reason: str) -> int:
    # An explicit "allow" would skip the host's own prompts, so no objection is silence.
    if disposition is Disposition.DENY:
        _complain(f"denied: {reason}")
        return _BLOCK
    if disposition is Disposition.ESCALATE:
        answer = {
            "hookEventName": "PreToolUse",
            "permissionDecision": "ask",
            "permissionDecisionReason": reason,
        }
        _emit(canonical_json({"hookSpecificOutput": answer}))
    return 0


def _emit(line: str) -> None:
    # As bytes: JSON is UTF-8 whatever the locale.
    sys.stdout.buffer.write(f"{line}\n".encode())
    sys.stdout.buffer.flush()


def _complain(message: str) -> None:
    print("spine-tui:", *message.splitlines(), file=sys.stderr)
