"""Tell whether an edit breaks a file that parsed before."""

import json
import tomllib
import warnings
from collections.abc import Callable

import yaml

from spine_tui.languages.language import extension_of, language_of

_MAX_YAML_DEPTH = 200  # the scanner is quadratic in the depth
_FAILURES = (SyntaxError, ValueError, RecursionError, MemoryError, yaml.YAMLError)

_Parser = Callable[[str], object]


def new_syntax_error(path: str, before: bytes, after: bytes) -> str | None:
    """What is wrong with `after`, by the strictest parser that accepts `before`."""
    for parser in _parsers(path):
        problem = _problem(parser, after)
        if problem is None or _problem(parser, before) is None:
            return problem
    return None


def _parsers(path: str) -> list[_Parser]:
    language = language_of(path)
    if language is None:
        return _DATA_PARSERS.get(extension_of(path), [])
    return [*language.strict_parsers, language.check_syntax]


def _problem(parser: _Parser, data: bytes) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            parser(data.decode("utf-8-sig", errors="replace"))
    except SyntaxError as error:
        return f"line {error.lineno}: {error.msg}" if error.lineno else error.msg
    except _FAILURES as error:
        return " ".join(str(error).split()) or "nested too deeply"
    return None


def _parse_yaml(text: str) -> None:
    """Events only, so that a project's own tags are fine and aliases are never expanded."""
    depth = 0
    for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_YAML_DEPTH:
            raise ValueError(f"nested more than {_MAX_YAML_DEPTH} deep")


_DATA_PARSERS: dict[str, list[_Parser]] = {
    ".json": [json.loads],
    ".ipynb": [json.loads],
    ".toml": [tomllib.loads],
    ".yaml": [_parse_yaml],
    ".yml": [_parse_yaml],
}
