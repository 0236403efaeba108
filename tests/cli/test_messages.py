"""Each mistake gets its cause and the next step, and costs nothing."""

import pytest

from tests.cli.driver import configure, execute, resume, run, spine
from tests.projects import CART, FIX, FIXED_CART, UNITTEST
from tests.real_models import free_port


def assert_refused(result, *words):
    assert result.code == 1
    assert all(word in result.err for word in words), result.err
    assert result.events[-1]["event"] in ("error", "report")


def test_no_model(shop, tmp_path, monkeypatch):
    monkeypatch.setenv("SPINE_MODELS_DIR", str(tmp_path / "none"))
    assert_refused(run(), "No model", "spine-tui models pull")
    assert_refused(run("--model", "gone.gguf"), "no model file", "models list")
    assert not (shop / ".spine").exists()


def test_server_down_and_up_again(shop, model, monkeypatch):
    model.say(FIX)
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{free_port()}")
    result = run()
    assert_refused(result, "Cannot reach Ollama", "ollama serve")
    monkeypatch.setenv("OLLAMA_HOST", model.url)
    assert resume(result.id).outcome == (0, "completed")


def test_the_server_goes_away_in_mid_reply(shop, model):
    model.routes["/api/chat"] = lambda request: request.lines({"message": {"content": "\n"}})
    assert_refused(run(), "broke off", "Try again")
    assert shop.read("cart.py") == CART


def test_a_corrupt_gguf(shop, tmp_path):
    pytest.importorskip("llama_cpp")
    (tmp_path / "bad.gguf").write_bytes(b"GGUF" + bytes(range(256)))
    assert_refused(run("--model", tmp_path / "bad.gguf"), "bad.gguf", "again")


@pytest.mark.parametrize(
    ("task", "words"),
    [("", "task is empty"), (" \n\t", "task is empty"), ("x" * 100_001, "mention it as @path")],
    ids=["empty", "blank", "huge"],
)
def test_an_unusable_task(shop, model, task, words):
    assert_refused(run(task=task), words)


def test_a_bad_config(shop, model):
    shop.write({".spine/config.yaml": "budget: 10\nmodel: [unclosed\n"})
    assert_refused(run(), ".spine/config.yaml", "line 3", "Correct it")


def test_no_test_command(shop, model):
    (shop / "test_cart.py").unlink()
    model.say(FIX)
    result = run(task="Fix discount", check=None)
    assert (result.outcome, shop.read("cart.py")) == ((3, "needs_review"), FIXED_CART)
    assert all(w in result.report["reason"] for w in ("No test command", "--check", "unverified"))


def test_a_check_that_cannot_run_and_then_another(shop, model):
    model.say(FIX)
    result = run(check="no-such-runner")
    assert_refused(result, "no-such-runner", "--check")
    assert resume(result.id, "--check", UNITTEST).outcome == (0, "completed")


def test_an_unset_key_variable(shop):
    configure("providers:\n  llm:\n    - {model: 'ollama:m', api_key: '${NO_SUCH_KEY}'}\n")
    assert_refused(run(), "NO_SUCH_KEY", "Export")


@pytest.mark.parametrize("command", ["status", "resume", "restart", "undo", "redo"])
def test_an_unknown_id(shop, command):
    execute("ls")
    result = spine(command, "nope")
    assert (result.code, "spine-tui list" in result.err) == (1, True)
