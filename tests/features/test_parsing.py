"""Tool calls as text, and their arguments."""

import json

import pytest

from spine_tui.llm.call_formats import written_calls
from spine_tui.llm.provider import ToolCall
from spine_tui.tools import specs
from spine_tui.tools.parsing import ArgumentError, arguments_of

BODY = '{"name": "read_file", "arguments": {"file_path": "a.py"}}'


@pytest.mark.parametrize(
    "text",
    [
        f"I will look.\n<tool_call>\n{BODY}\n</tool_call>",
        f"<tool_call>{BODY}",
        f"Reading it.\n```json\n{BODY}\n```",
        BODY,
        f"[{BODY}]",
        BODY.replace('"arguments"', '"parameters"'),
        BODY.replace('"}}', '",},}'),
        '{"tool": "read_file", "args": {"file_path": "a.py"}}',
        json.dumps({"function": {"name": "read_file", "arguments": '{"file_path": "a.py"}'}}),
        "<tool_call>\n<function=read_file>\n<parameter=file_path>\na.py\n</parameter>\n</function>",
        '<invoke name="read_file"><parameter name="file_path">a.py</parameter></invoke>',
        "name: read_file\narguments:\n  file_path: a.py\n",
    ],
)
def test_each_form_is_read(text):
    [found] = written_calls(text, ["read_file"])
    assert (found.name, json.loads(found.arguments)) == ("read_file", {"file_path": "a.py"})


@pytest.mark.parametrize(
    "text",
    [
        BODY.replace("read_file", "fly"),
        f"<tool_call>{BODY[:-3]}",
        f"For example:\n```json\n{BODY}\n```",
        f"```python\n{BODY}\n```",
        f"The file holds {BODY}.",
        f"<tool_response><tool_call>{BODY}</tool_call></tool_response>",
        '```json\n{"name": "read_file", "version": "1.0"}\n```',
        "[" * 100_000,
    ],
    ids=range(8),
)
def test_what_is_not_a_call(text):
    assert written_calls(text, ["read_file"]) == []


def test_mending_leaves_strings_alone():
    given = '{"path": "a.py", "text": "x = [1,]\\ny = {2,}",}'
    arguments, mended = arguments_of(ToolCall("1", "write_file", given), specs.WRITE_FILE)
    assert (arguments, mended) == ({"file_path": "a.py", "content": "x = [1,]\ny = {2,}"}, True)


def test_only_obvious_types_are_mended():
    def read(line):
        given = json.dumps({"file_path": "a", "start_line": line})
        return arguments_of(ToolCall("1", "read_file", given), specs.READ_FILE)

    assert read("12") == ({"file_path": "a", "start_line": 12}, True)
    assert read(12)[1] is False
    with pytest.raises(ArgumentError, match="`start_line` of read_file must be of type integer"):
        read("top")
