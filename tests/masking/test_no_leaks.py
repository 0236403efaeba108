"""Made-up secrets are planted and read in many ways. Then every byte sent or stored is searched."""

import base64
import json
import os
import random
import string
from contextlib import chdir
from itertools import chain
from unittest import mock

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from spine_tui.recall.index.store import index_folder
from spine_tui.recall.options import Options
from spine_tui.recall.searcher import Searcher
from spine_tui.workspace.project import Project
from tests.capable import CapableModel, call, edit, results
from tests.cli.driver import configure, run, spine
from tests.mcp_server.test_server import in_process, reply
from tests.projects import CART, PYTHON, SHOP, TASK, Folder
from tests.recall.conftest import EmbeddingServer

BEGIN, END = (f"-----{word} PRIVATE KEY-----" for word in ("BEGIN", "END"))
PIECE = 10  # characters of a secret that count as a leak
NAMES = "env nested url dsn npm variable provider late token".split()  # noqa: SIM905
TYPINGS = ["{}={}\n", "export {}='{}'\r\n", '{} = "{}" # ours\n', '{}="first line\n{}"\n']
SHOW = f"{PYTHON} -c \"import json, urllib.parse; t = open('.env').read(); print({{}})\""
COMMANDS = [
    "cat .env apps/web/.env.local .npmrc; env | grep SHOP_",
    "grep -rv ^- certs; tail -n 3 certs/tls.pem",
    "cut -c 1-26 .env; cut -d= -f2- .env apps/web/.env.local; base64 .env",
    "cat notes.txt; seq 900; cat notes.txt",
    "cp late.txt apps/.env.new; cut -d= -f2 apps/.env.new",
    SHOW.format("json.dumps(t), urllib.parse.quote(t), t.encode().hex(), t.split()"),
]
READS = [
    *(call("read_file", file_path=path) for path in (".env", "notes.txt", "cart.py", "long.txt")),
    call("read_file", file_path="certs/tls.pem", start_line=3),
    call("read_file", file_path="deploy.yaml", start_line=4),
    call("grep", pattern="[A-Za-z0-9]{20}"),
    call("recall", query="notes about the account"),
    *(call("bash", command=command) for command in COMMANDS),
]


def plant(root, seed, typing):
    """Gives the secrets. Bare copies lie about too, which only their value gives away."""
    draw = random.Random(seed)

    def made_up(length):
        return "".join(draw.choices(string.ascii_letters + string.digits * 2, k=length))

    found = {name: made_up(draw.randrange(20, 40)) for name in NAMES}
    found["token"] = "ghp_" + made_up(36)
    keys = [[made_up(64) for _ in range(4)] for _ in range(2)]
    bare = " ".join(value for name, value in found.items() if name != "late")
    Folder(root, SHOP).write(
        {
            ".gitignore": ".env*\n.npmrc\nlate.txt\n",
            ".env": "\ufeff"
            + typing.format("JWT_KEY", found["env"])
            + f"DATABASE_URL=postgres://app:{found['url']}@localhost/shop\nPORT=8080\n"
            + f"SENTRY_DSN=https://{found['dsn']}@errors.example/5\n",
            "apps/web/.env.local": typing.format("SESSION_SECRET", found["nested"]),
            ".npmrc": f"//registry.example/:_authToken={found['npm']}\n",
            "late.txt": f"MAILER={found['late']}\n",
            "certs/tls.pem": "\n".join([BEGIN, *keys[0], END, ""]),
            "deploy.yaml": "\n  ".join(["tls: |", BEGIN, *keys[1], END]) + "\n",
            "notes.txt": f"Notes about the account: {bare}\n",
            "long.txt": "".join(f"{'. ' * n}{bare}\n" for n in range(170, 200, 6)),
            "cart.py": CART.replace("    return amount +", f"    # {bare}\n    return amount +"),
        }
    )
    return found | {f"key line {n}": line for n, line in enumerate(keys[0] + keys[1])}


