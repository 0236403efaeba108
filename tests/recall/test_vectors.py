import asyncio
import sys
import threading
import time
from contextlib import ExitStack
from dataclasses import replace

import pytest

from spine_tui.recall.options import ModelChoice, Options, RecallError
from spine_tui.recall.semantic.embedders import Embedder
from spine_tui.recall.semantic.rerankers import load_reranker
from tests.llm.driving import until


async def filled(recall):
    await recall.refresh()
    coverage = await recall.fill_vectors()
    assert coverage.done == coverage.total > 0
    return recall


async def first(recall, query):
    return (await recall.search(query))[0].symbol


async def test_vectors_find_what_words_cannot_and_follow_edits(folder, open_recall, server):
    choice = replace(server.choice, api_key="k", query_prefix="q: ", document_prefix="d: ")
    recall = open_recall(embedder=choice)
    await recall.refresh()
    assert await recall.search("letter") == []
    assert "without vectors" in recall.notes[0]
    assert server.seen == []
    assert await first(await filled(recall), "letter") == "send_receipt"
    assert recall.notes == ()
    assert server.texts[-1] == "q: letter"
    assert all(text.startswith("d: ") for text in server.texts[:-1])
    assert server.seen[0].headers["Authorization"] == "Bearer k"

    folder.write({"shop/cart.py": "def refund(): ...\n" + folder.read("shop/cart.py")})
    await recall.refresh()
    assert await first(recall, "refund money") == "refund"
    assert "Some vectors are missing" in recall.notes[0]
    server.seen.clear()
    await filled(recall)
    assert server.texts == ["d: refund (shop cart): refund"]

    (folder / "shop/mail.py").unlink()
    await recall.refresh()
    assert "shop/mail.py" not in {hit.path for hit in await recall.search("letter")}


@pytest.mark.parametrize("change", ["name", "width", "damage", "wipe"])
async def test_vectors_that_no_longer_fit_are_made_again(folder, open_recall, server, change):
    recall = await filled(open_recall(embedder=server.choice))
    count = len(server.texts)
    if change == "name":
        recall = open_recall(embedder=ModelChoice("ollama:other", server.url))
    elif change == "width":
        server.width = 2000
        assert await first(recall, "smtp") == "send_receipt"
        assert "another model's" in recall.notes[0]
    elif change == "damage":
        next(folder.root.rglob("vectors-*.sqlite")).write_bytes(b"garbage" * 999)
    else:
        await recall.wipe()
    server.seen.clear()
    await filled(recall)
    assert len(server.texts) == count
    assert await first(recall, "letter") == "send_receipt"
    assert len(list(folder.root.rglob("vectors-*.sqlite"))) == 1


async def test_a_failing_server_leaves_words_and_is_not_asked_again_at_once(open_recall, server):
    recall = await filled(open_recall(embedder=server.choice))
    server.routes["/v1/embeddings"] = lambda request: request.begin(500)
    server.seen.clear()
    for _ in range(2):
        assert await first(recall, "smtp") == "send_receipt"
        assert "HTTP 500" in recall.notes[0]
    assert len(server.seen) == 1


@pytest.mark.parametrize(
    "reply", [{}, {"data": []}, {"data": [{"index": 0, "embedding": [None]}]}, {"data": [7]}]
)
def test_a_reply_that_is_no_vector_is_named(server, reply):
    server.routes["/v1/embeddings"] = lambda request: request.lines(reply)
    with pytest.raises(RecallError, match="one vector for each text"):
        Embedder(server.choice, download=False, patience=30).query("x")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda request: request.lines([]), "points at the model server"),
        (lambda request: request.lines({"error": "bad key k3y-k3y"}, status=401), "API key"),
        (lambda request: request.hang(), "nothing for 1 seconds"),
    ],
)
def test_a_servers_failure_is_explained(server, answer, cause):
    server.routes["/v1/embeddings"] = answer
    with pytest.raises(RecallError, match=cause) as raised:
        Embedder(replace(server.choice, api_key="k3y-k3y"), download=False, patience=1).query("x")
    assert "k3y-k3y" not in str(raised.value)


