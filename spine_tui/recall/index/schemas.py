"""A project's two lexical indexes: of its chunks, and of its ledger's nodes."""

from pathlib import Path

from tantivy import Schema, SchemaBuilder

from spine_tui.recall.index.store import TERMS, Store


def _schema(exact: list[str], numbers: list[str]) -> Schema:
    builder = SchemaBuilder()
    for name in exact:
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    for name in numbers:
        builder.add_unsigned_field(name, indexed=True, fast=True)
    builder.add_text_field("terms", tokenizer_name=TERMS, index_option="freq")
    return builder.add_bytes_field("stored", stored=True).build()


CHUNKS = _schema(["path", "tier", "name"], ["key"])
NODES = _schema(["id", "type", "status", "project", "work", "state"], ["seq", "recency"])


def code_store(index_folder: Path) -> Store:
    return Store(index_folder / "code", CHUNKS)


def ledger_store(index_folder: Path) -> Store:
    return Store(index_folder / "ledger", NODES)
