import zlib
from contextlib import AsyncExitStack

import pytest

from spine_tui.recall.code import Recall
from spine_tui.recall.options import ModelChoice, Options
from spine_tui.workspace.project import Project
from tests.llm.stand_in import StandIn
from tests.projects import Folder

FILES = {
    "shop/cart.py": '''\
"""The basket."""

TAX_RATE = 0.2


class Cart:
    """Holds what a customer is about to buy."""

    def total(self, coupon):
        """Sum the prices and subtract the coupon."""
        return sum(self.prices) - coupon

    @property
    def is_empty(self):
        return not self.prices
''',
    "shop/mail.py": '''\
def send_receipt(address, text):
    """Deliver a message to the customer's inbox over SMTP."""
    raise ValueError("the address has no at sign")
''',
    "web/client.ts": """\
// Tries again after a pause that doubles each time.
export function parseHTTPResponse(raw: string) {
  return JSON.parse(raw)
}
""",
    "tests/test_cart.py": """\
def test_total_subtracts_the_coupon():
    assert Cart(prices=[3]).total(coupon=1) == 2
""",
    "README.md": "# Shop\n\n買い物かごの合計を計算します。\n\nDeploy it with zeppelin.\n",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    made = Folder(tmp_path / "project", FILES)
    monkeypatch.chdir(made.root)
    return made


@pytest.fixture
async def open_recall(folder):
    """Lexical unless a test names an embedder."""

    def opened(**options):
        recall = Recall(Project(folder.root), Options(**{"embedder": None, **options}))
        exits.push_async_callback(recall.aclose)
        return recall

    async with AsyncExitStack() as exits:
        yield opened


@pytest.fixture
def no_models(tmp_path, monkeypatch, server):
    """No embedder on disk, and a hub that has nothing."""
    monkeypatch.setenv("SPINE_MODELS_DIR", str(tmp_path / "models"))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_ENDPOINT", server.url)


class EmbeddingServer(StandIn):
    """Gives bags of words, and knows that a `letter` is a `receipt`."""

    width = 1024

    def __init__(self):
        super().__init__()
        self.choice = ModelChoice("bags", self.url + "/v1")
        self.routes["/v1/embeddings"] = self.answer
        self.routes["/api/embed"] = lambda request: request.lines(
            {"embeddings": [self.vector(text) for text in request.body["input"]]}
        )

    @property
    def texts(self):
        return [text for request in self.seen for text in request.body.get("input", ())]

    def answer(self, request):
        rows = enumerate(map(self.vector, request.body["input"]))
        request.lines({"data": [{"index": n, "embedding": vector} for n, vector in rows][::-1]})

    def vector(self, text):
        vector = [0.0] * self.width
        for word in text.replace("letter", "receipt").split():
            vector[zlib.crc32(word.encode()) % self.width] += 1
        return vector


@pytest.fixture
def server():
    with EmbeddingServer() as started:
        yield started
        started.shutdown()
