"""Ranks the places where a model would have written otherwise, and makes patches of that. Pure."""

import difflib
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from spine_tui.llm.line_ends import finished_lines
from spine_tui.llm.provider import Step
from spine_tui.workflow.repair.lines import begins_a_line, first_letter, line_around
from spine_tui.workflow.repair.mutations import REACH, enclosures, rearrangements, substitutions

_OWN_WEIGHT = 0.3  # how much a surprising token lifts its rivals
_LINE_WEIGHT = 2.0
_NEGATION_ODDS = -7.0  # where the model does not list it
_DELETION_ODDS = -5.0
_NO_WRITING = 1.5  # a patch that is ready costs a fraction of a branch
_REARRANGED = 4.0  # that the model's token fits code which is there is seldom chance
_ENCLOSED = 0.5
_AS_A_GUARD = -1.5
_LEXEME = re.compile(r"\s+|\w+|[-+*/%<>=!&|^~]+|.")
_CONDITION = re.compile(r"(\s*(?:\} )?(?:else )?(?:if|elif|while)\b ?)(\S.*?)(\s*\{)?")
_SIMPLE = re.compile(r"[\w.]+(\([^()]*\))?")
_IS_COMMENT = re.compile(r"\s*(#|//|/\*|\"\"\"|''')")


@dataclass(frozen=True)
class BranchPoint:
    score: float
    offset: int
    forced: str = ""  # for the model to write on from
    ready: str | None = None  # the whole text, where no more needs writing


def ranked_points(
    text: str, steps: Sequence[Step], weight_at: Callable[[int], float], negation: str
) -> list[BranchPoint]:
    """`weight_at` an offset is 0 where nothing should change, such as in a comment."""
    points: list[BranchPoint] = []
    names = sorted({w[0] for w in re.finditer(r"\w+", text) if weight_at(w.start())})
    for step, following in zip(
        steps, [*(s.offset for s in steps[1:]), steps[-1].offset + 1] if steps else [], strict=True
    ):
        own = text[step.offset : following]
        start, end = line_around(text, step.offset)
        for rival, odds in step.rivals:
            # A rival for the break after a line is about that line, unless it breaks too.
            on_this_line = "\n" in own and "\n" not in rival and text[step.offset] == "\n"
            weight = weight_at(step.offset - 1 if on_this_line else first_letter(text, step.offset))
            if not weight or "\ufffd" in rival or "`" in rival or _IS_COMMENT.match(rival):
                continue
            score = odds - _OWN_WEIGHT * step.odds + _LINE_WEIGHT * math.log(weight)
            if rival.startswith("\n") and text[start : step.offset].strip() and "\n" not in own:
                points.append(
                    BranchPoint(score, step.offset, ready=text[: step.offset] + text[end:])
                )
            elif not _only_spacing(own, rival) or _begins_a_number(text, step.offset, rival):
                points.append(BranchPoint(score, step.offset, rival))
                for bonus, ready in (
                    (_NO_WRITING, substitutions(text, step.offset, rival, names)),
                    (_ENCLOSED, enclosures(text, step.offset, rival)),
                    (_REARRANGED, rearrangements(text, step.offset, rival)),
                ):
                    points += (
                        BranchPoint(score + bonus, step.offset, ready=each) for each in ready
                    )
        if own.strip() and begins_a_line(text, step.offset):
            points += _line_moves(text, step, weight_at(first_letter(text, step.offset)), negation)
    return sorted(points, key=lambda point: -point.score)


