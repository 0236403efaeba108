import socket
import tempfile
import venv
from pathlib import Path

import pytest

from spine_tui.process.sandbox import Sandbox, sandbox_problem
from spine_tui.process.shell import run_command
from tests.checks.conftest import Project
from tests.checks.support import PYTHON


async def confined(command, root, sandbox):
    return await run_command(command, root, timeout=60, sandbox=sandbox)


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = Project(tmp_path / "home")
    home.write(
        {
            ".ssh/id_test": "secret",
            ".some-new-tool/token": "secret",
            ".cargo/credentials.toml": "secret",
            "dotfiles/aws/credentials": "secret",
            ".cargo/config.toml": "cargo ",
            ".nvm/alias": "nvm ",
            "code/library/file": "sibling ",
            "code/app/file": "own",
        }
    )
    (home.root / ".aws").symlink_to("dotfiles/aws")
    monkeypatch.setenv("HOME", str(home.root))
    return home.root


async def test_only_the_project_is_written(project, sandbox):
    project.write({".git/config": "git", ".spine/ledger": "ledger", "../beside": "beside"})
    for path in (".git/config", ".git/new", ".spine/new", "../beside", "../new"):
        assert (await confined(f"echo x > {path}", project.root, sandbox)).exit_code == 1, path
    await confined("echo made > file; mv .git moved; rm -rf .spine", project.root, sandbox)
    assert (project.root / "file").read_text() == "made\n"
    assert (project.root / ".git/config").read_text() == "git"
    assert (project.root / ".spine/ledger").read_text() == "ledger"


async def test_the_temporary_folder_is_private(project, sandbox):
    with tempfile.NamedTemporaryFile() as ours:
        result = await confined(f"test ! -e {ours.name} && mktemp", project.root, sandbox)
    assert result.exit_code == 0
    assert not Path(result.output.strip()).exists()


async def test_capabilities_are_dropped(project, sandbox):
    result = await confined("grep CapEff /proc/self/status", project.root, sandbox)
    assert int(result.output.split()[1], 16) == 0


async def test_credentials_are_hidden_and_toolchains_are_not(home, sandbox):
    command = """cd ~; cat .ssh/* .some-new-tool/* .cargo/cred* dotfiles/aws/* 2>/dev/null
        cat .cargo/config.toml .nvm/alias code/library/file code/app/file
        touch new code/library/new .cargo/new 2>&1 | grep -c Read-only"""
    result = await confined(command, home / "code/app", sandbox)
    assert result.output == "cargo nvm sibling own3\n"


async def test_a_project_cannot_uncover_a_dot_folder(home, sandbox):
    (home / "code/app/node_modules").symlink_to(home / ".some-new-tool")
    result = await confined("cat node_modules/token", home / "code/app", sandbox)
    assert result.exit_code == 1


async def test_the_home_folder_can_be_the_project(home, sandbox):
    result = await confined("cat .ssh/id_test 2>/dev/null; echo x > made", home, sandbox)
    assert (result.exit_code, result.output) == (0, "")
    assert (home / "made").exists()


async def test_the_network_has_to_be_granted(project, sandbox):
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = f'{PYTHON} -c "import socket; socket.create_connection({server.getsockname()})"'
        assert "ConnectionRefusedError" in (await confined(command, project.root, sandbox)).output
        assert (await confined(command, project.root, Sandbox(network=True))).exit_code == 0


async def test_a_socket_in_a_visible_folder_is_covered(sandbox):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        root = Path(folder, "app")
        root.mkdir()
        server.bind(f"{folder}/service")
        server.listen()
        connect = f"import socket; socket.socket(socket.AF_UNIX).connect('{folder}/service')"
        assert (await confined(f'{PYTHON} -c "{connect}"', root, None)).exit_code == 0
        result = await confined(f'{PYTHON} -c "{connect}"', root, sandbox)
    assert "ConnectionRefusedError" in result.output


async def test_an_environment_elsewhere_and_its_editable_installs_work(project, sandbox):
    with tempfile.TemporaryDirectory() as environment, tempfile.TemporaryDirectory() as library:
        venv.create(environment, symlinks=True)
        Path(library, "shared.py").write_text("print('imported')")
        next(Path(environment).glob("lib/*/site-packages")).joinpath("a.pth").write_text(library)
        command = f"{environment}/bin/python -c 'import shared'"
        assert (await confined(command, project.root, sandbox)).output == "imported\n"


def test_a_missing_or_broken_bubblewrap_is_explained(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sys.platform", "linux")
    assert "not installed" in sandbox_problem.__wrapped__()
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho no namespaces >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    assert "no namespaces" in sandbox_problem.__wrapped__()
