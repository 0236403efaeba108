"""Classifying commands and calls, and replaying receipts."""

from pathlib import Path

from spine_tui.cli.command import Args, Command, command, option
from spine_tui.cli.terminal import answer, tell
from spine_tui.cli.work import recovered_history
from spine_tui.errors import SpineError
from spine_tui.policy import Effect, ManifestError, load_manifest
from spine_tui.policy.canonical import canonical_json

GROUP = Command(
    "policy",
    "classify commands and calls, and replay receipts",
    ["explain -- 'git ls-files | xargs rm'", "replay 8469e7"],
)


@command("policy explain", "classify a shell command, not run it")
@option("command", nargs="+", metavar="COMMAND")
def explain(args: Args) -> None:
    from spine_tui.policy.shell.analysis import analyse

    found = analyse(" ".join(args.command))
    parts = [f"\n  {part.effect:<12} {part.text}" for part in found.parts if len(found.parts) > 1]
    fields = {"effect": found.effect, "effects": found.effects, "reason": found.reason}
    answer(args, fields, f"{found.effect}: {found.reason}{''.join(parts)}")


@command("policy classify", "show a tool's declared effects", json=False)
@option("tool", metavar="TOOL")
@option("-m", "--manifest", type=Path, required=True, metavar="PATH")
def classify(args: Args) -> None:
    tool = load_manifest(args.manifest).definition(args.tool)
    effects = {"effects": tool.effects, "most_restrictive": tool.effects[0]}
    print(canonical_json({"tool": tool.name, **effects, "rationale": tool.rationale}))


@command("policy validate-manifest", "check a manifest", json=False)
@option("path", metavar="PATH")
def validate_manifest(args: Args) -> int:
    try:
        manifest = load_manifest(args.path)
    except ManifestError as error:
        tell(f"invalid: {error}")
        return 1
    for tool in manifest.tools.values():
        if Effect.DESTRUCTIVE in tool.effects and not tool.require_confirmation:
            tell(
                f"warning: tool {tool.name!r} is destructive and will run without asking; "
                'set "require_confirmation": true'
            )
    print(f"valid: {args.path}")
    return 0


@command("policy replay", "decide a recorded call again")
@option("hash", metavar="HASH")
async def replay(args: Args) -> int:
    async with recovered_history(args) as history:
        if history is None:
            raise SpineError("There is no ledger here, so there are no receipts to replay.")
        result = await history.replay(await history.find_receipt(args.hash))
    written, differences = result.written, result.differences
    fields = {"hash": written.hash, "receipt": written.receipt, "matches": not differences}
    verdict = "\n".join(differences) or "replay matches: the same decision and hash"
    text = f"{written.hash}\n{written.headline}\n{verdict}"
    answer(args, {**fields, "differences": differences}, text)
    return int(bool(differences))


@command("policy version", "print the version", json=False)
def version(args: Args) -> None:
    import importlib.metadata

    print(importlib.metadata.version("spine-tui"))


HOOK = Command("policy hook", "decide one Claude Code tool call")  # `__main__` runs it
