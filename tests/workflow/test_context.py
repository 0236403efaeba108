"""What reaches the model, and how a place is chosen when the task names none."""

from tests.cli.driver import run, spine
from tests.projects import FIX, TASK


def test_house_rules_and_mentioned_files_are_sent(shop, model):
    shop.write({"AGENTS.md": "\ufeffNever use floats.\r\n", "prices.txt": "Prices are in cents.\n"})
    model.say(FIX)
    assert run(task=f"{TASK} See @prices.txt").outcome == (0, "completed")
    assert "Never use floats." in model.prompts[0]
    assert "Prices are in cents." in model.prompts[0]


def test_a_remembered_fact_is_sent_as_context_not_proof(shop, model):
    spine("init")
    assert spine("ledger", "remember", "A discount lowers the price.").code == 0
    model.say(FIX)
    run()
    assert "(context, not proof):\n- A discount lowers the price." in model.prompts[0]


def test_recall_finds_the_place_that_a_task_only_describes(shop, model):
    greeting = 'def hail(name):\n    """Build the welcome banner."""\n    return "Hi " + name\n'
    shop.write({"words.py": greeting})
    model.say(greeting.replace("Hi", "Hello"))
    result = run(task="Change the welcome banner so that it says Hello.")
    assert result.report["files_changed"] == ["words.py"]
