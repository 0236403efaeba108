import json
import subprocess
import sys
from argparse import Namespace

import pytest

from spine_tui.cli.models import list_models
from spine_tui.llm import providers
from spine_tui.llm.models.catalog import hub_model
from spine_tui.llm.models.discovery import find_models
from spine_tui.llm.provider import ModelError
from spine_tui.llm.registry import (
    installed_default,
    open_provider,
    prefixes,
    provider_module,
    pull_model,
)
from spine_tui.settings.resolve import load_settings
from spine_tui.settings.routing import Connection, route
from spine_tui.workspace.project import Project
from tests.llm.driving import ask, ignore
from tests.llm.serving import HELLO, stream


@pytest.mark.parametrize(
    ("spec", "advice"),
    [
        ("smollm9", "Unknown model.*smollm2-1.7b"),
        ("", "Unknown model"),
        ("missing.gguf", "no model file at /.*missing.gguf"),
        ("~nobody-at-all/a.gguf", "no model file"),
        ("openai:gpt", "needs an API key"),
        ("anthropic:claude", "needs an API key"),
        ("ollama:", "Name the model"),
        ("hf:only-owner", "hf:OWNER/REPO"),
        ("hf:a/b/../../c.gguf", "hf:OWNER/REPO"),
        ("hf:a/b/weights.bin", "FILE.gguf"),
    ],
)
def test_a_bad_spec_names_the_cause(spec, advice):
    with pytest.raises(ModelError, match=advice):
        open_provider(spec)


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        (" SmolLM2-1.7B ", "smollm2-1.7b"),
        ("hf:HuggingFaceTB/SmolLM2-135M-Instruct", "smollm2-135m"),
        ("hf:a/b/sub/c.gguf", "hf:a/b/sub/c.gguf"),
        ("ollama:coder:7b", "ollama:coder:7b"),
    ],
)
def test_names(spec, name, models):
    assert open_provider(spec).name == name
    assert not list(models.iterdir())


def test_a_files_name_reopens_it_from_any_folder(tmp_path, monkeypatch):
    (tmp_path / "my model.GGUF").touch()
    monkeypatch.chdir(tmp_path)
    name = open_provider("my model.GGUF").name
    monkeypatch.chdir("/")
    assert open_provider(name).name == str(tmp_path / "my model.GGUF")


def test_the_default_is_the_best_model_on_disk(models):
    assert installed_default() is None
    hub_model("smollm2-135m").path.touch()
    hub_model("smollm2-1.7b").path.touch()
    assert installed_default() == "smollm2-1.7b"


async def test_a_missing_compiler_is_reported_before_any_download(models, monkeypatch):
    monkeypatch.setitem(sys.modules, "llama_cpp", None)
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(ModelError, match=r"needs a C\+\+ compiler"):
        await open_provider("smollm2-135m").load(ignore)
    assert not list(models.iterdir())


def test_opening_a_local_model_imports_nothing_heavy():
    code = (
        "import sys; from spine_tui.llm.registry import open_provider;"
        "open_provider('smollm2-135m'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"llama_cpp", "numpy", "httpx", "huggingface_hub"} & set(loaded)


def test_list_shows_what_is_installed_and_what_is_untested(models, capsys):
    hub_model("smollm2-360m").path.touch()
    hub_model("hf:a/b/[bold].gguf").path.touch()
    assert list_models(Namespace(json=True)) == 0
    rows = {row["name"]: row for row in map(json.loads, capsys.readouterr().out.splitlines())}
    assert [n for n in rows if rows[n]["installed"]] == ["smollm2-360m", "hf:a/b/[bold].gguf"]
    assert not rows["qwen3.5-4b"]["tested"]
    list_models(Namespace(json=False))
    shown = capsys.readouterr().out
    assert "installed, default" in shown
    assert "hf:a/b/[bold].gguf" in shown


ACME = """
from spine_tui.llm.models.discovery import Found
from spine_tui.llm.providers.openai import OpenAiProvider, OpenAiServer

LOCAL_SERVERS = ()


def connect(config):
    return OpenAiProvider(config, OpenAiServer(config, "{url}/v1"))


async def models_at(url):
    return [Found("acme:m", "Acme")]
"""


async def test_a_provider_is_added_by_one_file(stand_in, shop, tmp_path, monkeypatch, request):
    (folder := tmp_path / "providers").mkdir()
    (folder / "acme.py").write_text(ACME.format(url=stand_in.url))
    monkeypatch.setattr(providers, "__path__", [*providers.__path__, str(folder)])
    request.addfinalizer(lambda: sys.modules.pop("spine_tui.llm.providers.acme", None))
    stand_in.routes["/v1/chat/completions"] = stream(HELLO)
    with pytest.raises(ModelError, match="ACME_API_KEY"):
        open_provider("acme:m")
    with pytest.raises(ModelError, match="nothing to pull"):
        await pull_model("acme:m", ignore)

    monkeypatch.setenv("SPINE_BACKEND", "acme")
    monkeypatch.setenv("SPINE_MODEL", "m")
    monkeypatch.setenv("ACME_API_KEY", "k3y-k3y")
    settings = load_settings(Project.find())
    model = Connection.to(route(settings, "implement"), settings).open()
    assert (model.name, (await model.generate(ask(), ignore)).text) == ("acme:m", "Hello")
    assert stand_in.seen[-1].headers["Authorization"] == "Bearer k3y-k3y"
    assert "k3y-k3y" in settings.secrets
    assert "ACME_API_KEY" in settings.key_variables

    monkeypatch.setenv("SPINE_LOCAL_SERVERS", stand_in.url)
    assert (await find_models())[0].spec == "acme:m"


def test_every_module_in_the_folder_is_a_provider():
    assert all(callable(provider_module(prefix).connect) for prefix in prefixes())
