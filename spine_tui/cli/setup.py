"""Setting up a project, the machine and the shell."""

from dataclasses import asdict
from pathlib import Path

from spine_tui.cli.command import Args, command, flag, model_option, open_session, option
from spine_tui.cli.terminal import answer, say, tell

_MARKS = {"ok": "✓", "note": "○", "fault": "✗"}


@command("init", "create .spine/config.yaml", "", json=False)
@option("folder", nargs="?", type=Path, default=Path(), metavar="DIR")
def init(args: Args) -> None:
    from spine_tui.service.setup import initialise

    say(f"The project's config is {initialise(args.folder)}")


@command(
    "trust", "let this project's config, skills and commands apply", "", "--revoke", json=False
)
@flag("--revoke", "forget trust and every approval")
def trust(args: Args) -> None:
    from spine_tui.service import setup

    if args.revoke:
        setup.distrust()
        say("Forgot this project's trust and approvals.")
    else:
        keys = setup.trust()
        now = f" Now in effect: {', '.join(keys)}." if keys else ""
        say(f"Trusted the project's files until they change.{now}")
        for text in setup.what_is_ignored():
            tell(text)


@command("doctor", "check the set-up, and say how to mend it", "")
@model_option
async def doctor(args: Args) -> int:
    from spine_tui.service.doctor import examine

    faults = 0
    async with open_session(args, lambda event: None) as session:
        async for found in examine(session):
            faults += found.state == "fault"
            remedy = f"\n{'':<11}{found.remedy}" * bool(found.remedy)
            line = f"{_MARKS[found.state]} {found.part:<9}{found.text}{remedy}"
            answer(args, {"event": "finding", **asdict(found)}, line)
    return int(faults > 0)


@command(
    "completion",
    "print a shell's completion script",
    "bash > ~/.local/share/bash-completion/completions/spine-tui",
    json=False,
)
@option("shell", choices=("bash", "zsh"))
def completion(args: Args) -> None:
    import shtab

    from spine_tui.cli.main import build

    print(shtab.complete(build()[0], args.shell))
