from tests.cli.driver import approved, configure, execute, resume, run
from tests.projects import CART, FIX, FIXED_CART, TASK, TEST_CART, UNITTEST

# Assembled here, so that no scanner takes this file for a leak.
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
OWN_KEY = "plain-words-of-no-known-shape"


def records(shop):
    """All of `.spine` but the exact copies that undo needs."""
    files = (path for path in (shop / ".spine").rglob("*") if path.is_file())
    return b"".join(path.read_bytes() for path in files if path.parent.name != "saved")


def test_secrets_reach_the_work_but_not_its_records(shop, model):
    line = f"# {TOKEN}\n"
    shop.write(
        {
            "cart.py": CART.replace("def discount", line + "def discount"),
            "test_cart.py": TEST_CART.replace("180)", f"180, '{TOKEN}')"),
        }
    )
    model.say(FIX)
    check = f"GH={TOKEN} {UNITTEST}"
    planned = run("--type", "reviewed_task", task=f"{TASK} Use {TOKEN}.", check=check)
    done = resume(planned.id, "--approve")
    assert done.outcome == (0, "completed")
    assert shop.read("cart.py") == FIXED_CART.replace("def discount", line + "def discount")
    assert f"Use {TOKEN}." in model.prompts[0]
    assert b"Fix the bug. Use " in records(shop)
    assert TOKEN.encode() not in records(shop) + (planned.out + done.out).encode()
    assert {path.stat().st_mode & 0o777 for path in (shop / ".spine/saved").iterdir()} == {0o600}


def test_an_approved_command_runs_as_typed(shop):
    approved(f"echo {TOKEN} | tee token.txt")
    assert shop.read("token.txt") == f"{TOKEN}\n"
    assert TOKEN.encode() not in records(shop)


def test_a_providers_key_is_withheld_from_commands_and_masked_in_their_output(shop, monkeypatch):
    configure("providers:\n  llm:\n    - {model: 'ollama:m', api_key: '${TEAM_LLM}'}\n")
    monkeypatch.setenv("TEAM_LLM", OWN_KEY)
    shop.write({"notes": f"before {OWN_KEY} after"})
    assert approved('echo "${#TEAM_LLM}"').output == "0\n"
    assert "before" in execute("cat notes").output
    assert OWN_KEY.encode() not in records(shop)


def test_a_placeholder_key_does_not_garble_the_work(shop, model):
    configure(f"providers:\n  llm:\n    - {{model: '{model.spec}', api_key: ollama}}\n")
    model.say(FIX)
    assert resume(run("--type", "reviewed_task").id, "--approve").outcome == (0, "completed")