def patches(text: str, point: BranchPoint, written: str) -> Iterator[str]:
    """The smallest reading of a branch first: its first difference, its line, a new line."""
    head = text[: point.offset]
    block, _ = finished_lines(head, written)
    if (
        "\n" not in written.lstrip()
        or not block.strip()
        or _IS_COMMENT.match(block)
        or "```" in block
    ):
        return
    breaks = "\n" in written[: len(written) - len(written.lstrip())]
    start, end = line_around(text, first_letter(text, point.offset) if breaks else point.offset)
    before, old, after, new = text[:start], text[start:end], text[end:], block.partition("\n")[0]
    if breaks and head.rpartition("\n")[2].strip() and start <= point.offset:
        return
    if old.startswith("```"):
        yield f"{before}{block}\n{old}{after}"
        return
    following = after.split("\n")
    for index, line in enumerate(following[: REACH + 1]):
        if line == new:  # the model wants a later line here
            yield before + "\n".join([new, *following[1:index], old, *following[index + 1 :]])
    if new.strip() == after.strip().partition("\n")[0].strip():
        yield before + after.lstrip("\n")
        return
    new += "".join(re.findall(r"\s+(?:#|//) .*$", old)) if not re.search(r"\s(#|//) ", new) else ""
    lines = [*single_changes(old, new)[:1], new]
    # Half of a move leaves the moved words there twice, which may pass but reads badly.
    if _lexemes(lines[0]) - (_lexemes(old) | _lexemes(new)):
        lines.reverse()
    yield from (before + line + after for line in lines)
    is_variant = new.strip().startswith(old.strip()[: len(old.strip()) * 7 // 10])
    if "\n" in block or not is_variant:
        yield f"{before}{block}\n{old}{after}"


def as_a_guard(
    text: str, steps: Sequence[Step], point: BranchPoint, written: str
) -> list[BranchPoint]:
    """Another condition for an `if` may be one that is missing before it, with its own block."""
    start = line_around(text, point.offset)[0]
    at = first_letter(text, start)
    opening = [step.offset for step in steps if start <= step.offset <= at][-1:]
    if point.offset <= at or not text.startswith(("if ", "if("), at) or "\n" not in written:
        return []
    condition = written.partition("\n")[0]
    return [
        BranchPoint(point.score + _AS_A_GUARD, o, text[o : point.offset] + condition)
        for o in opening
    ]


def single_changes(old: str, new: str) -> list[str]:
    ours, theirs = _LEXEME.findall(old), _LEXEME.findall(new)
    matcher = difflib.SequenceMatcher(None, ours, theirs, autojunk=False)
    changes = (
        [op for op in matcher.get_opcodes() if op[0] != "equal"] if matcher.ratio() > 0.4 else []
    )
    return ["".join(ours[:i] + theirs[k:m] + ours[j:]) for _, i, j, k, m in changes]


def _lexemes(line: str) -> Counter[str]:
    return Counter(filter(str.strip, _LEXEME.findall(line)))


def _line_moves(text: str, step: Step, weight: float, negation: str) -> list[BranchPoint]:
    """Leaving a line out, and turning its condition round. The model's surprise ranks them."""
    start, end = line_around(text, first_letter(text, step.offset))
    line = text[start:end]
    if not weight or line.startswith("```"):
        return []
    prior = -_OWN_WEIGHT * step.odds + _LINE_WEIGHT * math.log(weight)
    moves = [BranchPoint(_DELETION_ODDS + prior, step.offset, ready=text[:start] + text[end + 1 :])]
    if negated := _negated(line, negation):
        ready = text[:start] + negated + text[end:]
        moves.append(BranchPoint(_NEGATION_ODDS + prior, step.offset, ready=ready))
    return moves


def _negated(line: str, negation: str) -> str:
    """A word such as `not` covers a whole comparison, and a sign only the operand after it."""
    if not (found := _CONDITION.fullmatch(line)):
        return ""
    head, condition, tail = found[1], found[2], found[3] or ""
    if negation.endswith(" "):
        bare = condition.removeprefix(negation)
        return head + (negation * (bare == condition) + bare) + tail
    depths = [*accumulate((letter == "(") - (letter == ")") for letter in condition)]
    if condition[0] == "(" and 0 in depths and (not tail or depths.index(0) == len(depths) - 1):
        close = depths.index(0)
        head, condition, tail = f"{head}(", condition[1:close], condition[close:] + tail
    bare = condition.removeprefix(negation)
    if _SIMPLE.fullmatch(bare):
        return head + (negation * (bare == condition) + bare) + tail
    return f"{head}{negation}({condition}){tail}"


def _begins_a_number(text: str, offset: int, rival: str) -> bool:
    """Most tokenizers join a space to the word after it, but leave it alone before a digit."""
    return rival == text[offset] == " " and not begins_a_line(text, offset)


def _only_spacing(own: str, rival: str) -> bool:
    """Such a rival would cost a branch to arrive at the same code."""
    if "\n" in own and "\n" in rival:
        return own.rpartition("\n")[2] == rival.rpartition("\n")[2] or rival.count("\n") > 1
    return own.replace("'", '"').strip() == rival.replace("'", '"').strip() or not rival.strip()
