import asyncio
import json
import subprocess
import sys
from contextlib import aclosing

import pytest

from spine_tui.recall.options import Options
from spine_tui.service.search import Search
from spine_tui.service.setup import trust
from spine_tui.settings.approvals import user_folder
from spine_tui.settings.resolve import load_settings
from spine_tui.settings.schema import SettingsError
from spine_tui.workspace.project import Project
from tests.projects import Folder


def run(*arguments, **options):
    command = [sys.executable, "-m", "spine_tui", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def configure(text):
    Folder(user_folder(), {"config.yaml": text})


def use_server(server, extra=""):
    configure(f"providers:\n  embedding: [{{model: bags, base_url: '{server.url}/v1'{extra}}}]")


def test_index_then_recall(folder, server):
    use_server(server, ", query_prefix: 'query: '")
    (*progress, last), _ = run("index", "--json")
    assert {line["stage"] for line in progress} >= {"indexing", "embedding"}
    assert (last["event"], last["files"], last["vectors"]) == ("indexed", 5, last["chunks"])
    folder.write({"shop/new.py": "\ndef print_receipt(): ...\n"})
    hits, errors = run("recall", "--json", "-k", "2", "--", "-print", "letter", cwd=folder / "web")
    assert (len(hits), errors) == (2, "")
    assert hits[0].items() >= {"path": "shop/new.py", "symbol": "print_receipt", "line": 2}.items()
    assert hits[0]["score"] >= hits[1]["score"] > 0
    assert server.texts[-1] == "query: -print letter"
    assert run("index", "--wipe", "--json")[0][-1]["changed"] == 6


def test_with_no_model_both_commands_work_and_say_so(folder, no_models, server):
    [hit], errors = run("recall", "--json", "smtp")
    assert hit["symbol"] == "send_receipt"
    assert "without vectors" in errors
    assert server.seen == []
    lines, errors = run("index", "--json")
    assert lines[-1]["vectors"] == 0
    assert "Could not download" in errors
    assert run("recall", "--json", "--", "")[0] == []


async def test_background_vectors_wait_for_the_model_and_follow_edits(folder, server):
    use_server(server)
    project = Project(folder.root)

    async def found_by_vector(path):
        while not any(hit.path == path for hit in await search.code("letter", 1, refresh=False)):
            await asyncio.sleep(0.05)

    async with aclosing(Search(project, load_settings(project))) as search, asyncio.timeout(120):
        with search.paused():
            search.start()
            assert (await search.code("smtp"))[0].symbol == "send_receipt"
            await asyncio.sleep(0.5)
            assert server.seen == []
        await found_by_vector((await search.code("smtp"))[0].path)
        folder.write({"new.py": "def receipt(): ...\n"})
        await search.refresh()
        await found_by_vector("new.py")
        assert search.notes == ()


async def test_an_unset_key_variable_costs_only_the_vectors(folder, server):
    use_server(server, ", api_key: '${NO_SUCH_KEY}'")
    project = Project(folder.root)
    assert "NO_SUCH_KEY" in load_settings(project).key_variables
    async with aclosing(Search(project, load_settings(project))) as search:
        assert len(await search.code("smtp")) == 1
        assert "${NO_SUCH_KEY}" in search.notes[0]


@pytest.mark.parametrize(
    "config",
    [
        "providers: {embedding: [{model: m, base_url: 'http://example.invalid'}]}",
        "providers: {embedding: [{model: someone/model}]}",
        "providers: {reranker: [{name: r, model: someone/model}]}\nreranker_provider: r",
        "reranker_provider: mine",
        "vectors: true",
    ],
)
def test_a_project_chooses_no_model_until_it_is_trusted(folder, config):
    vectors = "false" if "vectors" in config else "true"
    configure(f"vectors: {vectors}\nproviders: {{reranker: [{{name: mine, model: m}}]}}")
    project = Project(folder.root)
    own = load_settings(project).recall
    folder.write({".spine/config.yaml": config})
    settings = load_settings(project)
    assert settings.withheld
    assert settings.recall == own
    trust()
    assert load_settings(project).recall != own


def test_harmless_keys_need_no_trust(folder):
    keys = "index_tests: false\nvectors: false\nrecall_k: 3\nrrf_vector_weight: 0\nrerank_pool: 9"
    folder.write({".spine/config.yaml": keys})
    settings = load_settings(Project(folder.root))
    assert settings.recall == Options(None, index_tests=False, k=3, vector_weight=0, rerank_pool=9)
    assert not settings.withheld


def test_an_unknown_reranker_is_named(folder):
    configure("reranker_provider: nobody")
    with pytest.raises(SettingsError, match="'nobody'"):
        load_settings(Project(folder.root))
