"""Real language servers, and stand-ins for broken ones, behind the tool loop and renames."""

import shutil
import subprocess

import psutil
import pytest

from spine_tui.lsp import pool
from spine_tui.lsp.positions import offset_at, position_at
from spine_tui.lsp.servers import Server
from tests.capable import call, edit, results, write
from tests.cli.driver import run, spine
from tests.projects import Folder

NEWS = "New errors from the language server:"
MEND = edit("cart.py", "amount + amount", "amount - amount")
# Each has an old error, a function `net`, and on line 3 of another file a call of it.
PYTHON_FILES = {
    "price.py": "\ufeffold: int = 'x'\r\ndef net(gross: int) -> int:\r\n    return gross\r\n",
    "till.py": "from price import net\n\ndue: int = net(5)\n",
}
TYPESCRIPT_FILES = {
    "price.ts": "let old: 1 = 2;\nexport function net(gross: number): number {\n return gross\n}\n",
    "till.ts": "import { net } from './price';\n\nexport const due: number = net(5);\n",
    "tsconfig.json": '{"compilerOptions": {"strict": true, "lib": ["es5"], "types": []}}',
}
GO_FILES = {
    "price.go": 'package shop; var old int = "x"\nfunc net(gross int) int {\n\treturn gross\n}\n',
    "till.go": "package shop\n\nvar due int = net(5)\n",
    "go.mod": "module shop\n\ngo 1.18\n",
}
RUST_FILES = {
    "src/price.rs": 'fn old() -> i32 { "x" }\npub fn net(gross: i32) -> i32 {\n return gross;\n}\n',
    "src/lib.rs": "mod price;\n\npub fn due() -> i32 { price::net(5) }\n",
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
}


def needs(program):
    found = shutil.which(program)
    is_stub = program == "rust-analyzer" and found
    if not found or (is_stub and subprocess.run([found, "-V"], capture_output=True).returncode):
        pytest.skip(f"{program} is not installed")


def answers(capable):
    return results(capable.requests[-1])


@pytest.fixture
def project(tmp_path, monkeypatch, use_sandbox):
    use_sandbox("bubblewrap")
    monkeypatch.delenv("SPINE_LANGUAGE_SERVERS")
    monkeypatch.setattr(pool, "START_SECONDS", 120)  # the machine may be busy
    monkeypatch.setattr(pool, "ANSWER_SECONDS", 120)
    folder = Folder(tmp_path / "my shöp")
    monkeypatch.chdir(folder.root)
    return folder


def change(task="Change net."):
    return spine(
        "run", task, "--json", "--kind", "change", "--posture", "autonomous", "--check", "true"
    )


@pytest.mark.parametrize(
    ("program", "files", "more"),
    [
        ("pyright-langserver", PYTHON_FILES, "tax: int"),
        ("typescript-language-server", TYPESCRIPT_FILES, "tax: number"),
        ("gopls", GO_FILES, "tax int"),
        ("rust-analyzer", RUST_FILES, "tax: i32"),
    ],
    ids=["pyright", "typescript", "gopls", "rust-analyzer"],
)
def test_an_edits_own_errors_reach_the_model_before_any_test_of_it(
    project, capable, program, files, more
):
    needs(program)
    path, caller, *_ = files
    project.write(files)
    wrong, right = 'return "free"', "return gross + 1"
    capable.works(
        edit(path, "return gross", wrong),
        edit(path, wrong, right),
        edit(path, "net(", f"net({more}, "),
        "Done.",
    )
    result = change()
    mistyped, mended, widened = answers(capable)[:3]
    assert mistyped.startswith(f"Edited.\n{NEWS}\n{path}:3: ") and mistyped.count("\n") == 2
    assert mended == "Edited."
    assert widened.startswith(f"Edited.\n{NEWS}\n{caller}:3: ")
    told = result.all("tool_answered")[0]["seq"]
    assert [c["purpose"] for c in result.all("check_ran") if c["seq"] < told] == ["baseline"]
    assert not [p for p in psutil.Process().children(True) if program in " ".join(p.cmdline())]


