"""Reads tool calls out of a reply's text, in the form of each model family.

Strict first, and strings are never altered.
"""

import ast
import json
import re
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any

import yaml

from spine_tui.llm.calls import StreamedCall, finished
from spine_tui.llm.provider import ToolCall

# What was written, and where it ends. Raises ValueError if it is garbled.
_Reader = Callable[[str, re.Match[str]], tuple[Any, int]]

_NAME = r"(?P<name>[\w.-]{1,128})"
_SPACE = r"[\w｜|:]{0,16}?"  # a namespace, as in <atem:invoke>
_MARKER = (
    r"(?i:<(?!/)[^<>\s]{0,24}?"
    r"(?:tool.?call|function.?call|invoke_tool|start_action|python_tag|tools_prefix)"
    r"[^<>\s]{0,24}>|\[TOOL_(?:CALLS|REQUEST)\]|function call<\|role_sep\|>|<\|open\|>call\b)"
)
_MOST_GARBLED = 16  # each may cost a pass over the rest of the reply
_ECHOED = re.compile(r"<tool_response>.*?(</tool_response>|\Z)", re.DOTALL)
_STRING_OR_ECHO = re.compile(rf'("(?:[^"\\]|\\.)*+"?)|{_ECHOED.pattern}', re.DOTALL)
_FENCED = re.compile(r"^```(\w*)[ \t]*\n(.*?)^```", re.MULTILINE | re.DOTALL)
_CALL_FENCES = ("", "json", "tool", "tool_call", "tool_code", "yaml", "yml")
_EXAMPLE = re.compile(r"(for example|for instance|e\.g\.|such as|would be|like this)\W*$", re.I)
_CODE_SPAN = re.compile(r"(?<!`)`[^`\n]+`")
_CALL_LIKE = re.compile(
    rf"{_MARKER}|to=functions\.\w|<{_SPACE}(?:function|invoke)(?:=| name=)"
    r"""|\A\s*(?:\[\s*)?\{\s*"(?:tool|function|arguments|tool_name|tool_calls)"|\A\s*\[\w+\(\w+="""
    r"""|\A\s*(?:\[\s*)?\{\s*"name":[^{]{1,200}"(?:arguments|parameters|args|input)\""""
)
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+")|,(?=\s*[}\]])', re.DOTALL)
_NEXT_OBJECT = re.compile(r"\s*[;,]?\s*(?=\{)")
_XML_FIELD = re.compile(
    rf"""\s*<(?P<tag>{_SPACE}param(?:eter)?)(?:=| name=["'])(?P<key>[\w.-]+)[^<>]{{0,40}}>\n?"""
    r"(?:<!\[CDATA\[(?P<raw>.*?)\]\]>|(?P<value>.*?))\n?</(?P=tag)>",
    re.DOTALL,
)
_GLM_FIELD = re.compile(
    rf"\s*<({_SPACE}arg_key[:\w]*)>(?P<key>[\w.-]+)</\1>\s*"
    rf"<(?P<tag>{_SPACE}arg_value[:\w]*)>(?P<raw>.*?)</(?P=tag)>",
    re.DOTALL,
)
_CLOSING_TAG = re.compile(r"\s*</[^<>]{1,40}>")
_GEMMA_PART = re.compile(
    r'<\|"\|>(.*?)<\|"\|>|("(?:[^"\\]|\\.)*+")|([\w-]++)(?=\s*:)|([{}])|[\w-]+|.', re.DOTALL
)
_PYTHON_PART = re.compile(
    r'''"""(?:[^\\]|\\.)*?"""|\'\'\'(?:[^\\]|\\.)*?\'\'\'|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+\''''
    r"|[()\[\]]",
    re.DOTALL,
)
_JSON_WORDS = {"true": True, "false": False, "null": None}
_DECODER = json.JSONDecoder(strict=False)


def written_calls(text: str, known: Collection[str]) -> list[ToolCall]:
    """The calls of the first kind that holds any. `text` is a whole reply, without its thinking."""
    for kind in (_marked, _whole, _fenced):
        calls = [call for value in kind(text) for call in _calls_in(value) if call.name in known]
        if calls:
            return [*finished(calls)]
    return []


def words_before_calls(text: str) -> str:
    """Of a reply that holds calls."""
    first = re.search(rf"{_CALL_LIKE.pattern}|<\|(?:channel|start)\|>|```", text)
    return text[: first.start()].strip() if first else ""


