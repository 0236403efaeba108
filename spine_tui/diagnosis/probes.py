"""Questions that a command can answer, inside a project."""

import re
import shlex
import shutil
from collections.abc import Iterator
from itertools import islice

from spine_tui.diagnosis.case import Candidate, Case
from spine_tui.policy.effects import Effect
from spine_tui.policy.shell.analysis import analyse
from spine_tui.tools.commands import CommandTools, describe_exit
from spine_tui.tools.files import FileTools
from spine_tui.tools.tree import InPlace
from spine_tui.workspace.listing import project_files

_SECONDS = 30
_MAX_FILES = 5000
_MAX_TEXT = 4000
_EACH_KIND = 2
_READ_COST = 0.4  # of a question to a person
_RUN_COST = 0.8  # it may need their permission
_LIST_FILES = "ls -Ap"
_SKIPPED = (".git", ".spine", ".venv", "node_modules", "__pycache__")
_PATH = re.compile(r"[\w./-]*\w\.\w+|\.\w+")
_QUOTED = re.compile(r"""(?<!\w)(['"`])([^'"`\n]{3,80})\1(?!\w)""")
_IDENTIFIER = re.compile(r"[\w./-]*[^\W_]_\w[\w./-]*(?<=\w)|\b[a-z]+[A-Z]\w+|\b\w{3,}(?=\()")
_ABOUT_CODE = re.compile(
    r"\b(tests?|pytest|build|compil\w+|import\w*|traceback|exception|function|script|module"
    r"|[a-z]+error|this (project|repo\w*|code))\b",
    re.IGNORECASE,
)


class Probes:
    def __init__(self, files: FileTools, *, may_execute: bool) -> None:
        self._root = root = files.project.root
        self._commands = CommandTools(InPlace(files))
        self._effects = {Effect.READ, Effect.EXECUTE} if may_execute else {Effect.READ}
        self._files = list(islice(project_files(root), _MAX_FILES))

    def concern(self, problem: str, *, is_project: bool) -> bool:
        """A printer's trouble is not looked for in whatever folder its owner happens to be in."""
        return any(self._named_in(problem)) or bool(is_project and _ABOUT_CODE.search(problem))

    def standing(self, case: Case) -> list[Candidate]:
        """What anyone would look at first, given the problem and what has come up since."""
        shown = [item.answer or "" for item in case.asked("probe") if item.command != _LIST_FILES]
        found = [
            *(
                (f"What does `{command}` print?", command)
                for command in self.reproductions(case.symptom)[:1]
            ),
            *self._reading(case.symptom),
            *self._searching(case.symptom),
            ("Which files does the project have?", _LIST_FILES),
            *self._reading("\n".join(shown)),
        ]
        if (self._root / ".git").exists():
            found.append(("Which files changed since the last commit?", "git status --short"))
        return [self.priced(Candidate("probe", text, command)) for text, command in found]

    def reproductions(self, problem: str) -> list[str]:
        """The commands that the problem quotes."""
        quoted = re.findall(r"`([^`\n]{1,200})`", problem[:_MAX_TEXT])
        return [command for command in quoted if self.accepts(command)]

    def accepts(self, command: str) -> bool:
        """A probe looks. It never writes, installs or reaches the network on purpose."""
        analysis = analyse(command)
        return (
            analysis.parseable
            and bool(analysis.parts)
            and set(analysis.effects) <= self._effects
            and not any(part.network or part.elevated for part in analysis.parts)
            and self._is_program(command.split()[0])
        )

    def priced(self, candidate: Candidate) -> Candidate:
        reads = analyse(candidate.command).effect is Effect.READ
        candidate.cost = _READ_COST if reads else _RUN_COST
        return candidate

    async def run(self, command: str) -> tuple[str, bool]:
        """What it showed, and whether that is evidence. Raises when it may not run."""
        result = await self._commands.run(command, timeout=_SECONDS)
        output = result.output.replace(f"{self._root}/", "").strip()
        # A search that finds nothing is evidence too.
        silence = "nothing was found" if result.exit_code in (0, 1) and _searches(command) else ""
        shown = output or silence or f"it printed nothing ({describe_exit(result)})"
        return shown, bool(output) or result.exit_code is not None

    def _is_program(self, word: str) -> bool:
        return shutil.which(str(self._root / word) if "/" in word else word) is not None

    def _named_in(self, text: str) -> Iterator[str]:
        for word in dict.fromkeys(_PATH.findall(_ends(text))):
            word = word.removeprefix("./")
            yield from (path for path in self._files if f"/{path}".endswith(f"/{word}"))

    def _reading(self, text: str) -> Iterator[tuple[str, str]]:
        for path in islice(dict.fromkeys(self._named_in(text)), _EACH_KIND):
            yield f"What is in {path}?", f"head -n 30 -- {shlex.quote(path)}"

    def _searching(self, problem: str) -> Iterator[tuple[str, str]]:
        text = _ends(problem)
        quoted = (match[2] for match in _QUOTED.finditer(text) if " " not in match[2])
        terms = dict.fromkeys([*quoted, *_IDENTIFIER.findall(text)])
        skipped = " ".join(f"--exclude-dir={name}" for name in _SKIPPED)
        for term in islice((term for term in terms if term not in self._files), _EACH_KIND):
            command = f"grep -rIF -m 2 {skipped} -e {shlex.quote(term)} . | head -n 8"
            yield f"Where does {term} appear in the project?", command


def _searches(command: str) -> bool:
    return bool(re.match(r"(git )?(e?grep|rg|find)\b", command))


def _ends(text: str) -> str:
    half = _MAX_TEXT // 2
    return text if len(text) <= _MAX_TEXT else f"{text[:half]}\n{text[-half:]}"
