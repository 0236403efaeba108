"""The build on first use, with a script in pip's place. `./check` makes a real one."""

import asyncio
import sys
import tomllib
from pathlib import Path

import psutil
import pytest

from spine_tui.llm.native import build, provider
from spine_tui.llm.provider import ModelError, Progress

PIP = """\
#!/bin/sh
shift 3; echo "$1" >> {home}/calls
if [ "$1" = install ]; then touch {home}/installed; exit; fi
echo '  [1/2] Building CXX object'
{then}
while [ "$1" != --wheel-dir ]; do shift; done; touch "$2/llama.whl"
"""


@pytest.fixture
def pip(tmp_path, monkeypatch):
    def script(then="echo '  [2/2] Linking'"):
        (tmp_path / "python").write_text(PIP.format(home=tmp_path, then=then))
        (tmp_path / "python").chmod(0o700)

    script()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("CXX", "sh")
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    monkeypatch.setattr(build, "is_built", (tmp_path / "installed").exists)
    return script


async def test_it_is_built_once_for_each_set_of_options(pip, tmp_path, monkeypatch):
    shown = []
    await asyncio.gather(build.ensure_built(shown.append), build.ensure_built(lambda _: None))
    assert [(at.done, at.total) for at in shown] == [(0, 0), (1, 2), (2, 2)]
    for options in (None, "-DGGML_CUDA=on"):
        (tmp_path / "installed").unlink()  # as in another environment
        if options:
            monkeypatch.setenv("CMAKE_ARGS", options)
        await build.ensure_built(shown.append)
    calls = (tmp_path / "calls").read_text().split()
    assert calls == ["wheel", "install", "install", "wheel", "install"]


async def test_a_failure_gives_its_cause_and_keeps_nothing(pip, tmp_path):
    pip("echo 'ops.cpp:1: error: out of memory'; exit 1")
    with pytest.raises(ModelError, match=r"build llama.cpp: ops.cpp:1: error: out of.*build\.log"):
        await build.ensure_built(lambda _: None)
    assert not [*tmp_path.rglob("*.whl")]


async def test_the_model_is_fetched_meanwhile_and_a_cancel_stops_both(pip, tmp_path, monkeypatch):
    pip(f"echo $$ > {tmp_path}/draft; mv {tmp_path}/draft {tmp_path}/pid; exec sleep 600")

    async def fetch(model, on_progress):
        on_progress(Progress("downloading"))
        while not (tmp_path / "pid").exists():
            await asyncio.sleep(0.01)
        return model

    monkeypatch.setattr(provider, "fetch_model", fetch)
    stages = asyncio.Queue()
    local = provider.LocalProvider(tmp_path / "model.gguf", 512)
    loading = asyncio.create_task(local.load(lambda at: stages.put_nowait(at.stage)))
    async with asyncio.timeout(30):
        assert [await stages.get(), await stages.get()] == ["downloading", "building"]
        loading.cancel()
        await asyncio.wait([loading])
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_the_extra_names_the_same_releases():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    assert project["optional-dependencies"]["llama"] == [build.REQUIREMENT]
