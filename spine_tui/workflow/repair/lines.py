"""Positions in the text of a function. Pure."""


def first_letter(text: str, offset: int) -> int:
    return len(text) - len(text[offset:].lstrip())


def line_around(text: str, offset: int) -> tuple[int, int]:
    end = text.find("\n", offset)
    return text.rfind("\n", 0, offset) + 1, len(text) if end < 0 else end


def begins_a_line(text: str, offset: int) -> bool:
    at = first_letter(text, offset)
    return not text[line_around(text, at)[0] : at].strip()
