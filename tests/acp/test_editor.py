"""`spine-tui acp`, as an editor drives it."""

import asyncio
import base64
import sys
from pathlib import Path

import jsonschema_rs
import pytest
from acp import RequestError, schema

from spine_tui.acp.prose import Prose
from spine_tui.policy.effects import Posture
from tests.acp.editor import as_a_program, definitions, in_process, validate
from tests.capable import call, edit, prompt_of, results
from tests.cli.driver import spine
from tests.images import png
from tests.projects import CART, FIX, FIXED_CART, TASK, UNITTEST
from tests.scripted import Pause

MEND = edit("cart.py", "amount + amount", "amount - amount")


def rejecting(words, otherwise="reject"):
    return lambda call, options: otherwise if words in call.title else options[0].option_id


async def test_a_repair_shows_its_plan_checks_and_diff_and_waits_to_be_kept(shop, model):
    model.say(FIX)
    async with in_process() as editor:
        await editor.begin(shop)
        assert await editor.send(TASK) == "end_turn"
        assert shop.read("cart.py") == FIXED_CART
        assert editor.asked[0].title == f"Run the project's checks? {UNITTEST}"
        keep = editor.asked[-1]
        assert (keep.title, keep.content[-1].new_text) == ("Keep this change?", FIXED_CART)
        assert (str(shop / "cart.py"), CART, FIXED_CART) in editor.diffs
        plans = [[e["status"] for e in plan["entries"]] for plan in editor.updates("plan")]
        assert ["in_progress", "pending"] in plans and plans[-1] == ["completed"] * 2
        assert "Changed `cart.py` (verified)" in editor.text()
        assert "verify check: 3 passed" in [each["title"] for each in editor.calls]
        assert "def discount" not in editor.text()
        await editor.send("/undo")
        assert shop.read("cart.py") == CART


async def test_a_refused_command_does_not_run_and_the_model_goes_on(shop, capable):
    capable.works(
        ["Brief: repair\nI will look first.", *call("bash", command="touch ran")], MEND, "Fixed."
    )
    async with in_process() as editor:
        editor.choose = rejecting("touch ran")
        await editor.begin(shop)
        await editor.send(TASK)
        assert not (shop / "ran").exists() and shop.read("cart.py") == FIXED_CART
        assert "The user refused that" in results(capable.requests[-1])[0]
        shown = {each["title"]: each for each in editor.calls}
        assert shown["bash touch ran"]["status"] == "failed"
        assert shown["edit_file cart.py"]["content"][0]["newText"] == FIXED_CART
        assert editor.text().count("I will look first.") == editor.text().count("Fixed.") == 1
        assert "Brief" not in editor.text()


async def test_a_rejected_change_is_taken_back_and_feedback_amends_one(shop, capable):
    capable.works(MEND, "Fixed.", edit("cart.py", "Take a", "Takes a"), "Reworded.")
    async with in_process(posture=Posture.AUTONOMOUS) as editor:
        editor.choose = rejecting("Keep", "rework")
        await editor.begin(shop)
        await editor.send(TASK)
        editor.choose = rejecting("Keep")
        capable.label = "change"
        await editor.send("Also reword its docstring.")
        assert editor.asked[-1].content[-1].new_text == FIXED_CART.replace("Take a", "Takes a")
        assert shop.read("cart.py") == CART


async def test_a_cancel_stops_the_model_and_another_process_goes_on_from_there(shop, model):
    model.say(pause := Pause(FIX), FIX)
    async with as_a_program("--check", UNITTEST) as editor:
        await editor.begin(shop)
        turn = asyncio.create_task(editor.send(TASK))
        await asyncio.to_thread(pause.wait)
        editor.cancel_soon()
        assert (await turn, shop.read("cart.py")) == ("cancelled", CART)
    async with in_process() as later:
        [listed] = (await later.agent.list_sessions(str(shop.root))).sessions
        assert (listed.session_id, listed.title) == (editor.id, TASK)
        await later.load(shop, editor.id)
        assert later.text("user_message_chunk") == TASK and "cancelled" in later.text()
        await later.send("continue")
        assert shop.read("cart.py") == FIXED_CART


async def test_a_reloaded_session_has_its_own_turns_and_its_open_question(shop, capable):
    capable.on("the other", "Brief: answer\nUnrelated.")
    capable.works("Brief: answer\nIt takes a percentage off.", MEND, "Fixed.")
    async with in_process(posture=Posture.AUTONOMOUS) as editor:
        await editor.begin(shop)
        await editor.send("What does discount do?")
        editor.choose, first = rejecting("Keep", None), editor.id
        assert await editor.send(TASK) == "cancelled"
        await editor.begin(shop)
        await editor.send("/ask And the other one?")
        assert "discount do" not in prompt_of(capable.requests[-1])
    async with in_process() as later:
        await later.load(shop, first)
        assert later.text("user_message_chunk") == f"What does discount do?{TASK}"
        assert later.text().count("It takes a percentage off.") == 1
        assert (str(shop / "cart.py"), CART, FIXED_CART) in later.diffs
        await later.send("continue")
        assert [call.title for call in later.asked] == ["Keep this change?"]
        assert "**completed:**" in later.text()


async def test_the_editors_mcp_servers_are_offered_and_ask_first(shop, capable):
    program = str(Path(__file__).parents[1] / "tools" / "abacus.py")
    servers = (
        schema.McpServerStdio(name="my abacus", command=sys.executable, args=[program], env=[]),
        schema.SseMcpServer(type="sse", name="old", url="http://127.0.0.1:1", headers=[]),
    )
    capable.works(call("my_abacus__add", a=2, b=40), MEND, "Fixed.")
    async with in_process(posture=Posture.AUTONOMOUS) as editor:
        await editor.begin(shop, servers)
        await editor.send(TASK)
        assert any("mcp my_abacus add" in asked.title for asked in editor.asked)
        assert results(capable.requests[-1])[0] == "42"
        assert "without the MCP server old" in editor.text()