def test_a_module_that_the_draft_adds_is_not_called_missing(project, capable, use_sandbox):
    needs("pyright-langserver")
    use_sandbox("landlock")
    project.write(PYTHON_FILES)
    imports = "from rates.vat import RATE\nimport nowhere\nfrom price"
    capable.works(
        write("rates/vat.py", "RATE = 2\n"), edit("till.py", "from price", imports), "Done."
    )
    change()
    assert (
        answers(capable)[1] == f'Edited.\n{NEWS}\ntill.py:2: Import "nowhere" could not be resolved'
    )


NAMESAKES = {
    "cart.py": "class Cart:\n    def total(self):\n        return 1\n",
    "bill.py": "class Bill:\n    def total(self):\n        return 2\n",
    "till.py": (
        "from bill import Bill\nfrom cart import Cart\n\n\ndef due(untyped):\n"
        "    return ('🛒', Cart().total(), Bill().total(), untyped.total())\n"
    ),
}


def test_a_rename_leaves_another_classs_method_alone(project, model):
    needs("pyright-langserver")
    project.write(NAMESAKES)
    result = change("Rename Cart.total to amount")
    assert result.report["files_changed"] == ["cart.py", "till.py"]
    assert "Cart().amount(), Bill().total(), untyped.amount()" in project.read("till.py")


def test_references_are_those_of_the_one_definition(project, capable):
    needs("pyright-langserver")
    project.write(NAMESAKES)
    capable.works(call("references", file_path="cart.py", name="total"), "Nothing to do.")
    change()
    assert [line.split(": ")[0] for line in answers(capable)[0].splitlines()] == [
        "cart.py:2",
        "till.py:6",
    ]


def stand_in(shop, monkeypatch, script, folder="node_modules/.bin"):
    """The project's own server, and no other."""
    shop.write({f"{folder}/pyright-langserver": f"#!/bin/sh\n{script}\n"})
    (shop / f"{folder}/pyright-langserver").chmod(0o755)
    monkeypatch.setenv("SPINE_LANGUAGE_SERVERS", "")
    everywhere = Server.installed
    monkeypatch.setattr(
        Server,
        "installed",
        lambda server, home: [c for c in everywhere(server, home) if c[0].startswith(str(home))],
    )


def starts(result):
    return [r for r in result.all("receipt_written") if "langserver" in r["subject"]]


@pytest.mark.parametrize("script", ["sleep 600", "exit 1", "echo nonsense; cat"])
def test_a_broken_server_is_tried_once_and_the_work_goes_on(
    shop, capable, monkeypatch, sandbox, script
):
    monkeypatch.setattr(pool, "START_SECONDS", 0.5)
    stand_in(shop, monkeypatch, f"touch written; {script}")
    capable.works(MEND, edit("cart.py", "Take a", "Takes a"), "Fixed.")
    result = run()
    assert (result.outcome, answers(capable)) == ((0, "completed"), ["Edited."] * 2)
    assert len(starts(result)) == 1 and len(result.all("notice")) <= 1
    assert not (shop / "written").exists()
    assert not [p for p in psutil.Process().children(True) if p.status() != "zombie"]


@pytest.mark.parametrize("why", ["not approved", "no sandbox", "denied", "turned off"])
def test_a_server_runs_only_where_the_projects_code_may(
    shop, capable, monkeypatch, use_sandbox, why
):
    use_sandbox("bubblewrap")
    stand_in(shop, monkeypatch, "exit 1")
    config = {
        "denied": "permissions: {deny: ['pyright-langserver *']}",
        "turned off": "language_servers: false",
    }
    shop.write({".spine/config.yaml": config.get(why, "")})
    if why == "no sandbox":
        monkeypatch.setenv("SPINE_SANDBOX", "off")
    capable.works(call("references", file_path="cart.py", name="discount"), "It is tested.")
    posture = "interactive" if why == "not approved" else "autonomous"
    result = spine("ask", "Who uses discount?", "--json", "--posture", posture)
    assert result.outcome == (0, "answered") and not starts(result)
    assert "test_cart.py:11: " in answers(capable)[0]  # by the syntax tree


@pytest.mark.parametrize("start", ["", "\ufeff", "a\r\n", "\ufeffa\rb\n", "é🛒 "])
def test_a_place_is_found_again(start):
    content = f"{start}total".encode()
    line, column = position_at(content, at := content.index(b"total"))
    assert offset_at(content, line, column) == at
    assert column == (4 if "🛒" in start else 0)
