"""A day with the app: reading, steering, forgiving gates, and coming back."""

import threading
from contextlib import nullcontext

import pytest

from spine_tui.events.live import Notice
from spine_tui.service.options import Options
from spine_tui.service.session import Session
from spine_tui.service.tasks.decisions import Decision
from spine_tui.service.tasks.tasks import Tasks
from spine_tui.tui.driver import Happened
from tests.capable import call, edit, prompt_of, write
from tests.projects import CART, FIX, FIXED_CART, TASK
from tests.scripted import PATIENCE, Pause
from tests.tui.user import CHECK, KEEP, PLAN, SMALL, using

SUBTRACT = edit("cart.py", "amount + amount", "amount - amount")


def last_turn(capable):
    return capable.asked("code with tools")[-1]


async def to_the_last_gate(user, task=TASK):
    await user.send(task)
    await user.answer(PLAN, "y")
    await user.at_gate(KEEP)


async def keep(user):
    await user.answer(KEEP, "y")
    await user.idle()


async def ask(user, text):
    await user.send(text)
    await user.idle()


@pytest.fixture
def editor(tmp_path, monkeypatch):
    """One that notes its arguments and adds a word to a message."""
    script, log = tmp_path / "editor", tmp_path / "editor.log"
    script.write_text(f'#!/bin/sh\necho "$@" > {log}\ncase $1 in *.md) echo " more" >> $1;; esac\n')
    script.chmod(0o755)
    monkeypatch.setenv("VISUAL", str(script))
    monkeypatch.setattr("spine_tui.tui.app.SpineApp.suspend", lambda app: nullcontext())
    return log


async def test_words_at_a_gate_are_answered_or_amend_the_patch(ready, capable):
    capable.works(
        ["I will subtract, and note it.", *SUBTRACT, *write("CHANGES.md", "Fixed.\n")],
        "Done.\n\n**Beware:** old orders keep their totals.",
        "Because a discount lowers the price.",
        edit("CHANGES.md", "Fixed.", "Fixed the discount."),
        "Reworded.",
    )
    async with using(SMALL) as user:
        await to_the_last_gate(user)
        await user.sees("▎ Beware: old orders keep their totals.")
        assert "I will subtract" in user.said and "Edit cart.py" in user.said
        assert "old_string" not in user.said and '"kind"' not in user.said
        assert user.main.panes.conversation.size.height >= 10

        await user.send("Why subtract?")
        await user.sees("Because a discount lowers", KEEP)
        assert "waits for the user: Keep this change?" in prompt_of(last_turn(capable))
        await user.at_gate(KEEP)
        await user.send("Say in the changelog which thing changed.")
        await user.sees("Reworded.", KEEP)
        assert "You said: Because a discount" in prompt_of(last_turn(capable))
        await keep(user)
        assert user.main.panes.conversation.size.height >= 16
        assert user.said.count("Run the tests before any change") == 1
    assert (ready.read("cart.py"), ready.read("CHANGES.md")) == (
        FIXED_CART,
        "Fixed the discount.\n",
    )


async def test_escape_means_later_and_redo_takes_back_only_the_last_thing(ready, model):
    model.say(FIX)
    async with using() as user:
        await ask(user, "!echo old > old.txt")
        await ask(user, "/undo")
        await to_the_last_gate(user)
        await user.press("d")
        await user.sees("✓ keep cart.py")
        await user.press("escape")
        await user.at_gate(KEEP)
        await user.press("escape", "f9")
        await user.sees("There is nothing to redo", "Left for later")
        assert (ready.read("cart.py"), (ready / "old.txt").exists()) == (FIXED_CART, False)

        await user.press("enter")
        await user.answer(KEEP, "n")
        await user.sees("✗ You rejected it")
        await user.idle()
        assert ready.read("cart.py") == CART
        await user.press("f9")
        await keep(user)
        await user.sees("✓ completed")
    assert (ready.read("cart.py"), len(model.requests)) == (FIXED_CART, 1)


async def test_a_typed_command_runs_unasked_and_the_model_sees_it_and_the_change(ready, capable):
    capable.works(SUBTRACT, "Done.", "It raised.")
    ready.write({"bad.py": "raise SystemExit('no ' + 'luck')"})
    async with using() as user:
        await to_the_last_gate(user)
        await keep(user)
        await user.send("!python3 bad.py")
        await user.sees("no luck", "✗ exit 1", "✗ run")
        await ask(user, "Why did that fail?")
        await user.sees("It raised.", "✓ answer")
        await user.send("!rm -rf bad.py")
        await user.answer("Run this command?", "n")
        await user.idle()
    sent = last_turn(capable)
    assert "no luck" in prompt_of(sent) and "amount - amount" in str(sent["messages"])
    assert (ready / "bad.py").exists()


