"""The child process: whatever can crash, print or block in native code happens here."""

import os
import resource
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spine_tui.llm.native.cache_settings import CacheSettings
from spine_tui.llm.native.channel import Channel
from spine_tui.llm.native.recovery import Mode
from spine_tui.llm.provider import ContextOverflowError, ModelError

if TYPE_CHECKING:
    from spine_tui.llm.native.chat import Chat


class _Operations:
    """Imports are per operation: a download needs no llama.cpp, and a reply no hub client."""

    _chat: "Chat"

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def pull(self, repo: str, file: str | None, source: str | None, target: str) -> None:
        from spine_tui.llm.models.download import pull

        pull(repo, file, source, Path(target), self._channel.progress)

    def load(self, path: str, window: int, mode: Mode, cache: dict[str, Any]) -> None:
        from spine_tui.llm.native.chat import Chat

        self._chat = Chat(Path(path), window, mode, CacheSettings(**cache), self._channel)

    def keep(self) -> None:
        self._chat.cache.keep_all()

    def render(self, request: dict[str, Any]) -> None:
        self._chat.render(request)

    def count(self, request: dict[str, Any]) -> None:
        self._chat.count(request)

    def generate(self, request: dict[str, Any]) -> None:
        self._chat.generate(request)

    def score(self, request: dict[str, Any], openings: list[str], choices: list[str]) -> None:
        self._chat.score(request, openings, choices)

    def survey(self, request: dict[str, Any], text: str) -> None:
        self._chat.survey(request, text)

    def complete(self, request: dict[str, Any], text: str, points: list[tuple[int, str]]) -> None:
        self._chat.complete(request, text, points)


def _serve() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would hold all the weights
    channel = Channel()
    operations = _Operations(channel)
    while True:
        operation, arguments = channel.next_call()
        try:
            getattr(operations, operation)(**arguments)
        except ModelError as error:
            overflow = isinstance(error, ContextOverflowError)
            channel.send("error", text=str(error), overflow=overflow)
        else:
            channel.send("end")


if __name__ == "__main__":
    try:
        _serve()
    except Exception:
        # The parent quotes the last line. An orderly exit would abort on the listening thread.
        traceback.print_exc()
        os._exit(1)
