"""Tool calls as text, and their arguments."""

import json

import pytest

from spine_tui.llm.call_formats import looks_like_a_call, written_calls
from spine_tui.llm.provider import ToolCall
from spine_tui.tools.arguments import ArgumentError, arguments_of
from spine_tui.tools.edit_tools import write_file
from spine_tui.tools.read_tools import read_file

ARGUMENTS = '{"file_path": "a.py"}'
BODY = '{"name": "read_file", "arguments": {"file_path": "a.py"}}'


@pytest.mark.parametrize(
    "text",
    [
        f"I will look.\n<tool_call>\n{BODY}\n</tool_call>",
        f"<tool_call>{BODY}",
        f"Reading it.\n```json\n{BODY}\n```",
        BODY,
        f"[{BODY}]",
        f"[{BODY}]\n\nThe file is empty.",
        BODY.replace('"arguments"', '"parameters"'),
        BODY.replace('"}}', '",},}'),
        '{"tool": "read_file", "args": {"file_path": "a.py"}}',
        json.dumps({"function": {"name": "read_file", "arguments": '{"file_path": "a.py"}'}}),
        "<tool_call>\n<function=read_file>\n<parameter=file_path>\na.py\n</parameter>\n</function>",
        '<invoke name="read_file"><parameter name="file_path">a.py</parameter></invoke>',
        "name: read_file\narguments:\n  file_path: a.py\n",
        f"[TOOL_CALLS]read_file[ARGS]{ARGUMENTS}",
        f"I will look.[TOOL_CALLS]read_file[CALL_ID]a1b2c3d4e[ARGS]{ARGUMENTS}",
        f"[TOOL_CALLS] [{BODY}]",
        f"read_file{ARGUMENTS}",
        f"<|python_tag|>{BODY.replace('arguments', 'parameters')}",
        '<|python_tag|>read_file(file_path="a.py")',
        f"<function=read_file>{ARGUMENTS}</function>",
        f"<|tool_call|>[{BODY}]",
        f"<|channel|>commentary to=functions.read_file <|constrain|>json<|message|>{ARGUMENTS}",
        f" to=functions.read_file<|channel|>commentary json<|message|>{ARGUMENTS}",
        "<tool_call>read_file\n<arg_key>file_path</arg_key>\n<arg_value>a.py</arg_value></tool_call>",
        '<|tool_call>call:read_file{file_path:<|"|>a.py<|"|>}<tool_call|>',
        '[read_file(file_path="a.py")]',
        "<|tool_call_start|>[read_file(file_path='a.py')]<|tool_call_end|>",
        '```tool_code\nread_file(file_path="a.py")\n```',
        f"<｜tool▁call▁begin｜>read_file<｜tool▁sep｜>{ARGUMENTS}<｜tool▁call▁end｜>",
        f"<|tool_call_begin|>functions.read_file:0<|tool_call_argument_begin|>{ARGUMENTS}",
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
        f"Mistral writes `[TOOL_CALLS]read_file[ARGS]{ARGUMENTS}`.",
        '```python\nread_file(file_path="a.py")\n```',
        "[read_file(file_path=open('a').read())]",
        "<tool_call>{" * 10_000,
        f"[{BODY}] is how a call looks.",
    ],
    ids=range(13),
)
def test_what_is_not_a_call(text):
    assert written_calls(text, ["read_file"]) == []


CODE = 'if a["k"] < 1:\n    print(<tool_call>{b}, [1,])'


@pytest.mark.parametrize(
    "text",
    [
        f"[TOOL_CALLS]write_file[ARGS]{json.dumps({'content': CODE})}",
        f"<tool_call>write_file<arg_key>content</arg_key><arg_value>{CODE}</arg_value></tool_call>",
        f'<|tool_call>call:write_file{{content:<|"|>{CODE}<|"|>}}<tool_call|>',
        f"<function=write_file>\n<parameter=content>\n{CODE}\n</parameter>\n</function>",
        f"[write_file(content={CODE!r})]",
        f"<|tool_call_start|>[write_file(content='{CODE}')]<|tool_call_end|>",
    ],
)
def test_code_in_an_argument_comes_through_unchanged(text):
    [found] = written_calls(text, ["write_file"])
    assert json.loads(found.arguments) == {"content": CODE}


@pytest.mark.parametrize(
    ("text", "call_like"),
    [
        ("[TOOL_CALLS]read_file[ARGS]{file_path", True),
        ("<|new_tool_call_form|>read_file;a.py", True),
        ('{"name": "fly", "arguments": {}}', True),
        ("Qwen marks a call with `<tool_call>`.", False),
        ('{"name": "shop", "version": "1.0"}', False),
    ],
)
def test_an_unreadable_call_is_told_from_an_answer(text, call_like):
    assert looks_like_a_call(text) is call_like


def test_mending_leaves_strings_alone():
    given = '{"path": "a.py", "text": "x = [1,]\\ny = {2,}",}'
    arguments, mended = arguments_of(ToolCall("1", "write_file", given), write_file.spec)
    assert (arguments, mended) == ({"file_path": "a.py", "content": "x = [1,]\ny = {2,}"}, True)


def test_a_whole_call_given_as_the_arguments_is_unwrapped():
    call = ToolCall("1", "read_file", BODY.replace('"name"', '"type"'))
    assert arguments_of(call, read_file.spec) == ({"file_path": "a.py"}, True)


def test_only_obvious_types_are_mended():
    def read(line):
        given = json.dumps({"file_path": "a", "start_line": line})
        return arguments_of(ToolCall("1", "read_file", given), read_file.spec)

    assert read("12") == ({"file_path": "a", "start_line": 12}, True)
    assert read(12)[1] is False
    with pytest.raises(ArgumentError, match="`start_line` of read_file must be of type integer"):
        read("top")
