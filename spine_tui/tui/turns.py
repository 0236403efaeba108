"""Shows a stored conversation: its last turns at once, and earlier ones as they are scrolled to."""

from spine_tui.events.log import Log
from spine_tui.service.history.conversations import Outline, conversations, story_of
from spine_tui.service.history.history import History
from spine_tui.service.options import Options
from spine_tui.tui import memory
from spine_tui.tui.panes.layout import Panes
from spine_tui.tui.story.story import Story
from spine_tui.workspace.project import Project

_AT_ONCE, _PREVIEWED = 10, 3


async def show_conversation(panes: Panes, log: Log, outline: Outline) -> None:
    ids = [turn.work_id for turn in outline.turns]

    async def load_earlier() -> bool:
        story = panes.conversation.story
        events = await story_of(log, ids[-_AT_ONCE:])
        if not ids or story is not panes.conversation.story:
            return False
        panes.conversation.prepend(Story(events).entries)
        del ids[-_AT_ONCE:]
        memory.settle()
        return True

    panes.replay(await story_of(log, ids[-_AT_ONCE:]), with_gates=True)
    del ids[-_AT_ONCE:]
    panes.conversation.load_earlier = load_earlier


async def preview_last(panes: Panes, options: Options) -> None:
    """Reading needs far less of the program than working does, so this need not wait for that."""
    async with History.of(Project.find(options.folder)) as history:
        for outline in (await conversations(history.log))[:1]:
            ids = [turn.work_id for turn in outline.turns[-_PREVIEWED:]]
            panes.replay(await story_of(history.log, ids))
