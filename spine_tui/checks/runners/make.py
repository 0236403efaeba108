"""A Makefile's test target. The runners that it starts read its output."""

import re
from pathlib import Path

from spine_tui.checks.project_files import read_start
from spine_tui.checks.runner import Place, Runner

_NAMES = "GNUmakefile", "makefile", "Makefile"
_RULE = re.compile(r"^(\w[\w./ -]*):(?![:=]).*(?:\n\t.*)*", re.MULTILINE)


class Make(Runner):
    rank = 9
    command = "g?make"
    cannot_start = r"No rule to make target [`'][^']*'\. |and no makefile found|\] Error 12[67]$"

    def detect(self, place: Place) -> str | None:
        text = "\n".join(read_start(place.folder / name) for name in _NAMES)
        for target in ("test", "tests", "check"):
            if re.search(rf"^([\w.-]+ +)*{target}( +[\w.-]+)* *::?(?![:=])", text, re.MULTILINE):
                return f"make {target}"
        return None

    def settings(self, path: str, text: str, command: str) -> object:
        is_makefile = Path(path).name in _NAMES or path.endswith(".mk")
        return _in_use(text, command).split() if is_makefile and _is_used(command) else None

    def starts(self, command: str, folder: Path) -> str:
        texts = (_in_use(read_start(folder / name), command) for name in _NAMES)
        return "\n".join(texts) if _is_used(command) else ""


def _is_used(command: str) -> bool:
    return bool(re.search(r"\bg?make\b", command))


def _in_use(text: str, command: str) -> str:
    """All but comments, and the rules that the command cannot lead to."""
    text = re.sub(r"(?m)^(#|\.PHONY:).*", "", text.replace("\r\n", "\n").replace("\\\n", " "))
    rules = [(set(rule[1].split()), rule[0]) for rule in _RULE.finditer(text)]
    used = [_RULE.sub("", text)]
    wanted = set(re.findall(r"[\w./-]+", f"{command} {used[0]}"))
    if rules and not any(targets & set(command.split()) for targets, _ in rules):
        wanted |= rules[0][0]
    while reached := [rule for rule in rules if rule[0] & wanted]:
        rules = [rule for rule in rules if rule not in reached]
        used += [rule for _, rule in reached]
        wanted |= set(re.findall(r"[\w./-]+", " ".join(used[-len(reached) :])))
    return "\n".join(used)
