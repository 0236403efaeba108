"""Where a branch ends: with its line, or with the short block that its line opens."""

_MAX_LINES = 4
_OPENERS = (":", "{")


def finished_lines(head: str, written: str) -> tuple[str, bool]:
    """The branch from the start of its first line, and whether it has reached its end."""
    whole = head + written
    start = whole.rfind("\n", 0, len(head) + len(written) - len(written.lstrip())) + 1
    *lines, unfinished = whole[start:].split("\n")
    if not lines:
        return unfinished, False
    if not lines[0].rstrip().endswith(_OPENERS):
        return lines[0], True
    for count, line in enumerate([*lines[1:], unfinished], 1):
        if line.strip() and depth(line) <= depth(lines[0]):
            closes = line.strip().startswith("}")
            return "\n".join([*lines[:count], *[line[: depth(line) + 1]] * closes]).rstrip(), True
    return "\n".join(lines).rstrip(), len(lines) >= _MAX_LINES


def is_complete(head: str, written: str) -> bool:
    """A changed condition needs no new block under it; only a line that starts afresh may."""
    starts_afresh = (
        "\n" in written[: len(written) - len(written.lstrip())]
        or not head.rpartition("\n")[2].strip()
    )
    return finished_lines(head, written)[1] or (not starts_afresh and "\n" in written.lstrip())


def depth(line: str) -> int:
    return len(line) - len(line.lstrip())
