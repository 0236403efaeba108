"""Has a model write a test. A small one writes the statements, and code the file around them."""

import re
import textwrap

from spine_tui.context import packs
from spine_tui.context.budget import Need, Piece, Prompt
from spine_tui.context.prompts import code_in
from spine_tui.editing.additions import add_symbol
from spine_tui.editing.lexical import indent_of
from spine_tui.editing.regions import replace_lines
from spine_tui.editing.syntax import new_syntax_error
from spine_tui.events.artifacts import Target
from spine_tui.languages.assertions import assertions_in
from spine_tui.languages.conventions import other_tests
from spine_tui.languages.inventory import declared_tests
from spine_tui.languages.language import Language, language_of
from spine_tui.languages.new_tests import NewTest
from spine_tui.languages.symbols import Symbol
from spine_tui.llm.provider import Message, Request
from spine_tui.workflow.locate.suspects import Locator
from spine_tui.workflow.run_context import RunContext
from spine_tui.workspace.lines import split_lines

_MAX_ASSERTIONS = 3
_LINES_TOKENS = 90
_BODY_TOKENS = 160
_MARK = "\0"  # where the statements go


class TestWriter:
    def __init__(self, run: RunContext, locator: Locator, subject: Target, path: str) -> None:
        self._run = run
        self._sources = locator.sources
        self._subject = subject
        self._path = path
        self._language = language_of(subject.path) or Language()

    async def assertions(self, temperature: float) -> list[str]:
        """Each comes with the statements that lead up to it."""
        name, start = self._subject.symbol, self._language.assertion
        if start and name[:1].islower() and "." not in name:
            order = (
                f"Write {_MAX_ASSERTIONS} one-line tests of `{name}`, "
                f"each starting `{start}{name}(`."
            )
            reply = await self._ask(order, start + name, _LINES_TOKENS, ("\n\n\n",), temperature)
            lines = dict.fromkeys(line.strip() for line in reply.splitlines())
            calls = (line for line in lines if line.startswith("assert") and f"{name}(" in line)
            return [call for call in calls if self._count([call])][:_MAX_ASSERTIONS]
        return self._in_steps(await self._body(temperature))

    def file_with(self, assertions: list[str], before: bytes | None) -> bytes:
        lines = split_lines(before or b"")
        name, code = self._language.write_test(self._test("\n".join([*lines, ""]), assertions))
        if name and before:
            return add_symbol(self._path, before, name, code)
        return replace_lines(self._path, before or b"", 1, len(lines), code)

    async def _body(self, temperature: float) -> list[str]:
        """The model goes on from the opening of a file that holds only this test."""
        test, language = self._test("", [_MARK]), self._language
        opening, _, rest = language.write_test(test)[1].partition(_MARK)
        opening, _, margin = opening.rpartition("\n")
        opening = opening.lstrip("\n")
        # Later tries are free to set something up first.
        first = language.first_words(test) * (not temperature and not self._is_a_class)
        prefill = f"{opening}\n{margin}{first}" if first else opening
        closing = "".join(rest.split("\n")[1:2])
        order = (
            f"Write one short test of `{self._subject.symbol}`, with at most {_MAX_ASSERTIONS} "
            "assertions, no loop and no comment."
        )
        if not self._run.model.provider.abilities.prefill:
            order += f" Its file starts:\n{opening}"
        stops = (f"\n{closing}",) * bool(closing.strip())
        reply = await self._ask(order, prefill, _BODY_TOKENS, stops, temperature)
        return self._body_in(
            reply.removeprefix(f"{opening}\n"), prefill.removeprefix(f"{opening}\n")
        )

    def _body_in(self, reply: str, prefill: str) -> list[str]:
        """A model may start over, on a line of its own, and even with the whole file."""
        reply = reply.removeprefix(f"{prefill}\n")
        tests = declared_tests(self._path, f"{reply}\n".encode(), whole_file=True)
        if whole := next((test.text for test in tests if test.name), None):
            reply = re.split(r"(?m)^(?!\s*[@#]).*\n", whole, maxsplit=1)[-1]
        lines = [line for line in reply.splitlines() if not re.fullmatch(r"\s*(//.*|# .*)?", line)]
        depth = len(indent_of(lines[0])) if lines else 0
        end = next((i for i, line in enumerate(lines) if len(indent_of(line)) < depth), None)
        return textwrap.dedent("\n".join(lines[:end])).splitlines()

    def _in_steps(self, lines: list[str]) -> list[str]:
        steps, waiting, asserted = list[str](), list[str](), 0
        for line in lines:
            waiting.append(line)
            if (count := self._count([*steps, step := "\n".join(waiting)])) > asserted:
                steps, waiting, asserted = [*steps, step], [], count
        return steps[:_MAX_ASSERTIONS]

    def _count(self, statements: list[str]) -> int:
        """Of the assertions in the test that they would make. None count if it is not whole."""
        code = self._language.write_test(self._test("", statements))[1].encode(errors="replace")
        if new_syntax_error(self._path, b"", code):
            return 0
        root = (language_of(self._path) or self._language).parse(code)
        return len([*assertions_in(root)])

    async def _ask(
        self, order: str, prefill: str, tokens: int, stops: tuple[str, ...], temperature: float
    ) -> str:
        """The code of the reply, without a last line that was cut off."""
        model = self._run.model
        can_prefill = model.provider.abilities.prefill
        request = Request(
            (Message("system", "You write tests."),),
            tokens * (1 if can_prefill else 4),
            temperature,
            seed=self._run.work.replies,
            prefill=f"```{self._language.fence}\n{prefill}" * can_prefill,
            stop=("\n```", *stops) * can_prefill,
        )
        reply = await model.ask(Prompt(request, (*self._context(), Piece("the order", (order,)))))
        code = code_in(request.prefill + reply.text)
        return code if reply.finish == "stop" else code.rpartition("\n")[0]

    def _test(self, before: str, statements: list[str]) -> NewTest:
        subject, sources = self._subject, self._sources
        before = before if before.strip() else ""
        like = [self._path] * (self._path in sources.paths) + other_tests(sources, subject.path)
        example = "".join("\n".join(sources.lines(path)) for path in like[:1])
        runner = self._run.check.runner_for(self._path) if self._run.check else ""
        return NewTest(
            self._path,
            before,
            example,
            subject.path,
            subject.symbol,
            runner,
            sources.content,
            tuple(statements),
        )

    @property
    def _is_a_class(self) -> bool:
        symbols = self._sources.symbols(self._subject.path)
        return any(s.name == self._subject.symbol and s.kind == "class" for s in symbols)

    def _context(self) -> list[Piece]:
        sources, path, name = self._sources, self._subject.path, self._subject.symbol
        symbols = sources.symbols(path)
        found = [symbol for symbol in symbols if symbol.name == name][:1]
        makers = [maker for symbol in found for maker in _makers(symbol, symbols)]
        own = (packs.symbol_piece(sources, path, symbol) for symbol in found)
        return [
            *(packs.symbol_piece(sources, path, symbol) for symbol in makers),
            *(Piece(piece.name, piece.forms, Need.GIVEN) for piece in own),
            Piece("the task", (self._run.with_earlier(),)),
        ]


def _makers(method: Symbol, symbols: list[Symbol]) -> list[Symbol]:
    """What shows how to get an object to call it on: its type, and any constructor outside that."""
    owner = [s for s in symbols if s.name == method.owner and s.kind == "class"][:1]
    bare = method.owner.rpartition(".")[2]
    constructors = {f"New{bare}", f"{method.owner}.{bare}", f"{method.owner}.new"}
    end = owner[0].end_line if owner else 0
    return [*owner, *(s for s in symbols if s.name in constructors and s.start_line > end)][:3]
