"""Splits a Markdown file into its YAML header and its body."""

import re

import yaml

_HEADED = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$\n?(.*)", re.DOTALL | re.MULTILINE)
# Other agents accept `description: Use when: ...` and `argument-hint: [a] [b]`, which YAML refuses.
_FREE_TEXT = re.compile(r"(?im)^(description:|argument[-_]hint:)[ \t]+([^\s'\"|>].*)$")


def split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """The header's plain values, under lower-case keys with dashes. ValueError says why not."""
    if not re.match(r"\s*---[ \t]*\n", text):
        return {}, text.strip()
    if not (parts := _HEADED.fullmatch(text)):
        raise ValueError("its header has no closing `---` line")
    try:
        header = yaml.load(_FREE_TEXT.sub(r"\1 >-\n \2", parts[1]), yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError) as error:
        problem = getattr(error, "problem", None)
        raise ValueError("its header is not valid YAML" + f" ({problem})" * bool(problem)) from None
    if not isinstance(header, dict):
        raise ValueError("its header is not `key: value` lines")
    fields = {
        key.lower().replace("_", "-"): " ".join(value.split())
        for key, value in header.items()
        if isinstance(value, str)
    }
    return fields, parts[2].strip()
