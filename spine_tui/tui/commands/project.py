"""Commands about the project and the app: what is remembered, the model and the posture."""

from spine_tui.errors import SpineError
from spine_tui.policy.effects import Posture
from spine_tui.service.history import wiki
from spine_tui.service.history.knowledge import Knowledge
from spine_tui.tui.choosing import pick_model
from spine_tui.tui.commands.context import Commands
from spine_tui.tui.slash import first_word, slash
from spine_tui.tui.text import MUTED, lines, plain

_CYCLE = {Posture.INTERACTIVE: Posture.AUTONOMOUS, Posture.AUTONOMOUS: Posture.DRY_RUN}


@slash("/model [SPEC]", "Switch model")
async def _model(commands: Commands, typed: str) -> None:
    if chosen := await pick_model(commands.panes.app, commands.session, typed):
        commands.tell(f"Using {chosen.spec}. It is remembered, unless a config names another.")


@slash("/posture [NAME]", "Change how much may happen without asking", any_time=True)
async def _posture(commands: Commands, rest: str) -> None:
    session, name = commands.session, rest.lower().replace("-", "_")
    if name and name not in list(Posture):
        raise SpineError(f"There is no posture {rest!r}. Choose from {', '.join(Posture)}.")
    if name:
        session.set_posture(Posture(name))
    else:  # every posture can be reached from interactive
        following = _CYCLE.get(session.access.posture, Posture.INTERACTIVE)
        session.set_posture(Posture.INTERACTIVE)
        session.set_posture(following)


@slash("/why PATH:LINE or N", "Explain a line, or a ledger row", any_time=True)
async def _why(commands: Commands, reference: str) -> None:
    source = commands.panes.source
    history = source.history if source else await commands.history()
    commands.panes.open_evidence(f"Why {reference}", plain((await history.why(reference)).text))


async def _knowledge(commands: Commands) -> Knowledge:
    return Knowledge((await commands.show_project()).log)


@slash("/facts", "Show project facts", any_time=True)
async def _facts(commands: Commands, _: str) -> None:
    facts = await (await _knowledge(commands)).facts() if commands.session.has_ledger else []
    rows = [plain(f"#{fact.seq} ", MUTED) + plain(fact.text) for fact in facts]
    commands.panes.open_evidence("Facts", lines(*rows) or plain("None yet. /remember adds one."))


@slash("/remember TEXT", "Keep a fact about the project")
async def _remember(commands: Commands, text: str) -> None:
    commands.tell(f"Remembered as #{(await (await _knowledge(commands)).remember(text)).seq}.")


@slash("/correct N TEXT", "Replace a fact")
async def _correct(commands: Commands, rest: str) -> None:
    fact = await (await _knowledge(commands)).correct(*first_word(rest))
    commands.tell(f"Corrected; it is now #{fact.seq}.")


@slash("/retire N [REASON]", "Withdraw a fact")
async def _retire(commands: Commands, rest: str) -> None:
    commands.tell((await (await _knowledge(commands)).retire(*first_word(rest))).headline)


@slash("/promote N [TITLE]", "Make a wiki page of a fact or decision")
async def _promote(commands: Commands, rest: str) -> None:
    commands.tell((await wiki.promote(commands.session, *first_word(rest))).headline)


@slash("/help", "Keys and commands")
async def _help(commands: Commands, _: str) -> None:
    await commands.panes.screen.run_action("help")


@slash("/quit", "Quit, as /exit does", any_time=True)
@slash("/exit", "Quit", any_time=True)
async def _quit(commands: Commands, _: str) -> None:
    commands.panes.app.exit()
