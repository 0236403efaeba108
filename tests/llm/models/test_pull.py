"""Pulls from a stand-in hub. The real one is used by the fixtures of the real-model tests."""

import asyncio
import json
import os
import subprocess
import sys
from argparse import Namespace

import pytest

from spine_tui.cli.models import pull
from spine_tui.llm.provider import ModelError
from spine_tui.llm.registry import pull_model
from tests.llm.driving import cancel_when, has_ended, ignore, native_children, until
from tests.real_models import free_port

SPEC = "hf:owner/repo"
WEIGHTS = b"GGUF" + bytes(5000)


@pytest.fixture
def hub(stand_in, models, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", stand_in.url)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    for name in ("HF_TOKEN", "HF_HUB_OFFLINE"):
        monkeypatch.delenv(name, raising=False)
    return stand_in


def publish(hub, files, stall=False):
    def serve(data):
        def route(request):
            request.begin(
                200, {"Content-Length": len(data), "ETag": '"e"', "X-Repo-Commit": "c" * 40}
            )
            if request.command == "GET":
                request.wfile.write(data[:100] if stall else data)
                if stall:
                    request.hang()

        return route

    listing = [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in files]
    hub.routes["/api/models/owner/repo/tree/main"] = lambda request: request.lines(listing)
    for name, data in files.items():
        hub.routes[f"/owner/repo/resolve/main/{name}"] = serve(data)


def downloads(hub):
    return [
        r.path.rpartition("/")[2] for r in hub.seen if r.command == "GET" and "resolve" in r.path
    ]


def stored(models):
    return [path for path in models.rglob("*") if path.is_file() and path.suffix != ".lock"]


def test_pull_takes_the_q4_file_and_never_asks_again(hub, models, capsys):
    publish(hub, {"m-Q8_0.gguf": b"no", "m-Q4_K_M.gguf": WEIGHTS, "mmproj-Q4_K_M.gguf": b"no"})
    assert pull(Namespace(spec=SPEC, json=True)) == 0
    *progress, last = map(json.loads, capsys.readouterr().out.splitlines())
    (path,) = stored(models)
    assert (last["path"], path.read_bytes()) == (str(path), WEIGHTS)
    assert progress[-1]["done"] == progress[-1]["total"] == len(WEIGHTS)
    hub.seen.clear()
    assert pull(Namespace(spec=SPEC, json=False)) == 0
    assert not hub.seen


async def test_two_pulls_at_once_download_once(hub, models):
    publish(hub, {"m.gguf": WEIGHTS})
    first, second = await asyncio.gather(pull_model(SPEC, ignore), pull_model(SPEC, ignore))
    assert stored(models) == [first] == [second]
    assert downloads(hub) == ["m.gguf"]


async def test_a_cancelled_pull_leaves_nothing(hub, models):
    publish(hub, {"m.gguf": WEIGHTS}, stall=True)
    await cancel_when(lambda watch: pull_model(SPEC, watch), lambda update: update.total)
    assert stored(models) == []


async def test_a_killed_pull_leaves_no_model_and_the_next_one_cleans_up(hub, models):
    publish(hub, {"m.gguf": WEIGHTS}, stall=True)
    code = (
        "import asyncio; from spine_tui.llm.registry import pull_model;"
        f"asyncio.run(pull_model('{SPEC}', id))"
    )
    with subprocess.Popen([sys.executable, "-c", code]) as parent:
        try:
            await until(lambda: downloads(hub) and stored(models))
            (child,) = native_children(parent.pid)
            child.suspend()  # or it may clear up by itself, on seeing its parent go
        finally:
            parent.kill()
    child.kill()
    await until(lambda: has_ended(child))
    assert stored(models)
    assert not list(models.glob("*.gguf"))
    publish(hub, {"other.gguf": WEIGHTS})
    other = await pull_model(f"{SPEC}/other.gguf", ignore)
    assert stored(models) == [other]


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        (None, "no such model.*Check the name"),
        ({"README.md": b""}, "neither a GGUF"),
        ({"a.gguf": b"", "b.gguf": b""}, "Name one as.*a.gguf, b.gguf"),
    ],
)
async def test_an_unusable_repository_says_why(hub, models, files, advice):
    if files:
        publish(hub, files)
    with pytest.raises(ModelError, match=advice):
        await pull_model(SPEC, ignore)
    assert stored(models) == []


async def test_another_architecture_is_refused_before_its_weights_are_fetched(hub):
    pytest.importorskip("gguf")
    described = {"tokenizer.json": b"{}", "tokenizer_config.json": b"{}"}
    publish(hub, described | {"config.json": b'{"model_type": "t5"}', "model.safetensors": b"x"})
    with pytest.raises(ModelError, match="t5, not llama"):
        await pull_model(SPEC, ignore)
    assert "model.safetensors" not in downloads(hub)


async def test_an_unreachable_hub(hub, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(ModelError, match=r"Could not download.*Check the connection"):
        await pull_model(SPEC, ignore)


async def test_a_models_folder_that_cannot_be_made(hub, monkeypatch):
    monkeypatch.setenv("SPINE_MODELS_DIR", f"{os.devnull}/models")
    with pytest.raises(ModelError, match="SPINE_MODELS_DIR"):
        await pull_model(SPEC, ignore)
