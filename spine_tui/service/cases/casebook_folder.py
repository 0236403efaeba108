"""Where casebooks are kept, and what their files are called."""

import os
import re
import unicodedata
from pathlib import Path

from platformdirs import user_data_path
from pydantic import BaseModel, Field

from spine_tui.bundled import bundled_path
from spine_tui.errors import SpineError
from spine_tui.private import make_private_folder, tighten
from spine_tui.settings.preferences import Preference, user_folder

SUFFIX = ".spine.sqlite"
_MAX_NAME_CHARACTERS = 50  # at four bytes each, still a legal file name


def _default_folder() -> Path:
    return user_data_path("spine-tui") / "casebooks"


class Preferences(BaseModel):
    folder: Path = Field(default_factory=_default_folder)
    auto_save: bool = True


_FILE = Preference[Preferences](
    lambda: user_folder() / "casebooks.json",
    Preferences.model_validate_json,
    lambda chosen: chosen.model_dump_json(exclude_unset=True).encode(),
    if_damaged="Delete it, and choose the save folder again.",
)
preferences = _FILE.read


def configure(*, folder: str | Path | None = None, auto_save: bool | None = None) -> Preferences:
    """Remembers what is given, for every project. The folder is made if it is absent."""
    changes: dict[str, object] = {} if auto_save is None else {"auto_save": auto_save}
    if folder is not None and str(folder).strip():
        changes["folder"] = make_folder(typed_path(folder))
    if not changes:
        return preferences()
    make_folder(user_folder())
    return _FILE.update(lambda chosen: chosen.model_copy(update=changes))


def make_folder(folder: Path) -> Path:
    try:
        make_private_folder(folder)
    except OSError as error:
        reason = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise SpineError(f"Cannot use {folder} as a folder: {reason}. Choose another.") from error
    return folder


def typed_path(text: str | Path) -> Path:
    """A path as it is typed or dropped into a prompt, where no shell expands it."""
    typed = str(text).strip()
    if len(typed) > 1 and typed[0] == typed[-1] in "'\"":
        typed = typed[1:-1]
    if re.search("[\0\ud800-\udfff]", typed):
        raise SpineError(f"{typed!r} has a character that cannot be used in a path here.")
    return Path(os.path.expanduser(typed)).absolute()  # noqa: PTH111 (Path's raises on ~nobody)


def safe_name(text: str) -> str:
    """Letters and digits of any script, joined by dashes: never a path, an option or hidden."""
    text = unicodedata.normalize("NFC", text.strip())
    text = re.sub(re.escape(SUFFIX) + "$", "", text, flags=re.IGNORECASE)
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" or c in "_." else " " for c in text)
    words = filter(None, (word.strip(".") for word in kept.split()))
    return "-".join(words)[:_MAX_NAME_CHARACTERS].rstrip("-.")


def name_of(path: Path) -> str:
    return path.name.removesuffix(SUFFIX)


def saved_files() -> list[Path]:
    """Earlier releases left them open to others. A folder that the user chose keeps its mode."""
    files = sorted(preferences().folder.glob(f"[!.]*{SUFFIX}"))
    for path in (_default_folder().parent, _default_folder(), *files):
        tighten(path)
    return files


def example_files() -> list[Path]:
    return sorted(bundled_path("casebooks").rglob(f"*{SUFFIX}"))


def locate(name_or_path: str | Path) -> Path:
    """A file by its path, else by its name in the save folder, else a shipped example."""
    path = typed_path(name_or_path)
    if isinstance(name_or_path, Path) or (path.suffix and os.path.isfile(path)):  # noqa: PTH113
        return path
    typed, files = name_or_path.strip(), saved_files() + example_files()
    wanted = safe_name(typed).casefold()
    matches = [file for file in files if typed in (file.name, name_of(file))]
    matches += [file for file in files if safe_name(file.name).casefold() == wanted]
    if not matches:
        names = ", ".join(name_of(file) for file in files[:10])
        raise SpineError(
            f"There is no casebook {typed!r} here or in {preferences().folder}. "
            + (f"Give its path, or one of these names: {names}." if names else "Give its path.")
        )
    return matches[0]
