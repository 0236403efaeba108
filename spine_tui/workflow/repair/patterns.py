"""Template-based repair: the edits that fix many bugs are tried at each suspect, with no model."""

from collections.abc import Iterator

from spine_tui.events.artifacts import Target
from spine_tui.workflow.judging.judge import Candidate
from spine_tui.workflow.repair import donors, handlers
from spine_tui.workflow.repair.names import Names
from spine_tui.workflow.repair.sifting import Source
from spine_tui.workflow.repair.sites import Site, site_of
from spine_tui.workflow.slice_context import SliceContext

_MAX_CANDIDATES = 32  # for all the places
_MAX_FAILURES = 3
_OF_A_HANDLER, _PER_HANDLER = 3.0, 0.9  # an exception says more than any other symptom
_PER_FRAME = 0.1  # a handler further out would also catch what it should not


class FixPatterns(Source):
    """One batch, and another whenever a patch has mended some of the failures."""

    name = "fix patterns"

    def __init__(self, context: SliceContext) -> None:
        self._context = context
        self._basis: dict[Target, str] | None = None  # the kept rewrites at the last batch

    async def next_batch(self) -> list[Candidate] | None:
        context, chances = self._context, dict[Candidate, float]()
        if self._basis == context.judge.kept:
            return None
        self._basis = dict(context.judge.kept)
        for suspect in context.likeliest():
            if site := await site_of(context, suspect):
                handled = _handled(site, await site.names()) if site.language.indented else ()
                for chance, code in (*handled, *_borrowed(site, context.report)):
                    chances.setdefault(Candidate(suspect.target, code), chance * suspect.score)
        return sorted(chances, key=lambda each: -chances[each])[:_MAX_CANDIDATES]


def _handled(site: Site, names: Names) -> Iterator[tuple[float, str]]:
    part, file = site.ask.excerpt, site.file_text
    for failure in site.ask.failures[:_MAX_FAILURES]:
        error = handlers.raised_in(failure.message)
        for outward, frame in enumerate(reversed(failure.frames) if error else ()):
            row = frame.line - part.first_line
            if frame.path == part.target.path and 0 <= row <= part.code.count("\n"):
                for rank, code in enumerate(handlers.handled(part.code, file, error, row)):
                    if names.are_known(site.listing.new_lines(code)):
                        yield _OF_A_HANDLER * _PER_HANDLER**rank * _PER_FRAME**outward, code


def _borrowed(site: Site, report: str) -> Iterator[tuple[float, str]]:
    told = "\n".join([*(failure.detail for failure in site.ask.failures[:_MAX_FAILURES]), report])
    return donors.borrowed(site.listing, site.file_text, told)