async def test_pausing_holds_the_work_and_closing_ends_it(folder, open_recall, server):
    folder.write({f"m{n}.py": f"def f{n}(): ...\n" for n in range(20)})
    server.routes["/v1/embeddings"] = lambda request: (time.sleep(0.1), server.answer(request))
    recall, held = open_recall(embedder=server.choice), threading.Event()
    await recall.refresh()

    def pause_once(progress):
        if progress.done and not held.is_set():
            pause.enter_context(recall.paused())
            held.set()

    with ExitStack() as pause:
        filling = asyncio.create_task(recall.fill_vectors(pause_once))
        await until(held.is_set)
        asked = len(server.seen)
        await asyncio.sleep(0.5)
        assert len(server.seen) == asked
        arrived = threading.Event()
        server.routes["/v1/embeddings"] = lambda request: (arrived.set(), request.hang())
    await until(arrived.is_set)
    await recall.aclose()
    with pytest.raises(RecallError, match="stopped"):
        await filling
    assert server.hung_up.wait(60)


async def test_with_no_embedder_and_no_hub_words_still_work(open_recall, no_models, server):
    recall = open_recall(embedder=Options().embedder)
    await recall.refresh()
    with pytest.raises(RecallError, match="not on this machine yet"):
        await recall.fill_vectors(download=False)
    assert await first(recall, "smtp") == "send_receipt"
    assert server.seen == []
    with pytest.raises(RecallError, match="Could not download"):
        await recall.fill_vectors()


def test_without_onnxruntime_the_cause_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(RecallError, match="words alone, as onnxruntime is not installed"):
        Embedder(Options().embedder, download=True, patience=0)


async def test_a_reranker_reorders_and_its_failure_does_not(open_recall, server):
    def prefer_mail(request):
        scored = enumerate("mail.py" in text for text in request.body["documents"])
        request.lines({"results": [{"index": n, "relevance_score": +s} for n, s in scored]})

    server.routes["/reranking"] = prefer_mail
    recall = open_recall(reranker=ModelChoice("r", server.url))
    await recall.refresh()
    assert await first(recall, "customer coupon prices") == "send_receipt"
    assert [request.path for request in server.seen] == ["/rerank", "/reranking"]
    server.routes["/reranking"] = lambda request: request.lines({"results": [{"index": 99}]})
    assert await first(recall, "customer coupon prices") == "Cart.total"
    assert "without reranking" in recall.notes[0]


def test_a_named_rerank_path_is_the_only_one_tried(server):
    rerank = load_reranker(ModelChoice("r", server.url, rerank_path="/v2/x"), download=False)
    with pytest.raises(RecallError, match="404"):
        rerank("q", ["d"])
    assert [request.path for request in server.seen] == ["/v2/x"]


@pytest.mark.real_model
async def test_the_default_embedder_knows_meaning_and_needs_no_hub(
    open_recall, server, monkeypatch
):
    Embedder(Options().embedder, download=True, patience=0)
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    recall = await filled(open_recall(embedder=Options().embedder))
    assert await first(recall, "email someone") == "send_receipt"
    assert await first(recall, "apply a discount") == "Cart.total"
    assert (await recall.search("zeppelin"))[0].path == "README.md"
    assert (await recall.search("合計"))[0].path == "README.md"
    assert (recall.notes, server.seen) == ((), [])


@pytest.mark.real_model
async def test_sentence_transformers_embed_and_rerank(open_recall):
    pytest.importorskip("sentence_transformers", reason="the extra is not installed")
    recall = open_recall(
        embedder=ModelChoice("sentence-transformers/all-MiniLM-L6-v2"),
        reranker=ModelChoice("cross-encoder/ms-marco-MiniLM-L6-v2"),
    )
    await (await filled(recall)).fetch_reranker()
    assert await first(recall, "email someone") == "send_receipt"
    assert recall.notes == ()
