import json

import pytest

from spine_tui.llm.call_formats import written_calls


@pytest.mark.parametrize("after", ["", "\nIt is written.", "<tool_response>done</tool_response>"])
def test_a_bare_list_of_calls_keeps_a_result_tag_in_its_strings(after):
    arguments = {"content": "<tool_response>a</tool_response>"}
    text = json.dumps([{"name": "write_file", "arguments": arguments}]) + after
    [found] = written_calls(text, ["write_file"])
    assert json.loads(found.arguments) == arguments
