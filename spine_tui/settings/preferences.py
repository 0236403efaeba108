"""Small files that remember what the user chose. Light, since the first frame reads the theme."""

import codecs
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from platformdirs import user_config_path

from spine_tui.errors import SpineError
from spine_tui.private import FILE_MODE, make_private_folder, tighten
from spine_tui.workspace.files import FileError, read_file, write_atomically

T = TypeVar("T")


def user_folder() -> Path:
    return user_config_path("spine-tui")


@dataclass(frozen=True)
class Preference(Generic[T]):
    path: Callable[[], Path]
    parse: Callable[[bytes], T]
    dump: Callable[[T], bytes]
    default: bytes = b"{}"
    if_damaged: str = ""  # what to tell the user; without it, the default is used in silence

    def read(self) -> T:
        tighten(self.path().parent)
        tighten(self.path())
        try:
            content = (read_file(self.path()) or b"").removeprefix(codecs.BOM_UTF8)
            return self.parse(content or self.default)
        except ValueError as error:
            if self.if_damaged:
                text = f"{self.path()} is damaged, or is not UTF-8 text. {self.if_damaged}"
                raise SpineError(text) from error
        except FileError:
            if self.if_damaged:
                raise
        return self.parse(self.default)

    def write(self, value: T) -> None:
        write_atomically(self.path(), self.dump(value))

    def update(self, change: Callable[[T], T]) -> T:
        """Loses nothing that another process changes meanwhile."""
        from filelock import FileLock

        make_private_folder(self.path().parent)
        with FileLock(self.path().with_suffix(".lock"), mode=FILE_MODE):
            self.write(changed := change(self.read()))
        return changed
