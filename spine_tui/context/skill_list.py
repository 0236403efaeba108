"""The list from which a capable model picks a skill: names and descriptions, within a cap."""

from collections.abc import Collection

from spine_tui.context.budget import Need, Piece
from spine_tui.settings.skills import Skill

MAX_CHARACTERS, _LEAST_CHARACTERS = 8000, 1000
_HEADING = "Skills. If one fits the request, load it with the skill tool first, and follow it:"
_LENGTHS = (1024, 512, 384, 256, 192, 160, 128, 96, 64, 32, 0)


def skill_list(skills: Collection[Skill]) -> list[Piece]:
    """Long descriptions are cut first. With little room, only names stay."""
    if not skills:
        return []
    forms = [*dict.fromkeys(_listing(skills, length) for length in _LENGTHS)]
    fitting = [form for form in forms if len(form) <= MAX_CHARACTERS]
    fitting = fitting or [forms[-1][:MAX_CHARACTERS].rpartition("\n")[0]]
    least = f"{forms[-1]}\n"[:_LEAST_CHARACTERS].rpartition("\n")[0]
    return [Piece("the skills", (*dict.fromkeys([*fitting, least]),), Need.OFFERED)]


def _listing(skills: Collection[Skill], length: int) -> str:
    lines = (f"- {s.name}: {s.description[:length]}".rstrip(": ") for s in skills)
    return "\n".join([_HEADING, *lines])
