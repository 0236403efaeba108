"""An image that comes with a message rather than from a file."""

from spine_tui.llm.images import ImageError, prepared, tag_for
from spine_tui.service.session import Session
from spine_tui.workspace.files import MAX_FILE_BYTES


def pasted_image(session: Session, content: bytes) -> str:
    """Saves it, and gives the words that stand for it in a message."""
    if len(content) > MAX_FILE_BYTES:
        raise ImageError(f"The attachment is over the limit of {MAX_FILE_BYTES >> 20} MB.")
    prepared(content, "The attachment")
    session.project.prepare()
    session.project.snapshots.save(content)
    return tag_for(content)
