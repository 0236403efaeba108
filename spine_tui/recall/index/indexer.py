"""Brings the lexical index up to date with the project's files."""

import hashlib
import os
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from spine_tui.languages.language import by_extension
from spine_tui.masking.masks import WORD
from spine_tui.masking.secrets import Known
from spine_tui.policy.denied_paths import DeniedPaths
from spine_tui.process.channel import Channel
from spine_tui.recall.index import selection
from spine_tui.recall.index.chunks import chunks_of
from spine_tui.recall.index.lexical import documents_of
from spine_tui.recall.index.reading import Reader
from spine_tui.recall.index.store import Store, clear_other_indexes
from spine_tui.recall.options import Options
from spine_tui.recall.results import Progress, Refreshed
from spine_tui.workspace.listing import project_files

_COMMIT_SECONDS = 10  # so a very large project is searchable early, and a stop loses little
_PROGRESS_SECONDS = 0.1
_CLOCK_TICK_NS = 2 * 10**9  # the coarsest file times in use
# Part of every stamp and digest, so that files are cut again once their language is known.
_LANGUAGES = hashlib.sha256(" ".join(sorted(by_extension())).encode()).hexdigest()[:6]


class FileRecord(NamedTuple):
    stamp: str
    digest: str
    chunks: int
    skipped: str | None


class _HoldsSecretError(Exception):
    """It was indexed before it was known. A deleted text stays on disk, so the index has to go."""


def indexed_files(store: Store) -> dict[str, FileRecord] | None:
    with suppress(TypeError, AttributeError):
        return {path: FileRecord(*record) for path, record in store.contents().items()}
    return None


def digest_of(content: bytes) -> str:
    return hashlib.sha256(_LANGUAGES.encode() + content).hexdigest()[:32]


class Indexer:
    def __init__(self, folder: Path, root: Path, options: Options, channel: Channel) -> None:
        self._channel = channel
        self._root = root
        self._folder = folder
        self._index_tests, self._denied = options.index_tests, options.denied
        self._store = Store(folder)
        self._reader = Reader(root, Known())

    def refresh(self, secrets: Known | None = None) -> Refreshed:
        if secrets and secrets != self._reader.known:
            self._reader = Reader(self._root, secrets)
        with self._store.lock():
            if (known := indexed_files(self._store)) is not None:
                # ValueError is tantivy's word for any index that it cannot use.
                with suppress(ValueError, _HoldsSecretError):
                    self._store.open()
                    return self._update(known)
            clear_other_indexes(self._folder)
            self._store.start_afresh()
            self._store.commit({})
            return self._update({})

    def wipe(self) -> None:
        with self._store.lock():
            self._store.distrust()
            for path in self._folder.glob("vectors-*"):
                path.unlink(missing_ok=True)

    def _update(self, known: dict[str, FileRecord]) -> Refreshed:
        stamps, skipped, complete = self._survey()
        records = {path: record for path, record in known.items() if path in stamps}
        for path in known.keys() - records.keys():
            self._forget(path)
        stale = [p for p, stamp in stamps.items() if p not in known or known[p].stamp != stamp]
        changed = 0
        committed = shown = time.monotonic()
        for done, path in enumerate(stale):
            if self._channel.cancelled():
                break
            before = records.get(path)
            records[path] = self._index(path, stamps[path], before)
            changed += before is None or before.digest != records[path].digest
            if (now := time.monotonic()) > committed + _COMMIT_SECONDS:
                self._store.commit(records)
                committed = time.monotonic()
            if not done or now > shown + _PROGRESS_SECONDS:
                shown = now
                self._channel.send(Progress("indexing", done, len(stale)))
        if stale or len(records) != len(known):
            self._store.commit(records)
        if stale:
            self._channel.send(Progress("indexing", len(stale), len(stale)))
        skipped.update(record.skipped for record in records.values() if record.skipped)
        return Refreshed(
            files=sum(not record.skipped for record in records.values()),
            chunks=sum(record.chunks for record in records.values()),
            changed=changed,
            removed=len(known.keys() - records.keys()),
            skipped=dict(skipped),
            complete=complete,
        )

    def _survey(self) -> tuple[dict[str, str], Counter[str], bool]:
        """Each candidate's stamp, which changes when the file may have."""
        stamps: dict[str, str] = {}
        skipped: Counter[str] = Counter()
        room = selection.MAX_TOTAL_BYTES
        now = time.time_ns()
        paths = DeniedPaths(self._root, self._denied).listed(project_files(self._root))
        for count, path in enumerate(paths):
            if count == selection.MAX_FILES or room < 0:
                return stamps, skipped, False
            with suppress(OSError):
                facts = os.lstat(f"{self._root}/{path}")
                if reason := selection.skipped_by_name(path, facts.st_size, self._index_tests):
                    skipped[reason] += 1
                    continue
                room -= facts.st_size
                # A second write within the clock's tick would leave the times as they are.
                unsettled = now if abs(now - facts.st_ctime_ns) < _CLOCK_TICK_NS else ""
                times = f"{facts.st_mtime_ns}:{facts.st_ctime_ns}{unsettled}"
                stamps[path] = f"{self._reader.version}:{_LANGUAGES}:{facts.st_size}:{times}"
        return stamps, skipped, True

    def _index(self, path: str, stamp: str, before: FileRecord | None) -> FileRecord:
        try:
            content = self._reader.read(path)
        except OSError:
            self._forget(path)
            return FileRecord(stamp, "", 0, "unreadable")
        digest = digest_of(content)
        if before and before.digest == digest:
            return before._replace(stamp=stamp)
        if before:
            if WORD.encode() in content and not before.stamp.startswith(self._reader.version):
                raise _HoldsSecretError
            self._forget(path)
        reason = selection.skipped_by_content(path, content)
        return FileRecord(stamp, digest, 0 if reason else self._add(path, content), reason)

    def _add(self, path: str, content: bytes) -> int:
        documents = list(documents_of(path, chunks_of(path, content)))
        writer = self._store.writer()
        for document in documents:
            writer.add_document(document)
        return len(documents)

    def _forget(self, path: str) -> None:
        self._store.writer().delete_documents_by_term("path", path)
