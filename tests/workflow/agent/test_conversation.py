"""Questions, follow-ups, feedback and steering."""

import asyncio
import json
import threading
from itertools import pairwise

import pytest

from spine_tui.events.vocabulary import WorkType
from spine_tui.policy import Posture
from spine_tui.service.options import Options
from spine_tui.service.session import Session
from spine_tui.service.tasks.decisions import Decision
from spine_tui.service.tasks.tasks import Tasks
from tests.capable import call, edit, part, plan, prompt_of, results, write
from tests.cli.driver import UNASKED, configure, run, run_arguments, spine, started
from tests.projects import FIX, FIXED_CART, TASK, TEST_CART, UNITTEST, WRONG
from tests.scripted import PATIENCE, Pause
from tests.tui.user import using

MEND = edit("cart.py", "amount + amount", "amount - amount")


def test_a_small_model_answers_from_what_recall_finds(shop, model):
    before = shop.state()
    model.say("It takes a percentage off, see cart.py:900.")
    result = spine("run", "How does discount work?")
    assert (result.code, shop.state()) == (0, before)
    assert "cart.py:900 (no such line).\nSources: cart.py:5" in result.out
    assert "amount + amount" in model.prompts[0]


def test_a_question_that_names_no_code_comes_with_the_gist_of_the_readme(shop, model):
    lines = ["# Shop", "[![a badge](https://a.test/b)](c)", "A till for very small market stalls."]
    shop.write({"Readme.md": "\n".join([*lines, *["Filler."] * 300, "    till --refund 3"])})
    refund = 'def give_refund(customer):\n    """Give a refund to a customer, from the till."""\n'
    shop.write({"till.py": f"def every():\n    pass\n{refund}"})
    (shop / "README.md").unlink()
    model.say("It is a till.")
    asked = spine("ask", "What is this till? How do I give a refund to every customer?")
    assert "Readme.md:3" in asked.out
    assert f"{lines[2]}\ntill --refund 3" in model.prompts[0]


def test_a_capable_model_may_look_and_run_but_not_touch(shop, capable):
    configure("permissions: {allow: ['touch *']}")
    looks = call("grep", pattern="sum") + write("a", "b") + call("bash", command="touch c; ls")
    capable.works(looks, "By `sum`, at cart.py:2.")
    before, result = shop.state(), spine("ask", "--json", "Add up prices how")
    assert (result.outcome, shop.state()) == ((0, "answered"), before)
    assert result.all("answered")[0]["citations"] == ["cart.py:2"]
    found, refused, ran = results(capable.requests[1])
    assert (found, "only for an answer" in refused) == ("cart.py:2:     return sum(prices)", True)
    assert "c\ncart.py" in ran


def test_a_call_that_arrives_as_text_is_carried_out_and_not_printed(shop, capable):
    capable.works('[TOOL_CALLS]read_file[ARGS]{"file_path": "cart.py"}', "By `sum`.")
    result = spine("ask", "Add up prices how")
    assert ("The model says: By `sum`." in result.out, "TOOL_CALLS" in result.out) == (True, False)
    assert "def discount" in results(capable.requests[-1])[0]


def test_a_small_model_that_quotes_its_call_after_the_answer_is_not_sent_round_again(shop, capable):
    configure("profile: small")
    read = '<tool_call>{"name": "read_file", "arguments": {"file_path": "cart.py"}}</tool_call>'
    capable.on("You answer", read, f"It is in cart.py. This is the call that I made:\n{read}")
    result = spine("ask", "--json", "Add up prices how")
    assert (result.all("answered")[0]["text"], len(capable.requests)) == ("It is in cart.py.", 3)


def test_each_turn_extends_the_last_and_sees_how_it_ended(shop, capable):
    capable.works(MEND, "Fixed.", "Brief: answer\nThe sign.", "Brief: answer\nYou are welcome.")
    run()
    answer = run("--follow", task="What did you just change, and why?")
    run("--follow", task="thanks")
    assert answer.all("answered")[0]["text"] == "The sign."
    assert len(capable.requests) == 4
    for earlier, later in pairwise(capable.requests):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert later["tools"] == earlier["tools"]
    assert "completed, and changed cart.py" in capable.requests[2]["messages"][-2]["content"]


