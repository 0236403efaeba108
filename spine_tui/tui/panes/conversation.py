"""The conversation, and what the app itself has to say in it."""

from spine_tui.tui.panes.transcript import Transcript
from spine_tui.tui.story import entries
from spine_tui.tui.text import ALERT, BAD, MUTED


class Conversation(Transcript):
    BORDER_TITLE = "Conversation"

    def tell(self, text: str, style: str = MUTED) -> None:
        self.story.add(entries.remark(text, style))
        self.follow()

    def error(self, error: Exception) -> None:
        text = str(error)
        if diff := getattr(error, "diff", ""):
            self.tell("Going ahead would do this:", ALERT)
            self.story.add(entries.diff(diff))
            text = text.replace("`spine-tui ", "`/")
        self.tell(text, BAD)
