"""The second stage: decides by what a call would actually do. It can only tighten a receipt."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from spine_tui.policy import patterns
from spine_tui.policy.denied_paths import DeniedPaths
from spine_tui.policy.effects import Disposition, Effect, Posture, most_restrictive
from spine_tui.policy.manifest import Manifest
from spine_tui.policy.paths import Place, locate, locate_word
from spine_tui.policy.reach import reaches
from spine_tui.policy.rules import Rules
from spine_tui.policy.shell.analysis import Analysis, Part, analyse, describe
from spine_tui.policy.shell.words import UNKNOWN

_Places = Mapping[tuple[Part, str], frozenset[Place]]  # for each path that each part names
_NO_RULES = Rules()


@dataclass(frozen=True)
class Ruling:
    disposition: Disposition
    reason: str
    effect: Effect
    grantable: bool  # whether an allow rule could ever cover the call
    network: bool  # whether it needs the network, once allowed


def rule_on_command(
    command: str, *, root: Path, posture: Posture, rules: Rules, sandboxed: bool
) -> Ruling:
    analysis = analyse(command)
    reached = reaches(command, analysis, root, rules)
    for reach in (reach for reach in reached if reach.certain):
        reason = f"`{reach.part.text}` reaches `{reach.rule}`, which a deny rule covers"
        return _ruling(analysis, Disposition.DENY, reason, grantable=False)
    if ruling := _overriding(command, analysis, posture, rules):
        return ruling
    confined = sandboxed and posture is Posture.AUTONOMOUS
    # A rule never lifts the read-only postures, and one with no wildcard may be the whole line.
    allow = () if posture.read_only else rules.allow
    if "*" not in command and command.strip() in allow:
        return _ruling(analysis, Disposition.ALLOW, "an allow rule covers it")
    places = _locate_paths(analysis, root)
    for part in analysis.parts:
        granted = [pattern for pattern in allow if patterns.allows(pattern, part)]
        if objection := _objection(part, places, granted, confined=confined):
            return _ask(analysis, objection, posture)
        for reach in (reach for reach in reached if reach.part == part and not granted):
            doubt = f"`{part.text}` could reach `{reach.rule}`, which a deny rule covers"
            return _ask(analysis, doubt, posture)
    if analysis.effect is Effect.READ:
        return _ruling(analysis, Disposition.ALLOW, analysis.reason)
    why = "the sandbox confines it" if confined else "an allow rule covers it"
    return _ruling(analysis, Disposition.ALLOW, f"{analysis.reason}; {why}")


def rule_on_check(
    command: str,
    *,
    root: Path,
    posture: Posture,
    rules: Rules,
    approved: bool,
    exposed: bool = False,
) -> Ruling:
    """For one of the project's own checks; `approved` says that the user has accepted them.

    `exposed` says that there is no sandbox, and that the user has not accepted that.
    """
    analysis = analyse(command)
    if ruling := _overriding(command, analysis, posture, rules):
        return ruling
    if posture.read_only:
        return _ask(analysis, "the project's checks run its code", posture)
    if any(patterns.allows(pattern, part) for pattern in rules.allow for part in analysis.parts):
        rules = Rules(rules.allow, rules.deny)  # the checks may read what the model may not
        ruling = rule_on_command(command, root=root, posture=posture, rules=rules, sandboxed=False)
        if ruling.disposition is Disposition.ALLOW:
            return ruling
    if exposed:
        return _ask(analysis, "the checks run code that the model wrote", posture)
    if approved or posture is Posture.AUTONOMOUS:
        ruling = _ruling(analysis, Disposition.ALLOW, "it is one of the project's checks")
        # The network is only ever granted by a person.
        return replace(ruling, network=ruling.network and approved)
    return _ask(analysis, "the project's checks have not been approved yet", posture)


def rule_on_file(
    path: str, *, root: Path, write: bool, posture: Posture, rules: Rules = _NO_RULES
) -> Ruling:
    place = locate(path, root)
    denied = DeniedPaths(root, rules.unreadable + rules.unwritable * write)
    if place is Place.UNKNOWN:
        refusal = f"{path!r} is not a valid path"
    elif place is Place.OUTSIDE:
        refusal = f"{path} leads outside the project"
    elif write and place is Place.PROTECTED:
        refusal = f"{path} is under .git or .spine, which file tools never change"
    elif rule := denied.rule_for(path):
        refusal = f"a deny rule covers `{rule}`"
    elif write and posture.read_only:
        refusal = f"{posture} allows only reading"
    else:
        refusal = ""
    return Ruling(
        Disposition.DENY if refusal else Disposition.ALLOW,
        refusal or f"{path} is inside the project",
        Effect.WRITE if write else Effect.READ,
        grantable=False,
        network=False,
    )


def rule_on_foreign_tool(
    manifest: Manifest,
    tool: str,
    subject: str,
    posture: Posture,
    allow: tuple[str, ...],
    deny: tuple[str, ...],
) -> Ruling:
    """For a tool that runs elsewhere: neither the sandbox nor undo covers it."""

    def matching(rules: tuple[str, ...]) -> bool:
        stems = (rule.casefold().removesuffix(" *") for rule in rules)
        return any(fnmatchcase(subject.casefold(), stem) for stem in stems)

    declared = manifest.tools.get(tool)
    effect = most_restrictive(declared.effects) if declared else Effect.EXECUTE
    confirm = effect is Effect.DESTRUCTIVE or bool(declared and declared.require_confirmation)
    permitted = (declared and declared.permitted_postures) or tuple(Posture)
    if matching(deny):
        disposition, reason = Disposition.DENY, "a deny rule matches"
    elif posture not in permitted or (posture.read_only and effect is not Effect.READ):
        disposition, reason = Disposition.DENY, f"it is not permitted in {posture}"
    elif not confirm and (effect is Effect.READ or matching(allow)):
        disposition, reason = Disposition.ALLOW, f"it is declared as {effect}, or a rule allows it"
    else:
        disposition = Disposition.ESCALATE
        reason = f"it is declared as {effect}" if declared else "its effects are not declared"
    return Ruling(disposition, reason, effect, grantable=not confirm, network=False)


def suggest_patterns(command: str) -> tuple[str, ...]:
    """What "always allow" would store; empty when no rule could cover the command."""
    analysis = analyse(command)
    # A pattern for a command whose code is not in its words would allow anything.
    if _hazard(analysis) or any(p.runs_input or UNKNOWN in p.words[0] for p in analysis.parts):
        return ()
    wanted = [
        part
        for part in analysis.parts
        if part.effect is not Effect.READ or part.elevated or any(map(_may_leave, part.paths))
    ]
    suggestions: list[str] = []
    for part in wanted or analysis.parts:
        exact = not wanted or any(_may_leave(path) and UNKNOWN not in path for path in part.paths)
        if exact or not any(patterns.allows(pattern, part) for pattern in suggestions):
            suggestions.append(patterns.suggest(part, exact=exact))
    return tuple(dict.fromkeys(suggestions))


def find_hazard(command: str, *, root: Path, folder: str = ".") -> str | None:
    """The reason, if there is one, that even a lenient host should ask about this command."""
    analysis = analyse(command)
    places = _locate_paths(analysis, root, folder)
    trespasses = (_trespass(part, path, found) for (part, path), found in places.items())
    return _hazard(analysis) or next(filter(None, trespasses), None)


def _locate_paths(analysis: Analysis, root: Path, start: str = ".") -> _Places:
    return {
        (part, path): frozenset(
            place
            for folder in part.folders
            for place in locate_word(path, _below(start, folder), root)
        )
        for part in analysis.parts
        for path in part.paths
    }


def _below(start: str, folder: str) -> str:
    return folder if folder.startswith("~") else os.path.join(start, folder)  # noqa: PTH118


def _may_leave(path: str) -> bool:
    return path.startswith(("/", "~")) or UNKNOWN in path or ".." in path.split("/")


def _overriding(command: str, analysis: Analysis, posture: Posture, rules: Rules) -> Ruling | None:
    """The rulings that no allow rule or approval changes."""
    for pattern in rules.deny:
        if pattern == command.strip() or any(patterns.denies(pattern, p) for p in analysis.parts):
            reason = f"the deny rule `{pattern}` matches"
            return _ruling(analysis, Disposition.DENY, reason, grantable=False)
    hazard = _hazard(analysis)
    return _ask(analysis, hazard, posture, grantable=False) if hazard else None


def _hazard(analysis: Analysis) -> str | None:
    if analysis.effect is Effect.DESTRUCTIVE:
        return analysis.reason
    if not analysis.parseable:
        return "the command could not be parsed with certainty"
    return "it runs code that it downloads" if analysis.runs_download else None


def _objection(part: Part, places: _Places, granted: list[str], *, confined: bool) -> str | None:
    """Why this part needs a person, given the allow rules that match it."""
    for path in part.paths:
        trespass = _trespass(part, path, places[part, path])
        if trespass and not any(patterns.names_path(pattern, path) for pattern in granted):
            return trespass
    if granted:
        return None
    if part.elevated:
        return f"`{part.text}` runs as another user"
    if part.effect in (Effect.NETWORK, Effect.SPAWN):
        return describe(part)
    if part.network:
        return f"`{part.text}` needs the network"
    if confined:
        return None
    if part.effect is not Effect.READ:
        return describe(part)
    if any(Place.UNKNOWN in places[part, path] for path in part.paths):
        return f"`{part.text}` reads files that are named only when it runs"
    return None


def _trespass(part: Part, path: str, places: frozenset[Place]) -> str | None:
    shown = path.replace(UNKNOWN, "…")
    if Place.OUTSIDE in places:
        return f"`{part.text}` reaches outside the project: {shown}"
    if Place.PROTECTED in places and part.effect is Effect.WRITE:
        return f"`{part.text}` may change .git or .spine: {shown}"
    return None


def _ask(analysis: Analysis, reason: str, posture: Posture, *, grantable: bool = True) -> Ruling:
    if posture.read_only:
        reason = f"{reason}, and {posture} allows only reading inside the project"
    disposition = Disposition.DENY if posture.read_only else Disposition.ESCALATE
    return _ruling(analysis, disposition, reason, grantable=grantable)


def _ruling(
    analysis: Analysis, disposition: Disposition, reason: str, *, grantable: bool = True
) -> Ruling:
    network = any(part.network for part in analysis.parts)
    return Ruling(disposition, reason, analysis.effect, grantable, network)
