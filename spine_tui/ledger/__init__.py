"""Append-only SQLite with a hash chain. It may import only `policy` and `errors`."""
