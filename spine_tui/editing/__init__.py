"""Pure edits of text: bytes in, bytes out. It may import `languages` and all below it."""
