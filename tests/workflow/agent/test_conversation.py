"""Questions, follow-ups and steering."""

import pytest

from spine_tui.workflow.planning.messages import goes_on, is_question
from tests.capable import call, offered, part, plan, results
from tests.cli.driver import configure, run, spine
from tests.projects import FIX, TASK, WRONG
from tests.scripted import Pause
from tests.tui.user import using


@pytest.mark.parametrize(
    "text",
    ["How does discount work?", "explain cart.py", "Where is tax added", "hi", "割引は何ですか？"],
)
def test_a_question(text):
    assert is_question(text)


@pytest.mark.parametrize(
    "text",
    [
        TASK,
        "Can you fix the tests?",
        "Why do the tests fail? Fix it.",
        "When it is empty, it crashes",
        "Explain the bug and fix it",
    ],
)
def test_a_change(text):
    assert not is_question(text)


def test_a_follow_up():
    assert [*map(goes_on, ["Also round it", "Make it shorter", "do tax too", TASK])] == [
        True
    ] * 3 + [False]


def test_a_small_model_answers_from_what_recall_finds(shop, model):
    before = shop.state()
    model.say("It takes a percentage off, see cart.py:900.")
    result = spine("run", "How does discount work?")
    assert (result.code, shop.state()) == (0, before)
    assert "cart.py:900 (no such line).\nSources: cart.py:5" in result.out
    assert "amount + amount" in model.prompts[0]


def test_a_capable_model_may_look_but_not_touch(shop, capable):
    looks = call("grep", pattern="sum") + call("write_file", file_path="a", content="b")
    capable.on("You answer", looks, "By `sum`, at cart.py:2.")
    result = spine("ask", "--json", "Add up prices how")
    assert (result.outcome, result.all("answered")[0]["citations"]) == (
        (0, "answered"),
        ["cart.py:2"],
    )
    assert ("write_file" not in offered(capable.requests[0]), (shop / "a").exists()) == (
        True,
        False,
    )


def test_a_call_that_arrives_as_text_is_carried_out_and_not_printed(shop, capable):
    capable.on("You answer", '[TOOL_CALLS]read_file[ARGS]{"file_path": "cart.py"}', "By `sum`.")
    result = spine("ask", "Add up prices how")
    assert ("By `sum`." in result.out, "Sources" in result.out) == (True, True)
    assert "def discount" in results(capable.requests[-1])[0]


def test_a_small_model_that_quotes_its_call_after_the_answer_is_not_sent_round_again(shop, capable):
    configure("profile: small")
    read = '<tool_call>{"name": "read_file", "arguments": {"file_path": "cart.py"}}</tool_call>'
    capable.on("You answer", read, f"It is in cart.py. This is the call that I made:\n{read}")
    result = spine("ask", "--json", "Add up prices how")
    assert (result.all("answered")[0]["text"], len(capable.requests)) == ("It is in cart.py.", 3)


def test_a_second_question_extends_the_first_ones_prompt(shop, capable):
    capable.on("You answer", call("read_file", file_path="cart.py"), "It adds.", "A number.")
    spine("run", "How does discount work?")
    spine("run", "--follow", "What does it return?")
    _, first, second = (body["messages"] for body in capable.requests)
    assert second == [
        *first,
        {"role": "assistant", "content": "It adds."},
        {"role": "user", "content": "What does it return?"},
    ]


def test_hi_leaves_most_of_the_window_free(shop, capable):
    configure("window: 8192")
    tokens = []
    from spine_tui.cli import output

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(output.Lines, "__call__", lambda _, e: tokens.append(getattr(e, "tokens", 0)))
        spine("run", "hi")
    assert 0 < max(n for n in tokens if isinstance(n, int)) < 8192 / 4


def test_a_follow_up_knows_the_earlier_task_and_its_place(shop, model):
    configure("test_first: false")
    model.say(FIX, FIX.replace("return ", "return 0 + "))
    run()
    assert run("--follow", task="Make it start from zero.").report["files_changed"] == ["cart.py"]
    assert TASK in model.prompts[-1]


async def test_the_app_steers_a_run_and_answers_a_question(shop, model):
    pause = Pause(WRONG)
    model.say(pause, FIX, "It subtracts.")
    async with using() as user:
        await user.send(TASK)
        await user.answer("Run the project's checks?", "y")
        await user.answer("Approve the plan?", "y")
        await user.until(pause.reached.is_set)
        await user.send("Subtract, do not add.")
        await user.sees("› Subtract, do not add.")
        pause.release()
        await user.answer("Keep this change?", "y")
        await user.idle()
        await user.send("What does it do now?")
        await user.sees("It subtracts.", "Sources: cart.py:5")
    assert ("Subtract, do not add." in model.prompts[1], TASK in model.prompts[2]) == (True, True)


async def test_the_app_drops_a_slice_at_the_gate(shop, capable):
    capable.on("You plan a change", plan(part("s1", "a.py"), part("s2", "b.py")))
    async with using() as user:
        await user.send("Add tax and shipping.")
        await user.answer("Run the project's checks?", "y")
        await user.at_gate("s2 Part s2: b.py")
        user.type("/drop s2")
        await user.until(lambda: user.draft == "/drop s2")
        await user.waits(0.1)
        await user.press("enter")
        await user.at_gate("May change: a.py")