async def test_stopped_work_continues_and_a_commit_is_drafted(ready, capable):
    ready.commit()
    reached, released = threading.Event(), threading.Event()

    def hang(_):
        reached.set()
        released.wait(PATIENCE)
        return ""

    capable.works(SUBTRACT, hang, "Done.")
    capable.on("commit's subject", "Subtract the discount.\n")
    async with using() as user:
        await user.send(TASK)
        await user.answer(PLAN, "y")
        await user.until(reached.is_set)
        await user.send("!touch later")
        await user.sees("queued")
        await user.press("escape")
        await user.sees("✗ You cancelled it")
        released.set()
        assert user.draft == "!touch later"
        user.main.prompt.clear()
        await user.idle()
        await user.send("continue")
        await keep(user)
        assert "\ncontinue\n" in user.said
        await user.send("/diff")
        await user.sees("─ Changes ─")
        assert "+    return amount - amount" in user.main.panes.evidence.text
        await user.press("escape")
        await user.send("/commit")
        await user.until(lambda: user.draft == "/commit Subtract the discount", "the draft")
        await user.press(*" now", "enter")
        await user.sees("1 file changed")
    assert ready.git("log", "-1", "--format=%s") == "Subtract the discount now\n"


async def test_a_message_typed_during_work_is_marked_and_then_sent(ready, model):
    model.say(pause := Pause("It adds them up."), "It takes a share off.")
    async with using() as user:
        await user.send("What does subtotal do?")
        await user.sees("▎ It adds")
        await user.send("What does discount do?")
        await user.sees("queued")
        assert "left" not in user.screen  # no countdown
        pause.release()
        await user.sees("It takes a share off.")
        assert "queued" not in user.screen


async def test_a_long_answer_is_rendered_scrolled_searched_and_copied(ready, capable):
    answer = "# Title\n\n" + "\n".join(f"- point **{n}**" for n in range(60))
    capable.works(call("read_file", file_path="README.md"), answer)
    async with using(SMALL) as user:
        await user.send("Explain it all.")
        await user.sees("• point 59")
        await user.idle()
        await user.press("pageup")
        await user.sees("• point 40", "more below")
        assert "point 59" not in user.screen and "**" not in user.screen
        await user.press("f6")
        assert user.app.clipboard == answer
        await user.press("ctrl+r", *"SELS")
        await user.sees("Read README.md", "It sels things")
        await user.press("escape", "f7", "home", *["down"] * 4, "enter")
        await user.until(lambda: "It sels" not in user.screen, "the call fold")
        await user.press("escape", "escape")
        await user.sees("• point 59")


async def test_conversations_are_offered_listed_searched_and_rewound(ready, capable, monkeypatch):
    monkeypatch.setattr("spine_tui.tui.turns._AT_ONCE", 1)
    capable.works("Prices.", SUBTRACT, "Done.", "Nothing.")
    async with using() as user:
        await ask(user, "What is summed?")
        await to_the_last_gate(user)
        await keep(user)
        await ask(user, "!echo x > note.txt")
        await user.sees("ctx ")
        await ask(user, "/clear")
        await user.until(lambda: "ctx " not in user.screen, "the gauge go")
        await ask(user, "What else?")
        assert "Prices." not in prompt_of(last_turn(capable))
    async with using() as user:
        await user.sees("Last time: “What else?”")
        await user.send("/open")
        await user.sees("3 turns    What is summed?", "1 turn     What else?")
        await user.press(*"tests fail", "enter")
        await user.sees("!echo x")
        await user.idle()
        await user.press("ctrl+r", *"Prices")
        await user.sees("▎ Prices.")
        await user.press("escape")
        await user.send("/rewind")
        await user.sees("Rewind to before")
        await user.press("down", "enter")
        await user.until(lambda: user.draft == TASK, "the message come back")
        assert (ready.read("cart.py"), (ready / "note.txt").exists()) == (CART, False)
        user.main.prompt.clear()
        await ask(user, "What now?")
    sent = prompt_of(last_turn(capable))
    assert "Prices." in sent and TASK not in sent
    async with using(task="/continue") as user:
        await user.idle()
        await user.sees("What now?")
        await user.press("pageup")
        await user.sees("What is summed?")
        assert TASK not in user.said


