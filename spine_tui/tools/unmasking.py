"""Keeps masks out of files: an edit gets the file's own secrets back, or is refused."""

import re

from spine_tui.editing.search_replace import EditError
from spine_tui.events.log import Journal
from spine_tui.masking.files import is_secret_file
from spine_tui.masking.masks import MASK, WORD, added_masks
from spine_tui.workspace.files import Entry
from spine_tui.workspace.patch import Change


def unmasked(journal: Journal, path: str, content: bytes, text: str) -> str:
    """`text` is meant for the file that holds `content`. Raises `EditError`.

    A known secret goes only where it was, into a file made for secrets, or where the user wants.
    Otherwise a copy of `.env` under another name would be committed with its values.
    """
    if WORD not in text:
        return text
    secrets, work, before = journal.secrets, journal.work, content.decode(errors="replace")
    secrets.mask(before)  # a resumed run may not have met them yet
    asked = "\n".join([work.task, *work.feedback, *work.told.values()])

    def restored(mask: re.Match[str]) -> str:
        if mask[0] in before:
            return mask[0]
        secret = secrets.behind(mask[0])
        may_move = mask[0] in asked or is_secret_file(path.rpartition("/")[2])
        # What only its label gave away, such as a fixture's password, is the project's own text.
        if secret is None or not (may_move or secret in before or secrets.mask(secret) == secret):
            raise EditError(_stray(mask[0], path))
        return secret

    return MASK.sub(restored, text)


def objection_to_masks(journal: Journal, path: str, change: Change) -> str | None:
    if not change.after or WORD.encode() not in change.after.content:
        return None
    before, after = map(_text, change)
    if added := added_masks(before, after):
        return _stray(added[0], path)
    # A model may shorten a mask, and older ledgers hold them without a tag.
    if after.count(WORD) > before.count(WORD):
        held = map(journal.secrets.behind, added_masks(before, journal.secrets.mask(before)))
        if any(secret and secret not in after for secret in held):
            return f"That would put {WORD} in place of a secret in {path}. Copy each mask whole."
    return None


def objection_to_call(arguments: str) -> str | None:
    """To a command or another program's tool, which would take a mask to the letter."""
    if mask := MASK.search(arguments):
        return (
            f"{mask[0]} stands for a secret, and only the edit tools can put it back. Use them, "
            "or have the command read the value from its file or variable."
        )
    return None


def _stray(mask: str, path: str) -> str:
    return (
        f"{mask} stands for a secret that {path} does not hold, so it cannot be written there. "
        "Read the value from the environment, or write a made-up one."
    )


def _text(entry: Entry | None) -> str:
    return entry.content.decode(errors="replace") if entry else ""
