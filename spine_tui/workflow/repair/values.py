"""A few values from the failing run, at a suspect's likeliest lines. Pure."""

import keyword
import re
from collections.abc import Iterator, Mapping, Sequence

from spine_tui.checks.logpoints import Logged, Logpoint
from spine_tui.context.excerpt import Excerpt
from spine_tui.workflow.repair.lines import STRING

_MAX_POINTS, _MAX_NAMES = 40, 8
_LINES_SHOWN, _VALUES_ON_A_LINE = 2, 4
_MAX_VALUE, _MAX_CODE = 70, 90  # characters
_CHAIN = re.compile(r"(?<![\w$.])([A-Za-z_$][\w$]*(?:\.[A-Za-z_$][\w$]*)*)(\s*\(|\s*=(?![=>]))?")
_NOT_VALUES = {*keyword.kwlist, "null", "undefined", "true", "false", "this", "self", "cls"}


def logpoints_in(part: Excerpt, weights: Mapping[int, float]) -> list[Logpoint]:
    """The first is for the arguments, where the body begins. The rest go by their weights."""
    lines = dict(enumerate(part.code.split("\n"), part.first_line))
    body = part.first_line + part.opening.count("\n") + 1
    run = sorted(number for number in lines.keys() & weights.keys() if number >= body)
    if not run:
        return []
    header = part.symbol.header if part.symbol else lines[part.first_line]
    arguments = re.findall(r"[A-Za-z_$][\w$]*", STRING.sub("", header).partition("(")[2])
    wanted = {run[0]: [name for name in arguments if name not in _NOT_VALUES]}
    for number in sorted(run, key=lambda number: (-weights[number], -number))[:_MAX_POINTS]:
        wanted.setdefault(number, []).extend(_read_by(lines[number]))
    path = part.target.path
    return [Logpoint(path, n, [*dict.fromkeys(names)][:_MAX_NAMES]) for n, names in wanted.items()]


def described(part: Excerpt, points: Sequence[Logpoint], logged: Sequence[Logged]) -> str:
    """The last call, which is the nearest to the failure."""
    began = max((index for index, each in enumerate(logged) if each.point == 0), default=0)
    latest = dict(logged[began:])
    told, sentences = set[str](), dict[int, str]()
    for index, point in enumerate(points):
        known = latest.get(index, {}).items()
        facts = [f"{name} = {value}" for name, value in known if len(value) <= _MAX_VALUE]
        facts = [fact for fact in facts if fact not in told][:_VALUES_ON_A_LINE]
        if facts and len(sentences.keys() - {points[0].line}) < _LINES_SHOWN:
            told.update(facts)
            code = part.code.split("\n")[point.line - part.first_line].strip()[:_MAX_CODE]
            place = f"At `{code}`" if index else "At the start"
            sentences[point.line] = f"{place}: {', '.join(facts)}"
    return "\n".join(sentences[line] for line in sorted(sentences))


def _read_by(line: str) -> Iterator[str]:
    """Of a method's call, its object. Nothing that the line only assigns."""
    for chain, after in _CHAIN.findall(STRING.sub("''", line)):
        name = chain.rpartition(".")[0] if after.endswith("(") else chain
        if name and name not in _NOT_VALUES and not after.endswith("="):
            yield name
