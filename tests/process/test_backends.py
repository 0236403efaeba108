"""Which sandbox is chosen, and what is said of it. The macOS profile is only read, never run."""

import os
import re

import pytest

from spine_tui.errors import SpineError
from spine_tui.process import bubblewrap, landlock
from spine_tui.process.backends import BACKENDS, find_confinement, first_working
from spine_tui.process.sandbox import Invocation, Sandbox, UnavailableError
from spine_tui.process.shell import run_command


@pytest.fixture
def refused(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho bwrap: no uid map >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(bubblewrap, "_SYSCTL", tmp_path)


def test_a_missing_bubblewrap_is_to_be_installed(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UnavailableError, match="not installed"):
        BACKENDS["bubblewrap"].probe()


@pytest.mark.parametrize(
    ("setting", "value", "cause"),
    [
        ("kernel/apparmor_restrict_unprivileged_userns", "1", "AppArmor"),
        ("kernel/apparmor_restrict_unprivileged_userns", "0", "does not work"),
        ("kernel/unprivileged_userns_clone", "0", "only root"),
        ("user/max_user_namespaces", "0", "turned off"),
    ],
)
def test_a_refused_bubblewrap_is_given_its_real_cause(tmp_path, refused, setting, value, cause):
    (tmp_path / setting).parent.mkdir()
    (tmp_path / setting).write_text(f"{value}\n")
    with pytest.raises(UnavailableError, match=f"installed, but .*{cause}.*no uid map") as raised:
        BACKENDS["bubblewrap"].probe()
    assert "Install" not in raised.value.remedy


def test_landlock_takes_over_from_a_refused_bubblewrap(use_sandbox, request):
    use_sandbox("landlock")
    request.getfixturevalue("refused")
    found = first_working.__wrapped__(("bubblewrap", "landlock"))
    assert (found.backend.name, found.mounts, found.is_missing) == ("Landlock", False, False)
    assert "no uid map" in str(found.passed_over[0])


@pytest.mark.parametrize(
    ("abi", "gaps"),
    [
        (3, "network sockets signals"),
        (4, "sockets high UDP signals"),
        (6, "sockets high UDP"),
        (9, "high UDP"),
        (10, "high"),
    ],
)
async def test_an_older_landlock_confines_files_and_says_what_it_cannot(
    tmp_path, use_sandbox, monkeypatch, abi, gaps
):
    sandbox = use_sandbox("landlock")
    if landlock._abi() < abi:
        pytest.skip(f"this kernel's Landlock is older than ABI {abi}")
    monkeypatch.setattr(landlock, "_abi", lambda: abi)
    said = [gap.brief.split()[0] for gap in sandbox.backend.probe()]
    assert said == [*gaps.split(), "file", ".git"]
    (root := tmp_path / "app").mkdir()
    await run_command("touch own ../beside", root, timeout=60, sandbox=sandbox)
    assert [path.name for path in sorted(tmp_path.rglob("*"))] == ["app", "own"]


def test_a_landlock_that_lets_files_be_emptied_is_no_sandbox(use_sandbox, monkeypatch):
    use_sandbox("landlock")
    monkeypatch.setattr(landlock, "_abi", lambda: 2)
    assert first_working.__wrapped__(("landlock",)).is_missing


def test_a_misspelt_choice_is_refused(monkeypatch):
    monkeypatch.setenv("SPINE_SANDBOX", "landlok")
    with pytest.raises(SpineError, match="landlock"):
        find_confinement()


def test_the_macos_profile_keeps_paths_as_text_and_the_deepest_rule_last(tmp_path):
    home = tmp_path / "home"
    root, scratch = home / 'app")) (allow default) ;\\\n', tmp_path / "scratch"
    for folder in (root / ".git", root / ".spine", home / ".pyenv", scratch):
        folder.mkdir(parents=True)
    backend, env = BACKENDS["sandbox-exec"], {**os.environ, "HOME": str(home)}
    _, _, profile, *values, _ = backend.wrap(
        Sandbox(backend), Invocation("", root, env, scratch)
    ).words
    paths = dict(value.removeprefix("-D").split("=", 1) for value in values)
    assert "allow default" not in profile and str(tmp_path) not in profile
    assert profile.count("(") == profile.count(")")
    assert re.findall(r"\(remote ip[^)]*\)", profile) == ['(remote ip "localhost:*")']

    def may(action, path):
        rules = re.findall(r'\((allow|deny) ([a-z* -]+) \(subpath \(param "(\w+)"', profile)
        found = [v for v, on, name in rules if action in on and path.is_relative_to(paths[name])]
        return found[-1] == "allow"

    places = [root / "a", root / ".git/a", home / ".pyenv/a", root / ".spine/a", home / "a"]
    assert [may("file-read*", path) for path in places] == [True, True, True, False, False]
    assert [may("file-write*", path) for path in places] == [True, False, False, False, False]
