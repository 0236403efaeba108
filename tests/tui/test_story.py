"""How events and Markdown read, with no app."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from spine_tui.events import recorded as ev
from spine_tui.events.artifacts import Target
from spine_tui.events.live import Streamed, Waiting
from spine_tui.events.proof import Proof
from spine_tui.events.steps import ModelCalledTools, ToolAnswered
from spine_tui.llm.provider import ToolCall
from spine_tui.tui import clipboard
from spine_tui.tui.editor import editor_command
from spine_tui.tui.panes import status
from spine_tui.tui.story.diff import diff_lines
from spine_tui.tui.story.entries import output
from spine_tui.tui.story.markdown import markdown_lines
from spine_tui.tui.story.story import Story
from spine_tui.workspace.diff import unified_diff

REPLY = """\
## Why

It is **bold**, in __init__.py, of `List<T>` or Optional<T> [/b] &amp; [docs](http://x.test).

1. one
   - inner 日本語

```python
a = 1

b = "\x1b[2J"
```

| Name | Use |
| --- | --- |
| a | first |
"""


def drawn(lines):
    return [line.plain.rstrip() for line in lines]


def read(story, width=60):
    return "\n".join(line for entry in story.entries for line in drawn(entry.lines(width)))


def test_markdown_is_rendered_and_loses_no_text():
    assert [line[2:] for line in drawn(markdown_lines(REPLY, 90))] == [
        "Why",
        "",
        "It is bold, in __init__.py, of List<T> or Optional<T> [/b] &amp; docs (http://x.test).",
        "",
        "1. one",
        "   • inner 日本語",
        "",
        " a = 1",
        "",
        r' b = "\x1b[2J"',
        "",
        "Name  Use",
        "────  ─────",
        "a     first",
    ]


@pytest.mark.parametrize("width", [20, 76])
def test_every_part_of_a_streaming_reply_fits(width):
    for end in range(len(REPLY)):
        assert all(line.cell_length <= width for line in markdown_lines(REPLY[:end], width))


def test_a_diff_keeps_lines_that_look_like_its_own_headers_and_wraps_long_ones():
    diff = unified_diff("a.sql", b"-- a/x\nkeep\n", b"keep\n++ b/y 0123456789\n")
    assert drawn(diff_lines(diff, 14)) == [
        "a.sql  +1 -1",
        "1 - -- a/x",
        "1   keep",
        "2 + ++ b/y 012",
        "    3456789",
    ]


def test_no_moment_of_a_stream_shows_what_is_meant_for_code():
    story = Story([Streamed(text='{"kind": "answer"}'), Streamed(text="def f():")])
    for letter in 'Brief: change\nI will look.\n<tool_call>{"name": "ls"}':
        story.present(Streamed(text=letter, talk="s1"))
        assert "▎ I will look.\n▎ <too".startswith(read(story).rstrip("l_ca"))
    assert read(story) == "▎ I will look."


def test_thinking_is_folded_and_a_call_opens_to_its_result():
    call = ToolCall("1", "bash", json.dumps({"command": "make [x]"}))
    story = Story(
        [
            Streamed(text="Let me ponder.", thinking=True, talk="s1"),
            ModelCalledTools(talk="s1", text="", calls=(call,)),
            ToolAnswered(talk="s1", call_id="1", output="no rule\n[exit 2]", ok=True),
        ]
    )
    assert [" ".join(line.split()) for line in read(story).split("\n")] == [
        "· Thinking 14 characters ▸",
        "✗ Run make [x] exit 2 ▸",
    ]
    for entry in story.entries:
        entry.is_open = True
    assert "Let me ponder." in read(story) and "no rule" in read(story)


def test_failed_patches_are_one_line():
    miss = ev.CandidateJudged(target=Target(path="a.py"), verdict="failed", reason="no better")
    assert " ".join(read(Story([miss] * 40)).split()) == "✗ 40 patches not accepted no better ▸"


def test_the_models_question_is_said_once_and_before_its_answer():
    call = ToolCall("1", "ask_user", json.dumps({"question": "Which tax?"}))
    gate = ev.GateOpened(kind="question", phase=None, question="It asks", details=("Which tax?",))
    story = Story([ModelCalledTools(talk="s1", text="", calls=(call,)), gate, gate])
    story.echo("VAT")
    story.present(ev.GateAnswered(gate_id="", answer="rework", feedback="VAT"))
    story.present(ToolAnswered(talk="s1", call_id="1", output="VAT", ok=True))
    assert read(story) == "▎ Which tax?\n› VAT"


def test_output_padded_to_80_columns_keeps_one_row_a_line():
    padded = ["." * 72 + " [ 15%]", "..".ljust(73) + "[100%]", " 3 passed ".center(80, "=")]
    entry = output("\n".join([*padded, " " * 20 + "^" * 60]))
    assert [line[-6:] for line in drawn(entry.lines(78))[:3]] == ["[ 15%]", "[100%]", "======"]
    assert drawn(entry.lines(78))[3].startswith(" " * 22)  # indentation means something
    assert entry.text.startswith("\n".join(padded))


def test_the_cases_of_one_test_are_counted_and_not_listed():
    fixed = ("t.py::test_a[1]", "t.py::test_a[[2]]", "t.py::test_b[1]", "[x].js::y", "[x].js::z")
    assert Proof(status="VERIFIED", verdict="", fixed=fixed).lines[1].partition(": ")[2] == (
        "t.py::test_a (2 cases), t.py::test_b[1], [x].js::y, [x].js::z"
    )


def test_the_pace_starts_again_with_each_prompt(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(status, "time", clock)
    line = status.StatusLine()
    for now, done, total in [(0, 800, 900), (1, 900, 900), (2, 0, 500), (4, 60, 500)]:  # noqa: B007
        line.present(Waiting(stage="reading", done=done, total=total))
    assert line._pace() == ["30 tok/s", "4 s"]


def test_a_copy_goes_to_the_first_clipboard_program_that_works(tmp_path, monkeypatch):
    for name, body in {"wl-copy": "exit 1", "tmux": f"/bin/cat > {tmp_path}/copied"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    for variable in ("PATH", "WAYLAND_DISPLAY", "DISPLAY", "TMUX"):
        monkeypatch.setenv(variable, str(tmp_path))
    clipboard.copy("日本語")
    assert (tmp_path / "copied").read_text("utf-8") == "日本語"


@pytest.mark.parametrize(
    ("editor", "words"),
    [("vi", "vi +7 a.py"), ("code -w", "code -w --goto a.py:7"), ("/bin/hx", "/bin/hx a.py:7")],
)
def test_each_editor_is_told_the_line_in_its_own_way(editor, words):
    assert editor_command(editor, Path("a.py"), 7) == words.split()