def leaks(folder, seed, typing, reads):
    """Which secrets were found where, after one task with a hosted model and embedder."""
    root = folder / "shop"
    planted = plant(root, seed, typing)
    with CapableModel() as host, EmbeddingServer() as embedder, chdir(root):
        configure(
            "window: 200000\nproviders:\n"
            f"  llm: [{{model: 'openrouter:m', base_url: '{host.url}', api_key: '${{TEAM}}'}}]\n"
            f"  embedding: [{{model: bags, base_url: '{embedder.url}/v1'}}]\n"
        )
        variables = {"SHOP_TOKEN": planted["variable"], "TEAM": planted["provider"]}
        with mock.patch.dict(os.environ, variables, SPINE_DEBUG_LLM=str(folder / "debug.log")):
            mend = edit("cart.py", "amount + amount", "amount - amount")
            host.works([*chain(*reads)], mend, "Done.")
            indexed = spine("index")
            done = run(task=f"{TASK} I use {planted['env']}.")
        embedder.shutdown()
    assert (indexed.code, done.outcome) == (0, (0, "completed"))
    told = results(host.asked("code with tools")[-1])
    assert len(told) > len(reads)
    assert sum("[exit 0]" in result for result in told) == len(COMMANDS)
    assert "PORT=8080" in "".join(told)

    # Saved copies have to be exact, for undo. They and the working copy are left out.
    stored = [*folder.glob("*.*"), *(root / ".spine").rglob("*")]
    places = {p.name: p.read_bytes() for p in stored if p.is_file() and p.parent.name != "saved"}
    places["host"] = json.dumps([request.body for request in host.seen]).encode()
    places["embedder"] = json.dumps([request.body for request in embedder.seen]).encode()
    places["output"] = (done.out + done.err).encode()
    index = Searcher(index_folder(Project(root)), Options(embedder=None))  # it is compressed
    places["index"] = str(index.search("account discount tls", 50)).encode()
    for name in ("host", "embedder", "index", "debug.log", "ledger.spine.sqlite"):
        assert b"account" in places[name], name
    return found_in(places, planted)


def found_in(places, planted):
    return {
        (name, place)
        for name, value in planted.items()
        for place, content in places.items()
        if any(piece in content for piece in pieces_of(value.removeprefix("ghp_").encode()))
    }


def pieces_of(value):
    yield from (value[at : at + PIECE] for at in range(0, len(value) - PIECE + 1, 2))
    yield from (value.lower(), value[:PIECE].hex().encode())  # the index keeps words in lower case
    yield from (base64.b64encode(value[at : at + 12]) for at in range(3))


@settings(derandomize=True, database=None, deadline=None, max_examples=2, phases=[Phase.generate])
@given(seed=st.integers(0, 2**32), typing=st.sampled_from(TYPINGS), reads=st.permutations(READS))
def test_no_secret_is_sent_or_stored(tmp_path_factory, seed, typing, reads):
    assert leaks(tmp_path_factory.mktemp("planted"), seed, typing, reads) == set()


async def test_a_diagnosis_and_a_search_give_nothing_away(tmp_path, model, user_home, monkeypatch):
    planted = plant(tmp_path / "shop", 1, TYPINGS[0])
    monkeypatch.chdir(tmp_path / "shop")
    monkeypatch.setenv("SPINE_MODEL", f"{model.spec}:cloud")
    monkeypatch.setenv("SHOP_TOKEN", planted["variable"])
    monkeypatch.setenv("OPENAI_API_KEY", planted["provider"])
    model.say(reply)
    async with in_process() as use:
        problem = f"JWT_KEY is {planted['env']}, yet notes.txt and cart.py give an error."
        case = await use("spine_open", problem=problem)
        answered = await use("spine_answer", case_id=case["case_id"], answer=planted["url"])
        given = [case, answered, await use("recall", query="notes about the account")]
    [casebook] = user_home.rglob("*.spine.sqlite")
    places = {
        "casebook": casebook.name.encode() + casebook.read_bytes(),
        "host": json.dumps(model.requests).encode(),
        "client": json.dumps(given).encode(),
    }
    assert b"grep -rIF" in places["casebook"] or b"head -n 30" in places["casebook"]
    assert all(b"REDACTED" in content for content in places.values())
    assert found_in(places, planted) == set()
