"""A typed line, carried out: `/spine` commands and plain answers, the same in every front end."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from spine_tui.errors import SpineError
from spine_tui.events.cases import Mark
from spine_tui.service.cases import casebook_folder, casebooks
from spine_tui.service.cases.cases import Cases, CaseView

HELP = """\
/spine PROBLEM                 open a case; then answer in your own words, or "I don't know"
/spine add-cause TEXT          add a cause, or bring back one that you ruled out
/spine rule-out C2 [REASON]    rule a cause out
/spine cell C2 Q1 MARK         correct a cell: supports, contradicts or neutral
/spine answer Q1 TEXT          correct an answer
/spine show                    show the case, and go on if it was interrupted
/spine list                    list the cases that are kept
/spine resume [ID | NAME]      go on with one; by default the latest that is unsolved
/spine save [NAME]             save it as it is now; quote a name that has spaces
/spine load NAME               carry on a copy of any casebook, as a new case
/spine setup [DIR]             show or set the save folder
/spine auto-save on | off      keep every new case, as is the default, or none
/spine --temporary PROBLEM     open a case that leaves no file"""

_COMMAND = re.compile(r"/spine(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)
# One word, a path or a quoted name, so that "load balancer returns 502" is still a problem.
_NAME = r"""(?:\s+(\S+|["'].*["']|[/~.].*))?"""
_CAUSE, _QUESTION = r"\s+c?(\d{1,6})\b", r"\s+q?(\d{1,6})\b"
_NEVER_A_PROBLEM = re.compile(r"(add-cause|rule-out|auto-save|(cell|answer)\s+[cq]\d+)\b", re.I)
_MARKS: dict[str, Mark] = {"s": "supports", "c": "contradicts", "n": "neutral"}


@dataclass(frozen=True)
class Done:
    view: CaseView | None = None  # the case that is current now; None leaves it as it was
    message: str = ""
    loaded: bool = False  # its history was not sent to the listener: see `Cases.events`
    goes_on: bool = False  # once that is shown, `Cases.resume` is due


def is_command(line: str) -> bool:
    return _COMMAND.fullmatch(line.strip()) is not None


async def carry_out(cases: Cases, line: str, case_id: str | None) -> Done:
    """`case_id` is the current case, if there is one."""

    def current() -> str:
        if case_id is None:
            raise SpineError("No case is open. Open one with `/spine PROBLEM`, or load one.")
        return case_id

    command = _COMMAND.fullmatch(line.strip().removeprefix("\ufeff"))
    if command is None:
        return Done(await cases.answer(current(), line))
    text = command[1] or "help"
    steps: dict[str, Callable[..., Awaitable[CaseView]]] = {
        r"show": lambda: cases.resume(current()),
        r"--temporary\b(.*)": lambda problem: cases.open(problem, temporary=True),
        r"add-cause\s+(.+)": lambda cause: cases.add_cause(current(), cause),
        rf"rule[- ]out{_CAUSE}:?(.*)": lambda c, why: cases.rule_out(current(), int(c), why),
        rf"cell{_CAUSE}{_QUESTION}\s+(supports?|contradicts?|neutral)": lambda c, q, mark: (
            cases.correct_cell(current(), int(c), int(q), _MARKS[mark[0].casefold()])
        ),
        rf"answer{_QUESTION}:?(.+)": lambda q, said: cases.correct_answer(current(), int(q), said),
    }
    for pattern, step in steps.items():
        if found := _match(pattern, text):
            return Done(await step(*found.groups()))
    if found := _match(f"save{_NAME}", text):
        return Done(message=f"Saved as {await cases.save(current(), found[1] or '')}")
    if _match(r"list|load(\s+list)?", text):
        return Done(message=describe(await cases.listing()))
    if found := _match(f"resume{_NAME}", text):
        return Done(await cases.bring_back(found[1] or ""), loaded=True, goes_on=True)
    if found := _match(f"load{_NAME}", text):
        return Done(await cases.load(found[1]), "Loaded as a new case.", loaded=True)
    if message := _settings(text):
        return Done(message=message)
    if _NEVER_A_PROBLEM.match(text):
        raise SpineError(f"That command is incomplete. The commands are:\n{HELP}")
    return Done(await cases.open(text))


def _settings(text: str) -> str | None:
    if _match("help", text):
        return HELP
    if found := _match(f"setup{_NAME}", text):
        chosen = casebook_folder.configure(folder=found[1])
    elif found := _match(r"auto-save\s+(on|off)", text):
        chosen = casebook_folder.configure(auto_save=found[1].lower() == "on")
    else:
        return None
    state = "on" if chosen.auto_save else "off"
    return f"Cases are saved in {chosen.folder}. Auto-save is {state}."


def describe(listed: list[casebooks.Saved]) -> str:
    lines = []
    for saved in listed:
        state = saved.status or ("unreadable" if saved.problem else "a task")
        about = " ".join((saved.problem or saved.title).split())
        lines += [
            f"{saved.case_id} {about}".strip(),
            f"  {state}, {saved.saved_at[:10]}: {saved.name}",
        ]
    examples = ", ".join(map(casebook_folder.name_of, casebook_folder.example_files()))
    lines = lines or [f"No case is saved in {casebook_folder.preferences().folder}."]
    return "\n".join([*lines, f"Examples: {examples}"] if examples else lines)


def _match(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, text, re.IGNORECASE | re.DOTALL)
