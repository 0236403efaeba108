"""One running language server. It sees the checkout read-only, and a draft as unsaved buffers."""

import asyncio
import logging
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.client import LanguageClient
from pygls.protocol import LanguageServerProtocol
from pygls.uris import to_fs_path

from spine_tui.lsp.positions import text_of
from spine_tui.lsp.servers import Server
from spine_tui.process.sandbox import Wrapper

logging.getLogger("pygls").addHandler(logging.NullHandler())  # or it would write over the screen

_QUIET = ("/bin/sh", "-c", 'exec "$@" 2>/dev/null', "sh")  # nobody reads that pipe
_TSSERVER = "typescript.tsserverRequest"
_ASK_AGAIN = (lsp.LSPErrorCodes.ContentModified, lsp.LSPErrorCodes.ServerCancelled)
_ERROR = (None, lsp.DiagnosticSeverity.Error)
_PAUSE_SECONDS = 0.1
_CAPABILITIES = lsp.ClientCapabilities(
    workspace=lsp.WorkspaceClientCapabilities(configuration=True, workspace_folders=True),
    text_document=lsp.TextDocumentClientCapabilities(
        diagnostic=lsp.DiagnosticClientCapabilities(dynamic_registration=True),
        publish_diagnostics=lsp.PublishDiagnosticsClientCapabilities(version_support=True),
    ),
    experimental={"serverStatusNotification": True},
)


class Error(NamedTuple):
    path: str
    line: int  # from 1
    message: str


class Place(NamedTuple):
    path: str  # absolute when it is outside the project
    line: int
    column: int


class _Lenient(LanguageServerProtocol):
    def get_result_type(self, method: str) -> None:
        """Servers stray from the declared types, and pygls would then never pass the answer on."""


