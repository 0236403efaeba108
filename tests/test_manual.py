"""The manual's links lead somewhere, and its examples work as they are printed."""

import json
import re
import shlex
import subprocess
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pytest

from spine_tui.cli import main
from spine_tui.settings.resolve import load_settings
from spine_tui.workspace.project import Project
from tests.capable import edit, prompt_of, write
from tests.cli.driver import configure, run, spine
from tests.diagnosis.adviser import advise
from tests.projects import CART, UNITTEST
from tests.server.serving import serving

TOP = Path(__file__).parents[1]
PAGES = {
    str(path.relative_to(TOP)): path.read_text()
    for path in (TOP / "README.md", TOP / "CHANGELOG.md", *sorted(TOP.glob("docs/*.md")))
}
FENCED = re.compile(r"(?ms)^```(\w+)\n(.*?)^```$")
# These download, build, open the app or wait for a client, so they are only parsed.
NOT_RUN = re.compile(r"(demo|index|mcp|models (pull|build)|resume)\b|.*--model |$")
TEST_TOTAL = """\
import unittest
import cart

class TotalTest(unittest.TestCase):
    def test_total(self):
        self.assertEqual(cart.total([150, 50], 10), 180)
"""
TOTAL = "def total(prices, percent):\n    return discount(subtotal(prices), percent)\n\n\n"


class Example(NamedTuple):
    page: str
    language: str
    text: str
    file: str  # the last one that the paragraph before it names


def examples(*languages):
    for page, text in PAGES.items():
        for found in FENCED.finditer(text):
            before = text[: found.start()].rstrip().rpartition("\n\n")[2]
            names = re.findall(r"`([\w./]+\.(?:json|md))`", before)
            if found[1] in languages:
                yield Example(page, found[1], found[2], "".join(names[-1:]))


def each(*languages):
    found = [*examples(*languages)]
    assert found, f"the manual has no example in {languages}"
    return pytest.mark.parametrize("example", found, ids=[example.page for example in found])


def shell_lines(example):
    """Each command, with the output that is shown below it, if any."""
    if example.language == "console":
        return [part.partition("\n")[::2] for part in example.text.split("$ ")[1:]]
    return [(line, None) for line in example.text.replace("\\\n", "").splitlines()]


def our_arguments(line):
    words = [word.rpartition("/bin/")[2] for word in shlex.split(line, comments=True)]
    if "spine-tui" not in words:
        return None
    return words[words.index("spine-tui") + 1 :]


def parse(arguments):
    try:
        main._parse(arguments)
    except SystemExit as stop:
        assert stop.code == 0, f"`spine-tui {shlex.join(arguments)}` is refused"


@pytest.fixture
def project(shop, capable):
    """A repository with the files that the manual shows, and a model that can do its tasks."""
    shop.write({example.file: example.text for example in examples("json") if example.file})
    shop.write({"cart.py": f"{CART}\n\ndef add(a, b):\n    return a + b\n"})
    shop.commit()
    configure(f"posture: autonomous\nvectors: false\ncheck: {json.dumps(UNITTEST)}")
    capable.on("printer", lambda body: advise(prompt_of(body)))
    capable.works(["Brief: repair", *edit("cart.py", "amount + amount", "amount - amount")], "Done")
    adding = edit("cart.py", "def discount", f"{TOTAL}def discount")
    capable.on("Add a function total", adding + write("test_total.py", TEST_TOTAL), "Done.")
    capable.on("Review my", "It looks right.")
    return shop


@pytest.mark.parametrize("page", sorted({example.page for example in examples("sh", "console")}))
def test_a_pages_commands_work_in_order(page, request):
    lines = [x for e in examples("sh", "console") if e.page == page for x in shell_lines(e)]
    printed = {}  # what an earlier command gave for each placeholder
    for line, shown in lines:
        if module := re.match(r"python -m (\S+)", line):
            assert find_spec(module[1]), line
            continue  # "spine-tui" may be one of its arguments
        if (arguments := our_arguments(line)) is None:
            continue
        parse(arguments)
        if NOT_RUN.match(" ".join(arguments)):
            continue
        request.getfixturevalue("project")
        if arguments[:2] == ["ledger", "why"]:
            assert run().code == 0
        piped = shlex.split(line)[1] if line.startswith("echo ") else ""
        result = spine(*(printed.get(word, word) for word in arguments), stdin=piped)
        waits = arguments[0] == "diagnose" and "--prompt" not in arguments  # for an answer
        assert result.code == (3 if waits else 0), f"{line}\n{result.out}{result.err}"
        assert shown in (None, result.out), line
        if arguments[:2] == ["queue", "add"]:
            printed["ID"] = result.out.strip()
        if arguments[:2] == ["ledger", "remember"]:
            printed["FACT"] = re.search(r"#(\d+)", result.out)[1]


def test_the_commands_in_its_sentences_are_accepted(shop):
    for text in PAGES.values():
        for words in re.findall(r"`spine-tui\s([^`]*)`", FENCED.sub("", text)):
            arguments = shlex.split(re.sub(r"\[.*\]|^FILE$", "", words).replace("SHELL", "bash"))
            parse(arguments + ["--help"] * (len(arguments) == 1))  # a command may be only named


@each("yaml")
def test_a_config_loads(example, shop):
    usual = load_settings(Project(shop.root))
    configure(example.text)
    assert repr(load_settings(Project(shop.root))) != repr(usual)


@each("python")
def test_python_runs(example, project):
    exec(example.text, {})


@each("markdown")
def test_a_command_or_skill_is_taken_up(example, shop):
    shop.write({example.file: example.text})
    assert spine("trust").code == 0
    files = load_settings(Project(shop.root)).files
    assert len(files.commands) == 1
    assert not files.problems


def test_the_editors_are_given_a_real_command():
    settings = [json.loads(example.text) for example in examples("json")]
    agents = [each["agent_servers"]["spine-tui"] for each in settings if "agent_servers" in each]
    assert agents
    for agent in agents:
        parse(agent["args"])


def test_the_hook_asks_before_a_destructive_command(shop):
    [settings] = [json.loads(e.text) for e in examples("json") if "PreToolUse" in e.text]
    command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    call = json.dumps({"tool_name": "Bash", "tool_input": {"command": "rm cart.py"}})
    done = subprocess.run(command, shell=True, input=call, capture_output=True, text=True)
    assert json.loads(done.stdout)["hookSpecificOutput"]["permissionDecision"] == "ask"


def test_the_request_to_the_api_is_accepted(project):
    [line] = [x for e in examples("sh") for x, _ in shell_lines(e) if x.startswith("curl")]
    *_, body, url = shlex.split(line)
    with serving() as api:
        response = api.send_json(url.partition("/api")[2], **json.loads(body))
    assert response.json()["runId"]


def anchors(text):
    headings = re.findall(r"(?m)^#+ (.*)", FENCED.sub("", text))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page, text in PAGES.items():
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", FENCED.sub("", text)):
            name, _, anchor = link.partition("#")
            path = (TOP / page).parent / name if name else TOP / page
            if not path.exists() or (anchor and anchor not in anchors(path.read_text())):
                broken.append(f"{page}: {link}")
    assert broken == []
