"""A branch that passes by luck waits for a better one."""

from types import SimpleNamespace

import pytest

from spine_tui.context.excerpt import excerpt
from spine_tui.events.artifacts import Target
from spine_tui.languages.language import language_of
from spine_tui.workflow.judging.judge import Candidate
from spine_tui.workflow.repair.reading import Reading
from spine_tui.workflow.repair.reserve import Reserve, around_the_change

TARGET = Target(path="a.py", symbol="f")
CODE = "def f(a):\n    b = a + a\n    c = b\n    return c"
READING = Reading(excerpt(TARGET, CODE.encode()), language_of("a.py"), {}, [])
ODDS = {"a + a": -5, "a + 1": -4, "a * a": -6, "a - a": -9}


def patch(words):
    return Candidate(TARGET, CODE.replace("a + a", words))


@pytest.fixture
def run():
    async def score(_prompt, _openings, choices):
        return [[next(odds for words, odds in ODDS.items() if words in c) for c in choices]]

    model = SimpleNamespace(score=score, provider=SimpleNamespace(abilities=SimpleNamespace()))
    model.provider.abilities.logits = True
    state = SimpleNamespace(seconds_left=600)
    state.reserve = Reserve(model, None, lambda: state.seconds_left)
    return state


async def test_unlikely_patches_wait_two_more_batches_and_the_likeliest_goes_first(run):
    reserve, offered = run.reserve, [patch("a - a"), patch("a * a"), patch("a + 1")]
    assert reserve.after_a_batch() == []
    assert [await reserve.offer(c, None, READING) for c in offered] == [[], [], offered[2:]]
    assert [reserve.after_a_batch() for _ in range(4)] == [[], [], offered[1::-1], []]


async def test_three_do_not_wait_and_a_rewrite_goes_last(run):
    reserve, rewrite = run.reserve, Candidate(TARGET, "def f(a):\n    return 2")
    offered = [rewrite, patch("a - a"), patch("a * a")]
    assert [await reserve.offer(c, None, READING) for c in offered] == [[], [], offered[::-1]]


async def test_nothing_waits_when_time_is_short(run):
    reserve = run.reserve
    assert await reserve.offer(patch("a - a"), None, READING) == []
    run.seconds_left = 30
    assert await reserve.offer(patch("a * a"), None, READING) == [patch("a * a")]
    assert reserve.after_a_batch() == [patch("a - a")]


def test_both_versions_are_read_to_the_same_line():
    head, endings = around_the_change("a\nb\nc\nd\ne\nf", "a\nnew\nb\nc\nd\ne\nf")
    assert (head, endings) == ("a", ["\nb\nc\nd", "\nnew\nb\nc\nd"])
