"""A hosted model sees only masks, and none of them reaches a file. The secrets are made up."""

import json
import re

import pytest

from spine_tui.masking.masks import MASK, mask_for
from spine_tui.policy import Posture
from spine_tui.service.options import Options
from spine_tui.service.session import Session
from spine_tui.service.tasks.decisions import Decision
from spine_tui.service.tasks.tasks import Tasks
from tests.capable import call, edit, prompt_of, results, write
from tests.cli.driver import configure, patch, run, spine
from tests.projects import CART, FIXED_CART, TASK, UNITTEST

VALUE = "q7Lm2Xv9\\Rt4Kp8Zw3Nc6"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
READ = call("read_file", file_path="cart.py")
MEND = edit("cart.py", "amount + amount", "amount - amount")


def with_secrets(code):
    return code.replace("    return amount ", f"    # {VALUE} {TOKEN}\n    return amount ")


BROKEN, FIXED = with_secrets(CART), with_secrets(FIXED_CART)


@pytest.fixture(autouse=True)
def _planted(shop):
    shop.write({".env": f"JWT_KEY='{VALUE}'\nPORT=80\n", "cart.py": BROKEN})


@pytest.fixture
def host(capable, monkeypatch):
    monkeypatch.setenv("SPINE_MODEL", "openai:big-cloud")
    configure("window: 32768")
    yield capable
    assert "Rt4Kp8" not in json.dumps(capable.requests)
    assert TOKEN not in json.dumps(capable.requests)


def as_read(body):
    page = results(body)[0].partition("\n(Your task")[0]
    return re.sub(r"(?m)^\d+: ?", "", page) + "\n"


def mended(text):
    return text.replace("amount + amount", "amount - amount")


def by_edit(body):
    old = "\n".join(as_read(body).splitlines()[-2:])
    return edit("cart.py", old, mended(old))


def by_rewrite(body):
    return write("cart.py", mended(as_read(body)))


def by_symbol(body):
    code = mended(as_read(body)).partition("\n\n\n")[2]
    return call("replace_symbol", file_path="cart.py", name="discount", code=code)


@pytest.mark.parametrize("change", [by_rewrite, by_symbol])
def test_the_line_beside_a_secret_is_changed_and_the_secret_survives(shop, host, change):
    host.works(READ, change, "Done.")
    done = run()
    assert done.outcome == (0, "completed")
    assert shop.read("cart.py") == FIXED
    if change is by_rewrite:
        assert (spine("undo").code, shop.read("cart.py")) == (0, BROKEN)
        assert (spine("redo").code, shop.read("cart.py")) == (0, FIXED)


async def test_a_mask_from_an_earlier_session_still_stands_for_its_secret(shop, host):
    host.works(READ, call("ask_user", question="Cents?"), by_edit, "Done.")
    options = Options(check=UNITTEST, attended=True, posture=Posture.AUTONOMOUS)
    async with Session.open(options, lambda _: None) as session:
        tasks = Tasks(session)
        parked = await tasks.resume((await tasks.start(TASK)).work_id, Decision("approve"))
    assert shop.read("cart.py") == BROKEN
    async with Session.open(options, lambda _: None) as session:
        for decision in (Decision("rework", "Yes."), Decision("approve")):
            await Tasks(session).resume(parked.work_id, decision)
    assert shop.read("cart.py") == FIXED


def test_a_setting_is_changed_in_a_file_of_secrets(shop, host):
    env = f"\ufeffJWT_KEY='{VALUE}' # ours\r\nKEY=\"{TOKEN}\r\nsecond-line\"\r\nPORT=80\r\n"
    shop.write({".env": env, ".gitignore": ".env\n"})

    def rewrite(body):
        return write(".env", as_read(body).replace("PORT=80", "PORT=81")) + MEND

    host.works(call("read_file", file_path=".env"), rewrite, "Done.")
    assert run().code == 0
    assert shop.read(".env") == env.replace("PORT=80", "PORT=81")


def test_every_other_way_to_write_a_mask_is_refused(shop, host):
    mask = mask_for(VALUE)
    attempts = [
        *write("copy.txt", f"JWT_KEY={mask}\n"),
        *edit("README.md", "things", "[REDACTED-00000000]"),
        *edit("cart.py", mask, "[REDACTED]"),
        *call("bash", command=f"echo '{mask}' >> README.md"),
        *call("bash", command=f"echo '{mask[:5]}''{mask[5:]}' >> README.md"),
    ]
    host.works(READ + attempts + MEND, "Done.")
    assert run().outcome == (0, "completed")
    told = results(host.asked("code with tools")[-1])[1:-1]
    assert ["a secret" in result for result in told] == [True] * len(attempts)
    assert (shop.read("cart.py"), (shop / "copy.txt").exists()) == (FIXED, False)
    assert "REDACTED" not in shop.read("README.md")


def test_what_the_user_gave_and_a_fixtures_password_may_go_into_a_new_file(shop, host):
    shop.write({"cart.py": f"password = 'hunter2'\n{BROKEN}"})

    def use_it(body):
        masks = re.findall(f"(?:Put |password = ')({MASK.pattern})", prompt_of(body))
        return write("ci.txt", " ".join(masks) + "\n") + MEND

    host.works(READ, use_it, "Done.")
    assert run(task=f"{TASK} Put {TOKEN} in ci.txt.").outcome == (0, "completed")
    assert {*shop.read("ci.txt").split()} == {TOKEN, "hunter2"}


def test_a_small_hosted_model_rewrites_a_function_around_its_masks(shop, model, monkeypatch):
    monkeypatch.setenv("SPINE_MODEL", f"{model.spec}:cloud")
    configure("profile: small")
    masked = FIXED.replace(VALUE, mask_for(VALUE)).replace(TOKEN, mask_for(TOKEN))
    model.say(masked.partition("\n\n\n")[2])
    assert run().outcome == (0, "completed")
    assert shop.read("cart.py") == FIXED
    assert mask_for(TOKEN) in model.prompts[0]
    assert "Rt4Kp8" not in "".join(model.prompts)


def test_a_patch_copied_from_the_ledger_is_refused(shop):
    refused = patch("README.md", "things", mask_for(VALUE))
    assert refused.code and "stands for a secret" in refused.err
    assert "REDACTED" not in shop.read("README.md")
