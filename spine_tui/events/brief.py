"""How a request is understood. It decides what may be written and what counts as done."""

import re
from typing import Literal

from spine_tui.events.recorded import Recorded

Kind = Literal["answer", "repair", "change"]
# What sort of answer or change. It is empty where nobody said.
Job = Literal[
    "",
    "chat",
    "run",
    "review",
    "question",
    "fix",
    "feature",
    "tests",
    "rename",
    "wording",
    "refactor",
    "files",
    "conflict",
    "large",
]
# The lines in which a capable model states it, with whatever Markdown it puts round them.
STATED = re.compile(r"(?im)^[ \t*`#>]*(brief|forbidden)[*`]*:[ \t*`]*(.*?)[ \t*`]*$\n?")


class Briefed(Recorded):
    node_type = "DecisionTrace"
    event: Literal["briefed"] = "briefed"
    kind: Kind
    job: Job = ""
    forbidden: tuple[str, ...] = ()
    by: Literal["user", "model", "code"] = "model"
    refers_back: bool = False  # it is about what the last message was about
    skill: str = ""  # the one that a small model is given
    skill_text: str = ""
    heard: int = 0  # how many pieces of feedback it covers

    def forbids(self, path: str) -> bool:
        return any(path == x or (x[-1] == "/" and path.startswith(x)) for x in self.forbidden)

    @property
    def headline(self) -> str:
        job = f" ({self.job})" if self.job else ""
        forbidden = f"; leave {', '.join(self.forbidden)} alone" if self.forbidden else ""
        skill = f"; with the skill {self.skill}" if self.skill else ""
        return f"brief: {self.kind}{job}{forbidden}{skill}"


class KindChosen(Recorded):
    """Given with the request, or to correct its brief."""

    node_type = "ReviewAction"
    by_person = True
    template = "take it as: {kind}"
    event: Literal["kind_chosen"] = "kind_chosen"
    kind: Kind