async def test_attached_files_are_mentions_which_deny_rules_cover(shop, capable):
    shop.write({"a b.txt": "opens at nine", "pay.txt": "salaries"})
    shop.write({".spine/config.yaml": "permissions:\n  deny: ['Read(pay.txt)']\n"})

    def embedded(uri, text):
        resource = schema.TextResourceContents(uri=uri, text=text)
        return schema.EmbeddedResourceContentBlock(resource=resource)

    async with in_process() as editor:
        await editor.begin(shop)
        await editor.send(
            "/ask Compare",
            schema.ResourceContentBlock(name="a b.txt", uri=(shop / "a b.txt").as_uri()),
            embedded((shop / "pay.txt").as_uri() + "#L1:1", "salaries"),
            embedded("zed:///diagnostics", "unused import"),
            schema.ImageContentBlock(data=base64.b64encode(png()).decode(), mime_type="image/png"),
        )
    image, words = capable.requests[-1]["messages"][-1]["content"]
    assert image["image_url"]["url"].startswith("data:image/png;base64,")
    assert "opens at nine" in words["text"] and "unused import" in words["text"]
    assert "salaries" not in words["text"]


async def test_a_mode_is_a_posture(shop, model):
    async with in_process() as editor:
        await editor.begin(shop)
        assert editor.session.modes.current_mode_id == "interactive"
        await editor.agent.set_session_mode(editor.id, "dry_run")
        await editor.send("!touch ran")
        assert not (shop / "ran").exists() and not editor.asked
        assert {"ask", "undo"} <= {
            each["name"]
            for each in editor.updates("available_commands_update")[0]["availableCommands"]
        }


async def test_the_users_own_commands_are_offered_and_expanded(shop, capable):
    shop.write({".claude/commands/explain.md": "Explain $ARGUMENTS to a child."})
    await asyncio.to_thread(spine, "trust")
    capable.works("Brief: answer\nIt adds.")
    async with in_process() as editor:
        await editor.begin(shop)
        await editor.send("/explain subtotal")
        [offered] = editor.updates("available_commands_update")
        assert "explain" in [each["name"] for each in offered["availableCommands"]]
        assert "Explain subtotal to a child." in prompt_of(capable.requests[-1])


async def test_bad_requests_are_named_and_the_agent_goes_on(shop, model):
    async with in_process() as editor:
        with pytest.raises(RequestError, match="not the full path"):
            await editor.agent.new_session("shop", mcp_servers=[])
        with pytest.raises(RequestError, match="not found"):
            await editor.load(shop, "../0123abcd")
        shop.write({".spine/config.yaml": "postur: locked\n"})
        with pytest.raises(RequestError, match="did you mean `posture`"):
            await editor.begin(shop)
        (shop / ".spine/config.yaml").unlink()
        await editor.begin(shop)
        with pytest.raises(RequestError, match="no mode yolo"):
            await editor.agent.set_session_mode(editor.id, "yolo")
        assert await editor.send("  ") == "end_turn"
        await editor.send(schema.ImageContentBlock(data="AAAA", mime_type="image/png"))
        assert "The task is empty" in editor.text() and "is not a whole PNG" in editor.text()
        await editor.send("!echo hello")
        assert "hello" in editor.calls[-1]["content"][0]["content"]["text"]


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ("Brief: answer\nBy design, `a < b`.\nBring it.", "By design, `a < b`.\nBring it."),
        ('Reading.\n<tool_call>{"name": "ls"}</tool_call>', "Reading."),
        ('Reading. <|tool_call|>[{"name": "ls"}]', "Reading."),
        ('{"kind": "answer"}', ""),
    ],
)
def test_only_prose_is_streamed_however_it_is_cut(reply, shown):
    prose = Prose()
    assert "".join(map(prose.more, reply)) == shown == Prose().more(reply)


def test_the_schema_refuses_a_wrong_message():
    if not definitions():
        pytest.skip("@agentclientprotocol/sdk is not installed")
    update = {"sessionUpdate": "tool_call", "toolCallId": "1", "title": "", "status": "over"}
    params = {"sessionId": "s", "update": update}
    with pytest.raises(jsonschema_rs.ValidationError):
        validate([("incoming", {"jsonrpc": "2.0", "method": "session/update", "params": params})])


@pytest.mark.real_model
async def test_the_reference_model_is_refused_cancelled_reloaded_and_repairs(reference_gguf, shop):
    flags = ("--model", str(reference_gguf), "--check", UNITTEST, "--budget", "900")
    async with as_a_program(*flags) as editor:
        await editor.begin(shop)
        editor.choose = rejecting("checks")
        await editor.send(TASK)
        assert "**rejected:**" in editor.text() and len(editor.asked) == 1
        editor.choose = lambda call, options: options[0].option_id
        editor.on_update = lambda update: (
            update.session_update == "agent_thought_chunk"
            and update.content.text.lstrip().startswith("attempt 1")
            and editor.cancel_soon()
        )
        assert (await editor.send(TASK), shop.read("cart.py")) == ("cancelled", CART)
    async with as_a_program(*flags) as later:
        await later.load(shop, editor.id)
        assert later.text("user_message_chunk") == TASK * 2
        assert await later.send("continue") == "end_turn"
        assert "Changed `cart.py` (verified)" in later.text()
        assert later.diffs[-1] == (str(shop / "cart.py"), CART, shop.read("cart.py"))