def looks_like_a_call(text: str) -> bool:
    """A marker that an answer quotes as code is no call."""
    return bool(_CALL_LIKE.search(_CODE_SPAN.sub("code", _FENCED.sub("code", text))))


def lenient_json(text: str) -> Any:
    """Takes raw line breaks in strings, and a comma before a closing bracket."""
    value, end = _json_at(text.strip(), 0)
    if end < len(text.strip()):
        raise ValueError("there is text after it")
    return value


def _marked(text: str) -> Iterator[Any]:
    """In one pass, so that a call which is quoted in another's arguments stays text."""
    start, garbled = 0, 0
    while garbled < _MOST_GARBLED and (found := _ANY_OPENING.search(text, start)):
        at, start = found.start(), found.start() + 1
        if echo := _ECHOED.match(text, at):
            start = echo.end()
        elif text[at - 1 : at] != "`":
            opening, read = next((m, r) for form, r in _FORMS if (m := form.match(text, at)))
            try:
                value, start = read(text, opening)
            except (ValueError, RecursionError):
                garbled += 1
            else:
                yield value


def _fenced(text: str) -> Iterator[Any]:
    text = _ECHOED.sub("", text)
    for block in _FENCED.finditer(text):
        before = text[max(0, block.start() - 40) : block.start()]
        if block[1] in _CALL_FENCES and not _EXAMPLE.search(before):
            yield from _whole(block[2], python=block[1].startswith("tool"))


def _whole(text: str, *, python: bool = True) -> Iterator[Any]:
    """A reply that is nothing but calls, as when a server has dropped the marker."""
    text = _STRING_OR_ECHO.sub(r"\1", text).strip()
    with suppress(ValueError, RecursionError, yaml.YAMLError):
        if python and re.match(r"\[?\s*[\w.]+\(", text):
            yield _python_calls(text)
        elif text.startswith(("{", "[")):
            value, end = _json_at(text, 0)
            # llama-server lets Granite go on from its list of calls to guess their results.
            if end == len(text) or (text[0] == "[" and text[end:].lstrip(" ").startswith("\n")):
                yield value
        elif named := re.match(rf"{_NAME}(?:\[ARGS\])?(?=\{{)", text):
            yield _call(named["name"], lenient_json(text[named.end() :]))
        elif re.match(r"(- )?(name|tool):", text) and not any(
            isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, yaml.BaseLoader)
        ):
            yield yaml.load(f"{text}\n", yaml.BaseLoader)  # every value stays text


def _json_at(text: str, start: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, start)
    except ValueError:
        # A space for the comma keeps every position.
        mended = _STRING_OR_LAST_COMMA.sub(lambda match: match[1] or " ", text[start:])
        value, end = _DECODER.raw_decode(mended)
        return value, start + end


def _json_calls(text: str, opening: re.Match[str]) -> tuple[Any, int]:
    value, end = _json_at(text, opening.end())
    values = value if isinstance(value, list) else [value]
    with suppress(ValueError):
        while following := _NEXT_OBJECT.match(text, end):
            value, end = _json_at(text, following.end())
            values.append(value)
    return values, end


def _json_arguments(text: str, opening: re.Match[str]) -> tuple[Any, int]:
    arguments, end = _json_at(text, opening.end())
    return _call(opening["name"], arguments), end


def _fields(field: re.Pattern[str]) -> _Reader:
    def read(text: str, opening: re.Match[str]) -> tuple[Any, int]:
        arguments, end = {}, opening.end()
        while found := field.match(text, end):
            arguments[found["key"]] = found["value"] if found["raw"] is None else found["raw"]
            end = found.end()
        if not (closing := _CLOSING_TAG.match(text, end)):
            raise ValueError("the call is not closed")
        return _call(opening["name"], arguments), closing.end()

    return read


def _gemma_arguments(text: str, opening: re.Match[str]) -> tuple[Any, int]:
    """JSON but for bare keys, and strings that lie raw between two tokens."""
    parts, depth = [], 0
    for part in _GEMMA_PART.finditer(text, opening.end()):
        bare = part[1] if part[1] is not None else part[3]
        parts.append(part[0] if bare is None else json.dumps(bare))
        depth += {"{": 1, "}": -1}.get(part[4], 0)
        if not depth:
            return _call(opening["name"], lenient_json("".join(parts))), part.end()
    raise ValueError("the call is not closed")


