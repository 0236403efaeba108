"""The same promises under bubblewrap and Landlock, with a home folder made for the test."""

import os
import socket
import subprocess
import tempfile
import venv
from dataclasses import replace
from pathlib import Path

import pytest

from spine_tui.process import landlock
from spine_tui.process.shell import run_command
from tests.checks.conftest import Project
from tests.checks.support import PYTHON

PRIVATE = """
    passwords.txt Documents/tax.txt .ssh/id_test .some-new-tool/token .cargo/credentials.toml
    dotfiles/aws/credentials .gradle/gradle.properties .m2/settings-security.xml .npmrc
    .cache/huggingface/token .cache/spine-tui/copies/other/.env .local/share/keyrings/login
    .local/share/uv/credentials/credentials.toml miniconda3/.condarc .nvm/.npmrc work/notes.txt
    code/other/main.py
    """.split()  # noqa: SIM905
TOOLCHAINS = """
    .pyenv/versions/3/x .local/share/uv/python/x miniconda3/envs/x .nvm/alias .rustup/toolchains/x
    .cargo/registry/x .cargo/config.toml go/pkg/mod/x .gradle/caches/x .m2/repository/x .gitconfig
    """.split()  # noqa: SIM905


async def confined(command, root, sandbox):
    return await run_command(command, root, timeout=60, sandbox=sandbox)


def python(code):
    return f'{PYTHON} -c "{code}"'


def needs_abi(sandbox, version):
    if sandbox.backend.name == "Landlock" and landlock._abi() < version:
        pytest.skip(f"this kernel's Landlock is older than ABI {version}")


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = Project(tmp_path / "home")
    home.write(dict.fromkeys(PRIVATE, "private\n") | dict.fromkeys(TOOLCHAINS, "# tool\n"))
    home.write({"code/app/file": "own\n"})
    (home.root / ".aws").symlink_to("dotfiles/aws")
    monkeypatch.setenv("HOME", str(home.root))
    for name in ("XDG_CACHE_HOME", "CARGO_HOME", "GOPATH"):
        monkeypatch.delenv(name, raising=False)
    return home


async def test_only_the_project_is_written(project, sandbox):
    kept = {".git/config": "git", ".spine/ledger": "ledger", "../beside": "beside"}
    project.write(kept | {"src/old": "", "top": ""})
    for path in (".git/config", ".git/new", ".spine/new", "../beside", "../new"):
        assert (await confined(f"echo x > {path}", project.root, sandbox)).exit_code == 1, path
    command = "echo made > src/file; echo made > top; mv .git moved; rm -rf .spine ../beside; "
    command += python("import os; os.truncate('../beside', 0)")
    await confined(command, project.root, sandbox)
    assert (await confined("cat .spine/ledger", project.root, sandbox)).exit_code == 1
    made = {"src/file": "made\n", "top": "made\n"}
    assert {name: (project.root / name).read_text() for name in kept | made} == kept | made


async def test_a_command_that_a_person_typed_makes_files_beside_git(project, sandbox):
    project.write({".git/config": "mine", ".git/hooks/pre-push": "mine", ".spine/ledger": ""})
    command = "echo x > .git/config; rm .git/hooks/*; touch .git/hooks/pre-commit; "
    command += "mkdir new && touch file && ln file new/link && ! touch ../beside"
    assert (await confined(command, project.root, replace(sandbox, trusted=True))).exit_code == 0
    git = project.root / ".git"
    assert [(git / name).read_text() for name in ("config", "hooks/pre-push")] == ["mine"] * 2
    assert not (git / "hooks/pre-commit").exists()


async def test_a_file_moves_between_folders(project, sandbox):
    command = "mkdir a b; touch a/x; " + python("import os; os.rename('a/x', 'b/x')")
    assert (await confined(command, project.root, sandbox)).exit_code == 0


async def test_the_temporary_folder_is_private(project, sandbox):
    with tempfile.NamedTemporaryFile() as ours:
        result = await confined(f"! cat {ours.name} 2>/dev/null && mktemp", project.root, sandbox)
    assert result.exit_code == 0
    assert not Path(result.output.strip()).exists()


async def test_capabilities_are_dropped(project, sandbox):
    result = await confined("grep CapEff /proc/self/status", project.root, sandbox)
    assert int(result.output.split()[1], 16) == 0


async def test_our_other_processes_are_out_of_reach(project, sandbox):
    needs_abi(sandbox, 6)
    with subprocess.Popen(["sleep", "60"], env={"KEY": "private"}) as ours:
        command = f"cat /proc/{ours.pid}/environ; kill -0 {ours.pid}"
        result = await confined(command, project.root, sandbox)
        ours.kill()
    assert (result.exit_code, "private" in result.output) == (1, False)


async def test_the_home_folder_is_hidden_but_for_its_toolchains(home, sandbox):
    names = " ".join([*PRIVATE, *TOOLCHAINS, ".aws/credentials"])
    command = f"cat file; for at in ~ {home.root}; do cd $at; cat {names}; ls; done 2>/dev/null"
    output = (await confined(command, home.root / "code/app", sandbox)).output
    assert output.startswith("own\n") and output.count("# tool") == 2 * len(TOOLCHAINS)
    assert "private" not in output and "passwords" not in output


