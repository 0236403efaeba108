"""A build of llama.cpp that faults in its first decode, as GCC 12's does on a CPU with AMX."""

import asyncio

import pytest

from spine_tui.llm.provider import ModelError
from spine_tui.llm.registry import open_provider
from tests.cli.driver import spine
from tests.llm.driving import ask, ignore

pytestmark = pytest.mark.real_model

FAULTY_BUILD = """
import ctypes, os, sys

if "spine_tui.llm.native.chat:Chat" in sys.orig_argv:
    import llama_cpp

    load, decode = llama_cpp.llama_model_load_from_file, llama_cpp.llama_decode

    def noting_load(path, settings):
        global special
        special = settings.use_extra_bufts
        with open(os.environ["LOADS"], "a") as log:
            print(special, file=log)
        return load(path, settings)

    def faulty_decode(context, batch):
        if batch.n_tokens > 1 and (special or "ALWAYS" in os.environ):
            ctypes.string_at(0)
        return decode(context, batch)

    llama_cpp.llama_model_load_from_file, llama_cpp.llama_decode = noting_load, faulty_decode
"""


@pytest.fixture
def loads(tmp_path, monkeypatch):
    """For each load so far, whether it asked for the special weight layouts."""
    (tmp_path / "sitecustomize.py").write_text(FAULTY_BUILD)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("LOADS", str(tmp_path / "loads"))
    return lambda: (tmp_path / "loads").read_text().split()


async def answer_of(path):
    provider = open_provider(str(path))
    try:
        return (await provider.generate(ask(prefill="```python\n"), ignore)).text
    finally:
        await provider.close()


async def test_it_recovers_by_itself_and_remembers_how(tiny_gguf, loads):
    assert (await answer_of(tiny_gguf)).startswith("def add(a, b):")
    assert loads() == ["True", "False"]
    assert (await answer_of(tiny_gguf)).startswith("def add(a, b):")
    assert loads() == ["True", "False", "False"]


async def test_a_crash_in_every_mode_is_not_blamed_on_memory(tiny_gguf, loads, shop, monkeypatch):
    monkeypatch.setenv("ALWAYS", "1")
    with pytest.raises(ModelError, match="Segmentation fault") as error:
        await answer_of(tiny_gguf)
    assert "memory" not in str(error.value)
    assert len(loads()) == 3
    monkeypatch.setenv("SPINE_MODEL", str(tiny_gguf))
    doctor = await asyncio.to_thread(spine, "doctor")
    assert "does not run" in doctor.out
    assert doctor.code != 0
