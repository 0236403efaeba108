"""The model that the user last picked. A config file or a variable overrides it."""

from contextlib import suppress

from pydantic import ValidationError

from spine_tui.settings.approvals import user_folder
from spine_tui.settings.schema import LlmEntry
from spine_tui.workspace.files import read_file, write_atomically


def remembered_model() -> LlmEntry | None:
    with suppress(ValidationError):
        return LlmEntry.model_validate_json(read_file(user_folder() / "model.json") or b"")
    return None


def remember_model(entry: LlmEntry) -> None:
    kept = entry.model_dump_json(include={"model", "base_url"}, exclude_none=True)
    write_atomically(user_folder() / "model.json", kept.encode())
