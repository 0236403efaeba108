"""Reads tool calls as small models write them. Strict first, and strings are never altered."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import yaml

from spine_tui.errors import SpineError
from spine_tui.llm.calls import StreamedCall
from spine_tui.llm.provider import Tool, ToolCall

_TAG = re.compile(r"<tool_call>\s*")
_FENCED = re.compile(r"^```(json|tool_call|tool|ya?ml)?[ \t]*\n(.*?)^```", re.MULTILINE | re.DOTALL)
_ECHOED = re.compile(r"<tool_response>.*?(</tool_response>|\Z)", re.DOTALL)
_XML = re.compile(r"""<(function|invoke)(?:=| name=["'])([\w.-]+)["']?>(.*?)</\1>""", re.DOTALL)
_XML_FIELD = re.compile(
    r"""<parameter(?:=| name=["'])(\w+)["']?>\n?(.*?)\n?</parameter>""", re.DOTALL
)
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+")|,(?=\s*[}\]])', re.DOTALL)
_EXAMPLE = re.compile(r"(for example|for instance|e\.g\.|such as|would be|like this)\W*$", re.I)
_ALIASES = {
    "file_path": ("path", "file", "filename", "filepath", "file_name"),
    "path": ("file_path", "dir", "directory", "folder"),
    "old_string": ("old", "old_str", "old_text", "search"),
    "new_string": ("new", "new_str", "new_text", "replace"),
    "content": ("contents", "text", "code"),
    "code": ("content", "source"),
    "name": ("symbol", "symbol_name"),
    "command": ("cmd",),
    "pattern": ("query", "regex", "glob"),
    "query": ("pattern", "text"),
    "start_line": ("offset", "line", "start"),
    "summary": ("answer", "message", "text"),
}
_DECODER = json.JSONDecoder(strict=False)


class ArgumentError(SpineError):
    pass


def written_calls(text: str, known: Collection[str]) -> list[ToolCall]:
    """The calls of the first form that holds any. `text` is a whole reply, without its thinking."""
    text = _ECHOED.sub("", text)
    for form in (_tagged, _fenced, _whole, _xml):
        calls = [call for value in form(text) for call in _calls_in(value) if call.name in known]
        if calls:
            return calls
    return []


def looks_like_a_call(text: str) -> bool:
    return bool(_TAG.search(text) or re.match(r'\s*\{\s*"(name|tool|function)"', text))


def arguments_of(call: ToolCall, tool: Tool) -> tuple[dict[str, Any], bool]:
    """With whether they needed mending."""
    try:
        given = _decode(call.arguments)
        given = _decode(given) if isinstance(given, str) else given
    except (ValueError, RecursionError) as error:
        raise ArgumentError(f"The arguments of {tool.name} are not JSON: {error}.") from error
    if not isinstance(given, dict):
        raise ArgumentError(f"The arguments of {tool.name} must be a JSON object.")
    fields = tool.parameters.get("properties", {})
    mended = {name: value for name, value in given.items() if value is not None}
    for name, field in fields.items():
        alias = next((a for a in _ALIASES.get(name, ()) if a in mended and a not in fields), None)
        if alias and name not in mended:
            mended[name] = mended.pop(alias)
        if name in mended:
            mended[name] = _typed(mended[name], field, f"`{name}` of {tool.name}")
    if missing := [name for name in tool.parameters.get("required", ()) if name not in mended]:
        raise ArgumentError(f"{tool.name} needs `{missing[0]}`. It takes: {', '.join(fields)}.")
    with suppress(ValueError):
        return mended, mended != json.loads(call.arguments)
    return mended, True


def _typed(value: Any, field: Any, what: str) -> Any:
    kind = field.get("type") if isinstance(field, dict) else None
    if kind == "integer" and re.fullmatch(r"\d{1,9}(\.0)?", str(value).strip()):
        return int(float(value))
    if kind == "string" and type(value) in (int, float):
        return str(value)
    if kind == "boolean" and str(value).lower() in ("true", "false"):
        return str(value).lower() == "true"
    wanted = {"string": str, "integer": int, "boolean": bool}.get(str(kind))
    if wanted and type(value) is not wanted:
        raise ArgumentError(f"{what} must be of type {kind}.")
    if kind and "enum" in field and value not in field["enum"]:
        raise ArgumentError(f"{what} must be one of {json.dumps(field['enum'])}.")
    return value


def _decode(text: str, *, whole: bool = True) -> Any:
    def read(source: str) -> Any:
        return _DECODER.decode(source) if whole else _DECODER.raw_decode(source)[0]

    try:
        return read(text)
    except ValueError:
        return read(_STRING_OR_LAST_COMMA.sub(lambda match: match[1] or "", text))


def _tagged(text: str) -> Iterator[Any]:
    start = 0
    while tag := _TAG.search(text, start):
        start = tag.end()
        with suppress(ValueError, RecursionError):
            yield _decode(text[start:], whole=False)


def _fenced(text: str) -> Iterator[Any]:
    for block in _FENCED.finditer(text):
        if not _EXAMPLE.search(text[max(0, block.start() - 40) : block.start()]):
            yield from _whole(block[2])


def _whole(text: str) -> Iterator[Any]:
    with suppress(ValueError, RecursionError, yaml.YAMLError):
        if text.lstrip().startswith(("{", "[")):
            yield _decode(text)
        elif re.match(r"\s*(- )?(name|tool):", text) and not any(
            isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, yaml.BaseLoader)
        ):
            yield yaml.load(text, yaml.BaseLoader)  # every value stays the text that was written


def _xml(text: str) -> Iterator[Any]:
    for _, name, body in _XML.findall(text):
        yield {"name": name, "arguments": dict(_XML_FIELD.findall(body))}


def _calls_in(value: Any) -> Iterator[ToolCall]:
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, dict):
            continue
        item = item["function"] if isinstance(item.get("function"), dict) else item
        name = item.get("name") or item.get("tool")
        given = [item[key] for key in ("arguments", "parameters", "args") if key in item]
        if isinstance(name, str) and given:
            text = (
                given[0] if isinstance(given[0], str) else json.dumps(given[0], ensure_ascii=False)
            )
            yield StreamedCall(name=name, fragments=[text]).finished()