async def test_a_rewind_that_would_overwrite_an_edit_touches_nothing(shop, capable):
    async with using() as user:
        for line in ("What is this?", "!echo one > a.txt", "!echo two > b.txt"):
            await ask(user, line)
        shop.write({"a.txt": "mine\n"})
        await user.send("/rewind")
        await user.sees("Rewind to before")
        await user.press(*"one", "enter")
        await user.sees("nothing was touched")
    assert (shop.read("a.txt"), shop.read("b.txt")) == ("mine\n", "two\n")


async def test_compact_cost_the_editor_and_exit(shop, capable, editor):
    capable.works(call("read_file", file_path="README.md"), "A shop.", "Yes.")
    async with using() as user:
        await ask(user, "What is this?")
        await ask(user, "/compact")
        await user.press(*"Why", "ctrl+g")
        assert user.draft == "Why more"
        await user.press("enter")
        await user.sees("Yes.")
        await user.idle()
        sent = prompt_of(last_turn(capable))
        assert "What is this? → A shop." in sent and "It sels" not in sent
        await user.send("/cost")
        await user.sees("turns           2", f"written  {10 * len(capable.requests)}")
        await user.send("/exit")
        await user.until(lambda: user.app.return_code == 0)


async def test_init_drafts_the_facts_once(shop, model):
    async with using() as user:
        await ask(user, "/init")
        assert f"- Tests: `{CHECK}`" in shop.read("AGENTS.md")
        await user.send("/init")
        await user.sees("AGENTS.md is already there")


async def test_a_small_screen_keeps_typing_the_conversation_and_plain_words(ready, model, editor):
    model.say(FIX)
    async with using(SMALL) as user:
        announced = []
        user.app.announce = announced.append
        await user.send(TASK)
        await user.at_gate(PLAN)
        await user.sees("Will do: rewrite discount in cart.py", "Will check: python3 -m unittest")
        await user.press("f2")
        await user.sees("─ Grid ─", "likely place", "a failing test calls it", TASK, PLAN)
        assert user.main.panes.conversation.size.height >= 10
        await user.press("f3", *"hello")
        assert user.draft == "hello"
        user.main.prompt.clear()
        await user.answer(PLAN, "y")
        await user.at_gate(KEEP)
        await user.press("d")
        await user.sees("✓ keep")
        await user.press("e", "escape")
        assert editor.read_text().startswith("+7 ")
        await keep(user)
        await user.press("f3")
        await user.sees("✓ changed  cart.py")
        await user.press("down", "enter")
        await user.sees("ruling", "allowed")
        words = user.said + user.screen
    assert announced == [PLAN, KEEP]
    assert not [x for x in ("unchecked", "attempt", "door", "allow execute") if x in words]


async def test_what_arrives_while_you_read_does_not_move_the_page(shop, model):
    async with using(SMALL) as user:
        await user.idle()
        for number in range(30):
            user.main.post_message(Happened(Notice(text=f"line {number}.")))
        await user.sees("line 29.")
        await user.press("pageup")
        page = user.screen.split("\n")[:10]
        user.main.post_message(Happened(Notice(text="new")))
        await user.until(lambda: user.said.endswith("new"))
        assert user.screen.split("\n")[:10] == page


@pytest.mark.parametrize(
    ("config", "options", "status"),
    [
        ("", {}, "awaiting_approval"),
        ("budget: 0.01", {}, "needs_review"),
        ("", {"budget": 0.01}, "needs_review"),
    ],
)
async def test_only_a_chosen_budget_stops_watched_work(ready, capable, config, options, status):
    capable.works(SUBTRACT, "Done.")
    ready.write({".spine/config.yaml": f"{config}\nwork_type: reviewed_task"})
    given = Options(check=CHECK, attended=True, **options)
    async with Session.open(given, lambda _: None) as session:
        session.settings = session.settings.model_copy(update={"budget": 0.01})  # as the default
        tasks = Tasks(session)
        ended = await tasks.resume(
            (await tasks.start("The discount is wrong. Fix the bug.")).work_id, Decision("approve")
        )
    assert ended.status == status


async def test_the_users_own_command_is_offered_as_text_and_sent(shop, capable, monkeypatch):
    monkeypatch.setattr("spine_tui.settings.agent_files.home_folder", lambda: shop.root.parent)
    (folder := shop.root.parent / ".claude/commands").mkdir(parents=True)
    (folder / "tour.md").write_text('---\ndescription: "A [/b] tour"\n---\nExplain $ARGUMENTS\n')
    async with using() as user:
        await user.idle()
        await user.press("ctrl+p", *"tour")
        await user.sees("A [/b] tour")
        await user.press("escape", *"/tou")
        await user.sees("/tour  A [/b] tour")
        await user.press("enter", *"tax", "enter")
        await user.sees("Done.")
    assert "Explain tax" in prompt_of(last_turn(capable))
