"""Reads a shell command for its effects. It may import only `policy` and tree-sitter."""
