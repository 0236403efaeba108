"""Checks a call's arguments against its tool, and mends the slips that small models make."""

import json
import re
from contextlib import suppress
from typing import Any

from spine_tui.errors import SpineError
from spine_tui.llm.call_formats import lenient_json
from spine_tui.llm.provider import Tool, ToolCall

_ALIASES = {
    "file_path": ("path", "file", "filename", "filepath", "file_name", "source"),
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
    "end_line": ("end", "stop_line"),
    "new_path": ("destination", "dest", "to", "target"),
    "summary": ("answer", "message", "text"),
}


class ArgumentError(SpineError):
    pass


def arguments_of(call: ToolCall, tool: Tool) -> tuple[dict[str, Any], bool]:
    """With whether they needed mending."""
    try:
        given = lenient_json(call.arguments)
        given = lenient_json(given) if isinstance(given, str) else given
    except (ValueError, RecursionError) as error:
        raise ArgumentError(f"The arguments of {tool.name} are not JSON: {error}.") from error
    if not isinstance(given, dict):
        raise ArgumentError(f"The arguments of {tool.name} must be a JSON object.")
    fields = tool.parameters.get("properties", {})
    # Ollama passes on a whole call as the arguments, if the model gave its name under another key.
    is_wrapped = isinstance(given.get("arguments"), dict) and "arguments" not in fields
    inner = given["arguments"] if is_wrapped else given
    mended = {name: value for name, value in inner.items() if value is not None}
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
    if kind in ("array", "object", "number") and isinstance(value, str):
        with suppress(ValueError, RecursionError):  # in the XML forms, every value is text
            return lenient_json(value)
    wanted = {"string": str, "integer": int, "boolean": bool}.get(str(kind))
    if wanted and type(value) is not wanted:
        raise ArgumentError(f"{what} must be of type {kind}.")
    if kind and "enum" in field and value not in field["enum"]:
        raise ArgumentError(f"{what} must be one of {json.dumps(field['enum'])}.")
    return value