def test_a_change_that_a_command_made_is_shown_to_the_next_turn_as_a_diff(shop, capable):
    sed = call("bash", command="sed -i 's/amount + amount/amount - amount/' cart.py")
    configure("permissions: {allow: ['sed *']}")
    capable.works(sed, "Fixed.", "Brief: answer\nThe sign.")
    run()
    run("--follow", task="What did you just change?")
    assert "+    return amount - amount" in prompt_of(capable.requests[-1])


@pytest.mark.parametrize("who", ["model", "capable"])
async def test_a_message_sees_the_users_command_and_its_output(shop, request, who):
    server = request.getfixturevalue(who)
    server.say("No such file.") if who == "model" else server.works("Brief: answer\nNo such file.")
    async with Session.open(Options(), lambda event: None) as session:
        tasks = Tasks(session)
        await tasks.send("cat missing.txt", WorkType.COMMAND)
        assert (await tasks.send("why did that fail?")).status == "answered"
        tasks.go_on_from(None)
        await tasks.send("why is there a cart?")
    asked, fresh = map(prompt_of, server.requests)
    assert ("missing.txt: No such file" in asked, "missing.txt" in fresh) == (True, False)


def test_sixty_turns_fit_a_small_window_and_survive_a_kill(shop, capable):
    configure("window: 8192\nvectors: false")
    shop.write({"notes.txt": "".join(f"note {n} of the shop\n" for n in range(2000))})
    held, released = threading.Event(), threading.Event()

    def reply(body):
        last = body["messages"][-1]
        if "Question 30" in last["content"] and not held.is_set():
            held.set()
            released.wait(60)
        if last["role"] == "tool":
            return "It is about the shop. " * 8
        first = len(capable.requests)
        return [
            "Brief: answer",
            *call("read_file", file_path="notes.txt", start_line=first, end_line=first + 20),
        ]

    capable.works(reply)
    for n in range(60):
        arguments = run_arguments(*["--follow"] * bool(n), task=f"Question {n}: what is noted?")
        if n == 30:
            with started(*arguments):
                assert held.wait(60)
            released.set()
            arguments = run_arguments("--follow", task="continue")
        result = spine(*arguments)
        assert result.outcome == (0, "answered")
        assert f"Question {n}:" in prompt_of(capable.requests[-1])
    assert (
        max(
            len(json.dumps([b["tools"], b["messages"]])) // 3 + b["max_tokens"]
            for b in capable.requests
        )
        < 8192
    )
    last = prompt_of(capable.requests[-1])
    assert all(text in last for text in ("- Question 0:", "Question 58:", "Files: "))
    pairs = pairwise(body["messages"] for body in capable.requests)
    assert sum(later[: len(earlier)] == earlier for earlier, later in pairs) > 80


def test_a_spent_budget_parks_the_work_and_continue_goes_on_with_it(shop, capable):
    configure("permissions: {allow: ['sleep *']}")
    capable.works(write("a.txt", "a"), call("bash", command="sleep 30"), MEND, "Done.")
    parked = run("--budget", "8")
    assert parked.outcome == (3, "needs_review")
    configure("permissions: {deny: ['sleep *']}")
    done = run("--follow", task="carry on, in cents")
    assert (done.id, done.report["files_changed"]) == (parked.id, ["a.txt", "cart.py"])
    assert "The user adds: carry on, in cents" in prompt_of(capable.requests[-1])


@pytest.mark.parametrize("asking", [call("ask_user", question="In cents?"), "In cents?"])
def test_the_models_question_parks_the_work_and_the_next_message_answers_it(shop, capable, asking):
    capable.works(asking, MEND, "Done.")
    asked = run()
    assert (asked.code, asked.gate["details"]) == (3, ["In cents?"])
    done = run("--follow", task="Yes, in cents.")
    assert (done.id, done.outcome) == (asked.id, (0, "completed"))
    assert capable.requests[1]["messages"][-1]["content"] == "Yes, in cents."


def test_the_models_words_are_shown_as_its_own(shop, capable):
    capable.works(["The sign is wrong.", *MEND], "Fixed. Old receipts are too high.")
    said = spine("run", TASK, *UNASKED, "--check", UNITTEST).out
    assert "The model says: The sign is wrong." in said
    assert "The model says: Fixed. Old receipts are too high.\ncompleted" in said


def test_a_capable_model_that_declines_is_not_resampled(shop, capable):
    capable.works(call("ls"), "The test is what is wrong.")
    result = run()
    assert (result.code, len(capable.requests)) == (3, 3)
    assert result.gate["details"][-1] == "The model says: The test is what is wrong."


