"""The list from which a capable model picks a skill: names and descriptions, within a cap."""

from collections.abc import Collection

from spine_tui.context.budget import Need, Piece
from spine_tui.settings.skills import Skill

MAX_CHARACTERS = 8000
_HEADING = "Skills. If one fits the request, load it with the skill tool first, and follow it:"
_LENGTHS = (1024, 512, 384, 256, 192, 160, 128, 96, 64, 32, 0)


def skill_list(skills: Collection[Skill]) -> list[Piece]:
    """Long descriptions are cut first. With little room, only the names stay, and then nothing."""
    if not skills:
        return []
    forms = [*dict.fromkeys(_listing(skills, length) for length in _LENGTHS)]
    fitting = [form for form in forms if len(form) <= MAX_CHARACTERS]
    fitting = fitting or [forms[-1][:MAX_CHARACTERS].rpartition("\n")[0]]
    kept = dict.fromkeys([fitting[0], *fitting[-3::2], fitting[-1], ""])
    return [Piece("the skills", (*kept,), Need.GIVEN)]


def _listing(skills: Collection[Skill], length: int) -> str:
    lines = (f"- {s.name}: {s.description[:length]}".rstrip(": ") for s in skills)
    return "\n".join([_HEADING, *lines])
