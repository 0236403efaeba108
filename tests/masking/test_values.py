"""Every value here is made up."""

import base64
import json
from urllib.parse import quote

import pytest

from spine_tui.context.packs import clip
from spine_tui.events import recorded as ev
from spine_tui.events.nodes import as_stored
from spine_tui.llm.registry import open_provider
from spine_tui.masking.masks import mask_for
from spine_tui.masking.secrets import Secrets
from tests.projects import Folder

VALUE = "q7Lm2Xv9Rt4Kp8Zw3Nc6"
WORDS = "plain-words-of-no-shape"
FILES = [
    (".env", "\ufeffJWT_KEY={}\r\nA=1\r\n", WORDS),
    ("apps/web/.env.local", "export SESSION_SECRET='{}' # ours\n", "two words & more"),
    (".env", "DB_PASSWORD={} # ours\n", "swordfish"),
    (".env", "DB_PASS={}\n", "pw42x"),
    (".env", "ADMIN_PIN={}\n", "493817"),
    (".env", 'SIGNING_KEY="first-line-of-it\n{}"\nA=1', WORDS),
    (".env", 'broken line "\nWHATEVER={}\n', VALUE),
    (".env", "# OLD_TOKEN={}\n", WORDS),
    (".env", "SENTRY_DSN=https://{}@o1.ingest.example/5\n", "abc123def456"),
    (".env", "DATABASE_URL=postgres://app:{}@db:5432/shop\n", "s3cr%2Ft"),
    (".env", "DATABASE_URL=postgres://app:{}@db/shop\n", "un/escaped#1"),
    (".env", "HOOK_URL=https://chat.example/hooks/{}\n", VALUE),
    (".env", "STORE=Server=db;Password={};Pooling=true\n", "swordfish"),
    (".envrc", "export DEPLOY_TOKEN={}\n", WORDS),
    ("prod.env", "API_KEY: {}\n", WORDS),
    (".env.example", "API_KEY={}\n", VALUE),
    (".npmrc", "//registry.example/:_authToken={}\n", WORDS),
    (".pypirc", "[pypi]\nusername = __token__\npassword = {}\n", WORDS),
    (".netrc", "machine x\n  login me\n  password {}\n", WORDS),
    (".pgpass", "db:5432:shop:app:{}\n", WORDS),
    (".git-credentials", "https://me:{}@git.example\n", WORDS),
    (".aws/credentials", "[default]\naws_secret_access_key = {}\n", "/" + VALUE),
    ("credentials.json", '{{"web":{{"client_secret":"{}"}}}}', WORDS),
    ("certs/tls.pem", "-----BEGIN PRIVATE" + " KEY-----\n{}\n-----END PRIVATE KEY-----\n", VALUE),
    ("config/master.key", "{}\n", "0f3a9c1e" * 4),
]
ORDINARY = """\
DEBUG=true
PORT=8080
DB_HOST=localhost
NODE_ENV=development
AWS_REGION=eu-central-1
MODEL=gpt-4o-mini-2024-07-18
API_URL=https://api.example.com/v1/orders
TOKEN_URL=https://login.example.com/oauth/token
TLS_KEY=/etc/ssl/private/shop.key
UPLOADS=./var/uploads
MAX_TOKENS=100000
TOKEN_TTL=360000
AUTH_ENABLED=false
SUPPORT=help@example.com
GREETING="Welcome to the shop"
DB_USER=orders
DB_PASSWORD=postgres
"""


def watching(root, files):
    Folder(root, files)
    secrets = Secrets()
    secrets.watch(root)
    return secrets


@pytest.mark.parametrize(("path", "text", "value"), FILES)
def test_a_value_is_known_however_it_is_typed(tmp_path, path, text, value):
    secrets = watching(tmp_path, {path: text.format(value)})
    assert secrets.mask(f"got {value} here") == f"got {mask_for(value)} here"


def test_a_file_in_utf_16_is_read(tmp_path):
    (tmp_path / ".env").write_text(f"KEY={WORDS}\n", "utf-16")
    assert watching(tmp_path, {}).mask(WORDS) == mask_for(WORDS)


def test_ordinary_values_and_placeholders_are_left_alone(tmp_path):
    example = "API_KEY=ask-the-team-lead\nDB=mysql://app:apppass@db/x\nSECRET=<yours>\n"
    secrets = watching(tmp_path, {".env": ORDINARY, ".env.example": example})
    assert secrets.mask(ORDINARY + example) == ORDINARY + example