async def reworked(feedback, task=TASK):
    options = Options(check=UNITTEST, attended=True, posture=Posture.AUTONOMOUS)
    async with Session.open(options, lambda event: None) as session:
        tasks = Tasks(session)
        report = await tasks.start(task)
        for decision in (Decision("approve"), Decision("rework", feedback), Decision("approve")):
            report = await tasks.resume(report.work_id, decision)
    return report


async def test_rework_amends_a_capable_models_patch_in_the_same_transcript(shop, capable):
    capable.works(MEND + write("NEWS.md", "Fix.\n"), "Done.", edit("NEWS.md", "Fix", "Fixed"), "Ok")
    report = await reworked("Put NEWS.md in the past tense.")
    assert (report.status, shop.read("cart.py")) == ("completed", FIXED_CART)
    assert (shop.read("NEWS.md"), report.said, len(capable.requests)) == ("Fixed.\n", "Ok", 4)
    assert "Not checked: your feedback" in report.reason
    assert capable.requests[2]["messages"][:-2] == capable.requests[1]["messages"]


async def test_rework_keeps_a_small_models_proved_fix(shop, model):
    model.say(FIX, "# Shop\n\nIt sells things.\n")
    report = await reworked("Mend the typo in README.md as well.")
    assert (report.status, report.files_changed) == ("completed", ("README.md", "cart.py"))
    assert shop.read("cart.py") == FIXED_CART


async def test_feedback_that_cannot_be_met_leaves_the_fix_on_offer(shop, model):
    model.say(FIX, WRONG)
    report = await reworked("Make it shorter.")
    assert (report.status, shop.read("cart.py")) == ("approved", FIXED_CART)


async def test_feedback_on_the_added_test_changes_that_test(shop, model):
    old = "discount(200, 10), 180"
    shop.write({"test_cart.py": TEST_CART.replace(old, "discount(0, 10), 0")})
    body = "        result = discount(200, 10)\n        self.assertEqual(result, 180)\n"
    wanted = f"    def test_off(self):\n{body}        self.assertLess(result, 200)\n"

    def reply(prompt):
        if "You write tests" not in prompt:
            return wanted if "below 200" in prompt and "def test_off" in prompt else FIX
        opening = prompt.rpartition("```python\n")[2]
        return opening + ("\n" + body.partition("\n")[2] if "\n" in opening else "_off")

    model.say(reply)
    task = "`discount(200, 10)` is wrong: it gives 220, and I expect 180."
    report = await reworked("The test should also show that it is below 200.", task)
    assert (report.status, shop.read("cart.py")) == ("completed", FIXED_CART)
    assert wanted in shop.read("test_cart.py")


async def test_stopping_a_small_models_work_on_feedback_offers_the_fix_again(shop, model):
    model.say(FIX, pause := Pause(WRONG))
    assert ((await stopped_at(pause)).status, shop.read("cart.py")) == ("approved", FIXED_CART)


async def test_stopping_a_capable_models_work_on_feedback_offers_the_fix_again(shop, capable):
    pause = Pause("")

    def stalls(_):
        pause.reached.set()
        pause.released.wait(PATIENCE)
        return "Done."

    capable.works(MEND, "Done.", edit("cart.py", "amount - amount", "0"), stalls)
    report = await stopped_at(pause)
    pause.release()
    assert (report.status, shop.read("cart.py")) == ("approved", FIXED_CART)


async def stopped_at(pause):
    options = Options(check=UNITTEST, attended=True, posture=Posture.AUTONOMOUS)
    async with Session.open(options, lambda event: None) as session:
        tasks = Tasks(session)
        work_id = (await tasks.start(TASK)).work_id
        await tasks.resume(work_id, Decision("approve"))
        job = asyncio.create_task(tasks.resume(work_id, Decision("rework", "Make it shorter.")))
        await asyncio.to_thread(pause.wait)
        job.cancel()
        await asyncio.wait([job])
        return await tasks.resume(work_id, Decision("approve"))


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
    capable.plans(plan(part("s1", "a.py"), part("s2", "b.py")))
    async with using() as user:
        await user.send("Add tax and shipping.")
        await user.answer("Run the project's checks?", "y")
        await user.at_gate("s2 Part s2: b.py")
        user.type("/drop s2")
        await user.until(lambda: user.draft == "/drop s2")
        await user.waits(0.1)
        await user.press("enter")
        await user.at_gate("May change: a.py")
