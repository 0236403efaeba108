"""Has a model write a test. A small one writes the assertions, and code the file around them."""

from spine_tui.context import packs
from spine_tui.context.budget import Need, Piece, Prompt
from spine_tui.context.prompts import code_in
from spine_tui.editing.additions import add_symbol
from spine_tui.editing.regions import replace_lines
from spine_tui.editing.syntax import new_syntax_error
from spine_tui.events.artifacts import Target
from spine_tui.languages.language import Language, NewTest, language_of
from spine_tui.llm.provider import Message, Request
from spine_tui.workflow.locate.suspects import Locator
from spine_tui.workflow.run_context import RunContext
from spine_tui.workspace.lines import split_lines

_MAX_ASSERTIONS = 3
_ASSERTION_TOKENS = 90


class TestWriter:
    def __init__(self, run: RunContext, locator: Locator, subject: Target, path: str) -> None:
        self._run = run
        self._sources = locator.sources
        self._subject = subject
        self._path = path
        self._language = language_of(subject.path) or Language()

    async def assertions(self, temperature: float) -> list[str]:
        name, model = self._subject.symbol, self._run.model
        start = self._language.assertion
        order = (
            f"Write {_MAX_ASSERTIONS} one-line tests of `{name}`, each starting `{start}{name}(`."
        )
        begun = model.provider.abilities.begun_replies
        request = Request(
            (Message("system", "You write tests."),),
            _ASSERTION_TOKENS * (1 if begun else 4),
            temperature,
            seed=self._run.work.replies,
            begin=f"```{self._language.fence}\n{start}{name}" * begun,
            stop=("\n```", "\n\n\n") * begun,
        )
        reply = await model.ask(Prompt(request, (*self._context(), Piece("the order", (order,)))))
        lines = [line.strip() for line in code_in(request.begin + reply.text).splitlines()]
        lines = lines if reply.finish == "stop" else lines[:-1]
        calls = [
            line
            for line in dict.fromkeys(lines)
            if line.startswith("assert") and f"{name}(" in line
        ]
        whole = [c for c in calls if not new_syntax_error(self._path, b"", f"{c}\n".encode())]
        return whole[:_MAX_ASSERTIONS]

    def file_with(self, assertions: list[str], before: bytes | None) -> bytes:
        path, subject, lines = self._path, self._subject, split_lines(before or b"")
        text, runner = "\n".join([*lines, ""]), self._run.check.runner if self._run.check else ""
        test = NewTest(
            path, text, subject.path, subject.symbol, assertions, runner, self._sources.content
        )
        name, code = self._language.write_test(test)
        if name and before:
            return add_symbol(path, before, name, code)
        return replace_lines(path, before or b"", 1, len(lines), code)

    def _context(self) -> list[Piece]:
        path, symbols = self._subject.path, self._sources.symbols(self._subject.path)
        found = [symbol for symbol in symbols if symbol.name == self._subject.symbol][:1]
        pieces = [packs.symbol_piece(self._sources, path, symbol) for symbol in found]
        task = Piece("the task", (self._run.with_earlier(),))
        return [*(Piece(piece.name, piece.forms, Need.GIVEN) for piece in pieces), task]
