"""The lexical indexes of a project: of chunks, of whole files and of ledger nodes."""

from pathlib import Path

from tantivy import Document, Schema, SchemaBuilder

from spine_tui.recall.chunks import Chunk
from spine_tui.recall.store import TERMS, Store


def _schema(exact: list[str], searched: list[str], numbers: list[str]) -> Schema:
    builder = SchemaBuilder()
    for name in exact:
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    for name in searched:
        builder.add_text_field(name, tokenizer_name=TERMS, index_option="freq")
    for name in numbers:
        builder.add_unsigned_field(name, indexed=True, fast=True)
    return builder.add_bytes_field("stored", stored=True).build()


CHUNKS = _schema(["path"], ["name", "place", "body"], ["key"])
FILES = _schema(["path"], ["name", "place", "body"], [])
NODES = _schema(["id", "type", "status", "project", "work", "state"], ["text"], ["seq", "recency"])


def code_store(index_folder: Path) -> Store:
    return Store(index_folder / "code", {"chunks": CHUNKS, "files": FILES})


def ledger_store(index_folder: Path) -> Store:
    return Store(index_folder / "ledger", {"nodes": NODES})


def document(stored: str, **fields: str) -> Document:
    made = Document()
    made.add_bytes("stored", stored.encode())
    for name, text in fields.items():
        made.add_text(name, text)
    return made


def stored_in(found: Document) -> str:
    content: bytes = found["stored"][0]
    return content.decode()


def pack(chunk: Chunk) -> str:
    path, symbol, kind, line, end_line, text, text_line = chunk
    return f"{path}\0{symbol.replace(chr(0), '')}\0{kind}\0{line}\0{end_line}\0{text_line}\0{text}"


def unpack(stored: str) -> Chunk:
    path, symbol, kind, line, end_line, text_line, text = stored.split("\0", 6)
    lines = int(line), int(end_line)
    return Chunk(path, symbol, kind, *lines, text, int(text_line))  # type: ignore[arg-type]