def _python_list(text: str, opening: re.Match[str]) -> tuple[Any, int]:
    depth = 0
    for part in _PYTHON_PART.finditer(text, opening.end()):
        depth += (part[0] in ("(", "[")) - (part[0] in (")", "]"))
        if not depth:
            return _python_calls(text[opening.end() : part.end()]), part.end()
    raise ValueError("the call is not closed")


def _python_calls(source: str) -> list[Any]:
    """Parsed and never run: only literals, given by name."""

    def literal(node: ast.expr) -> Any:
        if isinstance(node, ast.Name) and node.id in _JSON_WORDS:
            return _JSON_WORDS[node.id]
        return json.loads(json.dumps(ast.literal_eval(node)))

    def on_one_line(part: re.Match[str]) -> str:
        """LFM's template leaves line breaks raw in a short string, and so do its models."""
        return part[0] if part[0].startswith(("'''", '"""')) else part[0].replace("\n", "\\n")

    source = _PYTHON_PART.sub(on_one_line, source)
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes such as \d
            tree = ast.parse(source, mode="eval").body
        calls = []
        for node in tree.elts if isinstance(tree, ast.List) else [tree]:
            if not isinstance(node, ast.Call) or node.args:
                raise ValueError("not a call with named arguments")
            arguments = {str(given.arg): literal(given.value) for given in node.keywords}
            calls.append(_call(ast.unparse(node.func), arguments))
    except (SyntaxError, TypeError, MemoryError) as error:  # the parser's stack is small
        raise ValueError(error) from error
    return calls


def _call(name: str, arguments: Any) -> dict[str, Any]:
    return {"name": name, "arguments": arguments}


def _calls_in(value: Any) -> Iterator[StreamedCall]:
    value = value.get("tool_calls", value) if isinstance(value, dict) else value
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, dict):
            continue
        item = item["function"] if isinstance(item.get("function"), dict) else item
        if len(item) == 1 and isinstance(next(iter(item.values())), dict):
            item = _call(*next(iter(item.items())))  # Apertus
        name = item.get("name") or item.get("tool") or item.get("tool_name") or item.get("function")
        given = [item[key] for key in ("arguments", "parameters", "args", "input") if key in item]
        if isinstance(name, str) and given:
            yield StreamedCall.whole(name.removeprefix("functions."), given[0])


_NAMED_JSON = (
    rf"\[TOOL_CALLS\]\s*{_NAME}(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?",  # Mistral
    rf"to=functions\.{_NAME}[^{{\n]{{0,80}}",  # harmony
    rf"<function={_NAME}>",  # Llama 3.1
    # DeepSeek
    rf"<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?{_NAME}(?:<｜tool▁sep｜>|\s*```json)",
    rf"<\|tool_call_begin\|>\s*{_NAME}:\d+\s*<\|tool_call_argument_begin\|>",  # Kimi
    rf"<\|tool_call:name\|>{_NAME}<\|tool_call:args\|>",  # Solar
    rf"<tool_call>\s*{_NAME}",
)
_OPENINGS: tuple[tuple[str, _Reader], ...] = (
    *((rf"{opening}\s*(?=\{{)", _json_arguments) for opening in _NAMED_JSON),
    (rf"""<{_SPACE}(?:function|invoke)(?:=| name=["']){_NAME}["']?>""", _fields(_XML_FIELD)),
    (rf"<\|tool_call>call:{_NAME}(?=\{{)", _gemma_arguments),
    (rf"{_MARKER}\s*(?=\[?\s*[\w.]+\()", _python_list),
    (rf"{_MARKER}\s*(?:```(?:json)?\s*)?(?=[{{\[])", _json_calls),
    (rf"<{_SPACE}tool_call[:\w]*>\s*{_NAME}(?:<tool_sep[:\w]*>)?(?=\s*<)", _fields(_GLM_FIELD)),
)
_FORMS = tuple((re.compile(opening), reader) for opening, reader in _OPENINGS)
_ANY_OPENING = re.compile(
    "|".join(("<tool_response>", *(opening.replace("?P<name>", "?:") for opening, _ in _OPENINGS)))
)