def test_a_password_that_names_a_folder_is_masked_only_as_a_password(tmp_path):
    env = "DB_PASSWORD=orders\nMQ_USER=shop_dev\nMQ_PASSWORD=shop_dev\n"
    secrets = watching(tmp_path, {".env": env, "orders/cart.py": ""})
    masked = secrets.mask("shop_dev orders/cart.py DB_PASSWORD=orders")
    assert masked == f"shop_dev orders/cart.py DB_PASSWORD={mask_for('orders')}"


def test_variables_are_known_by_their_names(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_SIGNING_KEY", WORDS)
    monkeypatch.setenv("BROKER", "amqp://app:swordfish@queue/")
    monkeypatch.setenv("BUILD", VALUE)
    masked = watching(tmp_path, {}).mask(f"{WORDS} swordfish {VALUE}")
    assert masked == f"{mask_for(WORDS)} {mask_for('swordfish')} {VALUE}"


def test_a_new_value_is_noticed_and_the_old_one_stays_known(tmp_path):
    secrets = watching(tmp_path, {".env": "KEY=the-first-value\n"})
    text = "the-first-value the-other-value the-third-value"
    assert secrets.mask(text).count("value") == 2
    Folder(tmp_path, {".env": "KEY=the-other-value\n", "new/.env": "KEY=the-third-value\n"})
    secrets.look_again()
    assert "value" not in secrets.mask(text)


@pytest.mark.parametrize(
    "spell",
    [
        json.dumps,
        lambda value: json.dumps(json.dumps(value)),
        repr,
        lambda value: quote(value, safe=""),
        lambda value: value.encode().hex(),
        *(lambda v, n=n: base64.b64encode(f"{'me:'[:n]}{v}\n".encode()).decode() for n in range(3)),
    ],
)
def test_an_encoded_value_is_masked(spell):
    value = "pä\"ss \\wo/rd's&more"
    kept = Secrets([value]).mask(spell(value)).replace("]", "[").split("[")[::2]
    assert len("".join(kept)) < 10


def test_any_cut_of_a_key_is_masked_but_not_a_word_of_a_passphrase():
    secrets = Secrets([VALUE, "correct-database-battery"])
    for start in range(len(VALUE) - 7):
        for part in (VALUE[start:], VALUE[: start + 8]):
            assert secrets.mask(f"{' ' * start}{part}") == " " * start + mask_for(part)
    assert secrets.mask("a database") == "a database"
    assert secrets.mask("'correct-da...") == f"'{mask_for('correct-da')}..."


def test_clipping_never_splits_a_key():
    token = "hf_" + VALUE * 2
    for limit in range(4, 100):
        assert "q7L" not in Secrets().mask(clip(f"use {token} {'and ' * 30}{token} now", limit))


def test_arguments_stay_json():
    value = 'x"y\\z1'
    arguments = json.dumps({"content": f"a\n{value}", "password": "hunter2"})
    masked = json.loads(Secrets([value]).mask_json(arguments))
    assert masked == {"content": f"a\n{mask_for(value)}", "password": mask_for("hunter2")}


def test_a_mask_differs_between_users(tmp_path, monkeypatch):
    ours = mask_for("swordfish")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert mask_for("swordfish") != ours
    assert (tmp_path / "spine-tui/mask-key").stat().st_mode & 0o777 == 0o600


def test_a_password_that_is_a_word_of_the_format_breaks_no_event():
    event = as_stored(ev.Noted(text="it is noted"), Secrets(["noted"]), {})
    assert event.text == f"it is {mask_for('noted')}"


@pytest.mark.parametrize(
    ("spec", "address", "hosted"),
    [
        ("openai:m", "http://127.0.0.1:1", False),
        ("ollama:m", "http://localhost:1", False),
        ("ollama:m", "http://[::1]:1", False),
        ("ollama:gpt-oss:120b-cloud", "http://localhost:1", True),
        ("ollama:m", "http://192.168.1.9:1", True),
        ("openai:m", "http://gpu-box:1", True),
        ("openrouter:m", "http://127.0.0.1:1", True),
        ("anthropic:m", "http://127.0.0.1:1", True),
    ],
)
def test_which_providers_are_hosted(spec, address, hosted):
    assert open_provider(spec, base_url=address).hosted is hosted  # which contacts nothing