async def test_nothing_can_be_left_in_a_toolchain_or_a_cache(home, sandbox):
    def contents():
        return {path: path.read_bytes() for path in home.root.rglob("*") if path.is_file()}

    before, names = contents(), " ".join([*TOOLCHAINS, ".bashrc", ".cache/x"])
    command = f"for at in ~ {home.root}; do cd $at; for x in {names}; do echo > $x; echo > $x.new"
    await confined(f"{command}; done; done", home.root / "code/app", sandbox)
    assert contents() == before


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".gitconfig", '[url "https://me:private@example.com/"]'),
        (".cargo/config.toml", '[registry]\ntoken = "private"'),
        (".m2/settings.xml", "<settings><password>private</password></settings>"),
    ],
)
async def test_settings_with_a_credential_in_them_are_hidden(home, sandbox, name, text):
    home.write({name: text})
    result = await confined(f"cat ~/{name} {home.root}/{name}", home.root / "code/app", sandbox)
    assert "private" not in result.output


async def test_what_path_names_runs_and_uncovers_nothing_beside_it(home, sandbox, monkeypatch):
    programs = {
        "work/bin/one": "#!/bin/sh\necho one",
        "opt/tool/bin/two": '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/data"',
    }
    home.write(programs | {"opt/tool/lib/data": "two\n", "data/set": "three\n"})
    for name in programs:
        (home.root / name).chmod(0o755)
    (home.root / "bin").mkdir()
    (home.root / "bin/two").symlink_to("../opt/tool/bin/two")
    folders = [home.root, home.root / "bin", home.root / "work/bin", os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
    monkeypatch.setenv("SPINE_SANDBOX_READ", str(home.root / "data"))
    command = f"one; two; cd {home.root}; cat data/set work/notes.txt passwords.txt 2>/dev/null"
    assert (await confined(command, home.root / "code/app", sandbox)).output == "one\ntwo\nthree\n"


async def test_a_project_uncovers_the_packages_it_names_and_nothing_else(home, sandbox):
    named = ["../library", "../../Documents", "../..", "../../.some-new-tool"]
    home.write(
        {
            "code/app/Cargo.toml": "\n".join(f'x = {{ path = "{path}" }}' for path in named),
            "code/library/Cargo.toml": "library\n",
            "code/library/.env": "private\n",
        }
    )
    (home.root / "code/app/node_modules").symlink_to(home.root / ".some-new-tool")
    files = "../library/Cargo.toml ../library/.env ../../Documents/* ../../*.txt node_modules/token"
    result = await confined(f"cat {files} 2>/dev/null", home.root / "code/app", sandbox)
    assert result.output == "library\n"


async def test_a_worktree_reads_its_checkout_but_not_the_ledger(home, sandbox):
    home.write({"code/app/.git/HEAD": "head\n", "code/app/.spine/ledger": "private\n"})
    home.write({"code/app/.spine/worktrees/1/src/file": ""})
    command = "echo made > src/file; cat src/file ../../../.git/HEAD ../../ledger 2>/dev/null"
    result = await confined(command, home.root / "code/app/.spine/worktrees/1", sandbox)
    assert result.output == "made\nhead\n"


async def test_the_home_folder_can_be_the_project(home, sandbox):
    command = "cat .ssh/id_test 2>/dev/null; echo x > code/made"
    result = await confined(command, home.root, sandbox)
    assert (result.exit_code, result.output) == (0, "")
    assert (home.root / "code/made").exists()


async def test_the_network_has_to_be_granted(project, sandbox):
    needs_abi(sandbox, 4)
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = python(f"import socket; socket.create_connection({server.getsockname()})")
        output = (await confined(command, project.root, sandbox)).output
        assert "ConnectionRefusedError" in output or "PermissionError" in output
        granted = await confined(command, project.root, replace(sandbox, network=True))
    assert granted.exit_code == 0


async def test_a_datagram_does_not_reach_a_service(project, sandbox):
    needs_abi(sandbox, 10)
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        for word, network in ((b"no", False), (b"yes", True)):
            send = f"import socket; socket.socket(type=2).sendto({word}, {server.getsockname()})"
            await confined(python(send), project.root, replace(sandbox, network=network))
        server.settimeout(30)
        assert server.recv(9) == b"yes"


async def test_a_suite_can_have_its_own_servers_and_processes(project, sandbox):
    script = """
        import multiprocessing, socket, tempfile
        with socket.create_server(("127.0.0.1", 0)) as server:
            socket.create_connection(server.getsockname())
        with socket.create_server(tempfile.mktemp(), family=socket.AF_UNIX) as server:
            socket.socket(socket.AF_UNIX).connect(server.getsockname())
        multiprocessing.Lock()
        """
    project.write({"suite.py": script})
    result = await confined(f"{PYTHON} suite.py", project.root, sandbox)
    assert (result.exit_code, result.output) == (0, "")


async def test_a_socket_in_a_visible_folder_is_covered(sandbox):
    needs_abi(sandbox, 9)
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        root = Path(folder, "app")
        root.mkdir()
        server.bind(f"{folder}/service")
        server.listen()
        command = python(f"import socket; socket.socket(1).connect('{folder}/service')")
        assert (await confined(command, root, None)).exit_code == 0
        output = (await confined(command, root, sandbox)).output
    assert "ConnectionRefusedError" in output or "PermissionError" in output


async def test_an_environment_elsewhere_and_its_editable_installs_work(home, sandbox):
    environment, library = home.root / "envs/app", home.root / "code/library/src"
    venv.create(environment, symlinks=True)
    home.write({"code/library/src/shared.py": "print('imported')", "code/library/setup.py": ""})
    next(environment.glob("lib/*/site-packages")).joinpath("a.pth").write_text(str(library))
    command = f"{environment}/bin/python -c 'import shared'"
    assert (await confined(command, home.root / "code/app", sandbox)).output == "imported\n"
