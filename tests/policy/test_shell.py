"""The commands here are only ever classified, never run."""

import json
import shlex
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spine_tui.policy import Effect, most_restrictive
from spine_tui.policy.shell import programs
from spine_tui.policy.shell.analysis import analyse

seeded = settings(derandomize=True, deadline=None, max_examples=200)
CASES = [
    (row["command"], row["effect"])
    for path in sorted(Path(__file__).parent.glob("*.jsonl"))
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines())
]
commands = st.sampled_from([command for command, _ in CASES if command and command[0] != "#"])


@pytest.mark.parametrize(("command", "effect"), CASES)
def test_labelled_commands(command, effect):
    analysis = analyse(command)
    assert analysis.effect == effect
    assert analysis.parseable or command == "{rm,a}"


@seeded
@given(
    commands,
    commands,
    st.sampled_from(
        [
            "{}\n{}",
            "( {}\n) && ( {}\n)",
            "{{ {}\n}} | {{ {}\n}}",
            "if {}\nthen {}\nfi",
            'echo "$( {}\n)"; {}',
            "while {}\ndo {}\ndone",
            "{}\ncat <( {}\n)",
        ]
    ),
)
def test_adding_a_part_never_lowers_the_class(first, second, shape):
    whole = analyse(shape.format(first, second)).effect
    assert most_restrictive([whole, analyse(first).effect, analyse(second).effect]) is whole


@seeded
@given(commands, st.sampled_from(["bash -c", "sudo sh -c", "timeout 5 env A=1 bash -lc", "eval"]))
def test_wrapping_never_lowers_the_class(command, wrapper):
    whole = analyse(f"{wrapper} {shlex.quote(command)}").effect
    assert most_restrictive([whole, analyse(command).effect]) is whole


@seeded
@given(commands)
def test_quoted_text_is_not_a_command(command):
    assert analyse(f"echo {shlex.quote(command)}").effect is Effect.READ


FRAGMENTS = [
    *"'\"`(){}[]<>|&;#$\\\n\r\0 =-é\udce9",
    "ls ",
    "$(",
    "${",
    "<<E",
    "\nE\n",
    "for ",
    "sed ",
    "sh -c ",
    "x",
]


@settings(seeded, max_examples=500)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join))
def test_any_text_gets_an_answer(text):
    analysis = analyse(text)
    assert analysis.reason.isprintable()
    assert analysis.parseable or analysis.effect is not Effect.READ


@pytest.mark.parametrize(
    "command",
    [
        "echo 'unclosed",
        "ls |",
        "cat <<EOF\n  $(ls # )\n./y)\nEOF",
        "if ls; then",
        "cat <<EOF\nno end",
        "[ a > b ]",
        "time { ls; }",
        "echo ${x@P}",
        "x='a[$(./y)]'; echo $((x))",
        "printf -v 'a[$(./y)]' 1",
    ],
)
def test_what_is_not_understood_is_never_read(command):
    analysis = analyse(command)
    assert (analysis.parseable, analysis.effect) == (False, Effect.EXECUTE)


@pytest.mark.parametrize(
    "command",
    [
        "r\\\nm a",
        "find . -del\\\nete",
        "echo \\ #; rm a",
        "ls\r#; rm a",
        "ls \\\r\nrm a",
        "cat <<'EOF'\n EOF\nit's\nEOF\nrm a # '",
        "cat <<A; rm b\nx\nA",
        "rm a; echo 'unclosed",
    ],
)
def test_deletions_that_the_grammar_alone_would_miss(command):
    assert analyse(command).effect is Effect.DESTRUCTIVE


def test_crlf_and_bom_change_nothing():
    script = "git status\ncat <<EOF > a\nrm b\nEOF\n"
    assert analyse("\ufeff" + script.replace("\n", "\r\n")) == analyse(script)


@pytest.mark.parametrize(
    "command",
    [
        "ls " + "a" * 100_000,
        "$(" * 500 + "ls" + ")" * 500,
        "sudo " * 500 + "ls",
        "ls;" * 3000,
        "a|" * 9000,
    ],
    ids=["length", "nesting", "wrappers", "parts", "pipes"],
)
def test_past_a_limit_the_worst_is_assumed(command):
    analysis = analyse(command)
    assert (analysis.parseable, analysis.effect) == (False, Effect.DESTRUCTIVE)
    assert "than" in analysis.reason


def test_long_but_ordinary_commands_are_understood():
    assert analyse(" && ".join(["ls"] * 500)).effect is Effect.READ
    assert analyse("cat > a.py <<'EOF'\n" + "x = f(1)\n" * 5000 + "EOF").effect is Effect.WRITE


def test_effects_and_reason_name_the_parts():
    analysis = analyse("ls > a && git push -f")
    assert analysis.effects == ("destructive", "write", "read")
    assert analysis.reason == "`git push -f` may destroy data"


def test_every_entry_of_the_table_is_well_formed():
    sample = programs.Arguments(operands=["x"])
    traits = set()
    for name in programs._table().entries:
        program = programs._program(name)
        traits |= program.traits
        assert program.operands in ("paths", "text", "pattern")
        for term in " ".join(c for conditions in program.when.values() for c in conditions).split():
            assert term.lstrip("!")[0] in "-@^#", (name, term)
            sample.options = [(term.lstrip("!").split("=")[0].split("|")[0], "x")]
            programs._holds(term, sample)  # compiles its regular expression
    assert traits == {
        "single-dash",
        "bundled",
        "joins",
        "feeds",
        "remote",
        "elevates",
        "online",
        "assigns",
        "statements",
        "toolchain",
    }