class Client:
    def __init__(self, server: Server, root: Path, settings: Mapping[str, Any]) -> None:
        self._server, self._root, self._settings = server, root, settings
        self._peer = peer = LanguageClient("spine-tui", "1", _Lenient)
        self._commands: Sequence[str] = ()
        self._open: set[str] = set()
        self._version = 0
        self._published: dict[str, asyncio.Future[Sequence[lsp.Diagnostic]]] = {}
        self._ready = asyncio.Event()
        handlers = {
            lsp.WORKSPACE_CONFIGURATION: lambda asked: self._configuration(asked),
            lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS: lambda told: self._hear(told),
            "experimental/serverStatus": lambda told: self._ready.set() if told.quiescent else None,
            lsp.CLIENT_REGISTER_CAPABILITY: lambda _: None,
            lsp.CLIENT_UNREGISTER_CAPABILITY: lambda _: None,
            lsp.WORKSPACE_DIAGNOSTIC_REFRESH: lambda _: None,
        }
        for method, handler in handlers.items():
            peer.feature(method)(handler)

    @property
    def has_exited(self) -> bool:
        return self._peer.stopped

    async def start(self, command: Sequence[str], wrapper: Wrapper, env: Mapping[str, str]) -> None:
        await self._peer.start_io(
            *_QUIET,
            *wrapper.words,
            *command,
            cwd=self._root,
            env={**env, **wrapper.env},
            pass_fds=wrapper.descriptors,
            start_new_session=True,
        )
        answer = await self._peer.initialize_async(
            lsp.InitializeParams(
                capabilities=_CAPABILITIES,
                root_uri=self._root.as_uri(),
                workspace_folders=[lsp.WorkspaceFolder(self._root.as_uri(), self._root.name)],
                initialization_options=dict(self._server.options),
            )
        )
        if offered := getattr(answer.capabilities, "executeCommandProvider", None):
            self._commands = offered.commands
        self._peer.initialized(lsp.InitializedParams())

    async def close(self) -> None:
        """It can write nothing that lasts, so there is no need to ask it to stop."""
        if process := self._peer._server:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            if process.stdin:
                process.stdin.close()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._peer.stop(), 2)  # type: ignore[no-untyped-call]

    def changed_on_disk(self, paths: Mapping[str, str]) -> None:
        """Each was `Created`, `Changed` or `Deleted`."""
        events = [lsp.FileEvent(self._uri(p), lsp.FileChangeType[how]) for p, how in paths.items()]
        self._peer.workspace_did_change_watched_files(lsp.DidChangeWatchedFilesParams(events))

    async def show(self, contents: Mapping[str, bytes]) -> None:
        """These become the open files. Every other is as it is on disk."""
        peer, loop = self._peer, asyncio.get_running_loop()
        if self._server.announces_readiness:
            await self._ready.wait()
        for path in self._open - contents.keys():
            peer.text_document_did_close(lsp.DidCloseTextDocumentParams(self._document(path)))
        self._version += 1
        self._published = {path: loop.create_future() for path in contents}
        for path, content in contents.items():
            uri, text = self._uri(path), text_of(content)
            if path in self._open:
                document = lsp.VersionedTextDocumentIdentifier(version=self._version, uri=uri)
                whole = lsp.TextDocumentContentChangeWholeDocument(text)
                peer.text_document_did_change(lsp.DidChangeTextDocumentParams(document, [whole]))
            else:
                language = self._server.language_ids[PurePosixPath(path).suffix]
                item = lsp.TextDocumentItem(uri, language, self._version, text)
                peer.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
        self._open = {*contents}

    async def errors(self, path: str) -> list[Error]:
        """Of an open file."""
        if _TSSERVER in self._commands:  # it publishes without a version, and only what is news
            return await self._from_tsserver(path)
        try:
            asked = lsp.DocumentDiagnosticParams(self._document(path))
            found = (await self._request(lsp.TEXT_DOCUMENT_DIAGNOSTIC, asked)).items or ()
        except JsonRpcException:
            found = await self._published[path]
        errors = (each for each in found if getattr(each, "severity", None) in _ERROR)
        return [Error(path, each.range.start.line + 1, str(each.message)) for each in errors]

    async def references(self, place: Place) -> list[Place]:
        asked = lsp.ReferenceParams(
            context=lsp.ReferenceContext(include_declaration=True),
            text_document=self._document(place.path),
            position=lsp.Position(place.line, place.column),
        )
        found = await self._request(lsp.TEXT_DOCUMENT_REFERENCES, asked) or ()
        starts = ((self._path(each["uri"]), each["range"]["start"]) for each in found)
        return [Place(path, start["line"], start["character"]) for path, start in starts]

    async def has_definition(self, place: Place) -> bool:
        position = lsp.Position(place.line, place.column)
        asked = lsp.DefinitionParams(self._document(place.path), position)
        return bool(await self._request(lsp.TEXT_DOCUMENT_DEFINITION, asked))

    async def _from_tsserver(self, path: str) -> list[Error]:
        errors = []
        for kind in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync"):
            asked = lsp.ExecuteCommandParams(_TSSERVER, [kind, {"file": self._uri(path)}])
            answer = await self._request(lsp.WORKSPACE_EXECUTE_COMMAND, asked)
            found = (each for each in getattr(answer, "body", ()) if each.category == "error")
            errors += [Error(path, each.start.line, each.text) for each in found]
        return errors

    async def _request(self, method: str, params: object) -> Any:
        while True:
            try:
                return await self._peer.protocol.send_request_async(method, params)
            except JsonRpcException as error:
                if error.code not in _ASK_AGAIN:
                    raise
            await asyncio.sleep(_PAUSE_SECONDS)

    def _configuration(self, asked: lsp.ConfigurationParams) -> list[Any]:
        return [self._settings.get(item.section or "") for item in asked.items]

    def _hear(self, told: lsp.PublishDiagnosticsParams) -> None:
        waiting = self._published.get(self._path(told.uri))
        if waiting and not waiting.done() and told.version in (None, self._version):
            waiting.set_result(told.diagnostics)

    def _uri(self, path: str) -> str:
        return (self._root / path).as_uri()

    def _document(self, path: str) -> lsp.TextDocumentIdentifier:
        return lsp.TextDocumentIdentifier(self._uri(path))

    def _path(self, uri: str) -> str:
        return (to_fs_path(uri) or uri).removeprefix(f"{self._root}/")
