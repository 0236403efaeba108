"""Signals, closed pipes and a disk that takes no more."""

import resource
import signal
import time
from functools import partial

import pytest

from bench import kill_soak
from tests.cli.driver import (
    HeldCheck,
    configure,
    finish,
    patch,
    resume,
    run,
    run_arguments,
    spawn,
    spine,
    started,
    status,
    wait_until,
)
from tests.projects import CART, FIX, FIXED_CART
from tests.scripted import Pause


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_rolls_the_candidate_back_and_the_work_resumes(shop, model, ending):
    model.say(FIX)
    check = HeldCheck(shop)
    heeded = partial(signal.signal, ending, signal.SIG_DFL)
    with started(*run_arguments(check=check.command), preexec_fn=heeded) as process:
        check.wait()
        process.send_signal(ending)
        result = finish(process)
    assert (result.report["status"], shop.read("cart.py")) == ("cancelled", CART)
    check.release()
    again = resume(result.id)
    assert (again.outcome, again.phases) == ((0, "completed"), ["verify"])


def test_under_nohup_a_hangup_is_ignored(shop, model):
    model.say(pause := Pause(FIX))
    with started(*run_arguments(), wrapper=["nohup"]) as process:
        pause.wait()
        process.send_signal(signal.SIGHUP)
        pause.release()
        assert finish(process).outcome == (0, "completed")


def test_a_reader_that_goes_away_leaves_no_candidate_behind(shop, model):
    model.say(FIX)
    check = HeldCheck(shop)
    with started(*run_arguments(check=check.command)) as process:
        check.wait()
        process.stdout.close()
        check.release()
        finish(process)
    assert (shop.read("cart.py"), status()["status"]) == (CART, "cancelled")


def killed_with_a_candidate_in_place(shop, model):
    model.say(FIX)
    check = HeldCheck(shop)
    with started(*run_arguments(check=check.command)):
        check.wait()
    check.release()
    assert shop.read("cart.py") == FIXED_CART


def test_after_a_kill_the_next_start_restores_the_files_and_clears_up(
    shop, model, tmp_path, monkeypatch
):
    temporary = tmp_path / "temporary"
    (temporary / "spine-check-of-another-project").mkdir(parents=True)
    monkeypatch.setenv("TMPDIR", str(temporary))
    killed_with_a_candidate_in_place(shop, model)
    assert len([*temporary.iterdir()]) == 2
    looked = spawn("status")
    assert "was interrupted. No edit of its remains" in looked.err
    assert shop.read("cart.py") == CART
    assert [path.name for path in temporary.iterdir()] == ["spine-check-of-another-project"]


def test_a_checks_folder_is_cleared_even_if_the_kill_left_it_empty(
    shop, model, tmp_path, monkeypatch
):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    configure("sandbox: false")
    model.say(FIX)
    check = HeldCheck(shop, landed=False)
    with started(*run_arguments(check=check.command)):
        check.wait()
    [left] = temporary.iterdir()
    (left / "settings.json").unlink()
    assert (spawn("status").code, [*temporary.iterdir()]) == (0, [])


def test_an_edit_after_a_kill_is_left_and_named(shop, model):
    killed_with_a_candidate_in_place(shop, model)
    shop.write({"cart.py": "# mine\n" + FIXED_CART})
    assert "It changed cart.py" in spine("status").err
    assert shop.read("cart.py") == "# mine\n" + FIXED_CART


def test_what_a_killed_command_had_done_is_undone_but_not_what_came_later(shop):
    configure("permissions:\n  allow: ['mv *', 'sed *', 'sleep *']")
    before = shop.state()
    with started("exec", "sed -i s/sum/max/ cart.py; mv test_cart.py moved; sleep 100"):
        wait_until((shop / "moved").exists)
    time.sleep(1)  # past the last moment at which the command could have been running
    shop.write({"README.md": "mine"})
    assert "left alone: README.md" in spine("undo").out
    assert shop.state() == before | {"README.md": (before["README.md"][0], b"mine")}


@pytest.mark.parametrize("seed", range(5))
def test_a_sample_of_the_kill_soak(tmp_path, seed):
    assert kill_soak.trial(seed, tmp_path).problems == []


def limited_to(size):
    return partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("room", [0, 20_000])
def test_a_full_disk_at_the_start_loses_nothing(shop, model, room):
    model.say(FIX)
    before = shop.state()
    result = spawn(*run_arguments(), preexec_fn=limited_to(room))
    assert (result.code, "space" in result.err, shop.state()) == (1, True, before), result.err
    assert run().outcome == (0, "completed")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_disk_that_fills_with_a_candidate_in_place_says_how_to_get_back(shop, model):
    model.say(FIX)
    check = HeldCheck(shop)
    with started(*run_arguments(check=check.command)) as process:
        check.wait()
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, 0))
        check.release()
        result = finish(process)
    assert (result.code, "spine-tui undo" in result.err) == (1, True), result.err
    assert (spine("undo").code, shop.read("cart.py")) == (0, CART)
    assert spine("ledger", "verify").code == 0


def test_a_write_that_does_not_fit_leaves_the_file_whole(shop, tmp_path):
    shop.write({"big.txt": "first\n" + "filler\n" * 300_000})
    before = shop.state()
    (request := tmp_path / "request").write_text('{"search": "first", "replace": "1st"}')
    with request.open() as stdin:
        result = spawn("patch", "big.txt", stdin=stdin, preexec_fn=limited_to(1_500_000))
    assert (result.code, "Cannot write" in result.err, shop.state()) == (1, True, before)


def test_a_read_only_file_is_named_and_the_work_goes_on_once_it_is_writable(shop, model):
    model.say(FIX)
    (shop / "cart.py").chmod(0o444)
    before = shop.state()
    result = run()
    for refused in (result, patch("cart.py", "sum", "max")):
        assert (refused.code, "cart.py is read-only" in refused.err) == (1, True)
    assert shop.state() == before
    (shop / "cart.py").chmod(0o644)
    assert resume(result.id).outcome == (0, "completed")
