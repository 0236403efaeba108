import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spine_tui.masking.masks import mask_for
from spine_tui.masking.secrets import Secrets

# Made-up values, assembled here so that secret scanners do not trip over this file.
FILL = "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8bC0eF1hJ3"
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
SECRETS = [
    *(
        ("use {} now", prefix + FILL)
        for prefix in ("sk-", "sk-ant-api03-", "ghp_", "hf_", "xoxb-", "AIza")
    ),
    ("id {}", "AKIA" + "ABCDEFGH12345678"),
    ("{}", f"eyJ{FILL}.eyJ{FILL}.{FILL}"),
    (f"a\n{BEGIN}\n{{}}\n{END}\nb", FILL),
    (f"1: {BEGIN}\r\n2: {{}}\r\n(cut here)", FILL),
    (f'key = "{BEGIN}\\n{{}}\\n{END}\\n"', FILL),
    (f"@@\n+{BEGIN}\n+{{}}\n+{END}\n", FILL),
    ("@@\n-{}\n", (FILL * 2)[:64]),
    ("deploy/key:7:{}\n", (FILL * 2)[:64]),
    ('"log\\n{}"', "ghp_" + FILL),
    ("https://{}@o1.ingest.sentry.io/5", "0f3a" * 8),
    ("machine x login me password {}", "hunter2"),
    ("//registry.example/:_authToken={}", FILL),
    # These are the detector's.
    ("use {} now", "glpat-" + FILL[:20]),
    ("use {} now", "SK" + "0f3a" * 8),
    ("use {} now", "0f3a" * 8 + "-us12"),
    ("use {} now", "123456789:" + FILL[:35]),
    ("use {} now", f"SG.{FILL[:22]}.{(FILL * 2)[:43]}"),
    ("use {} now", "sq0csp-" + (FILL * 2)[:43]),
    ("use {} now", f"M{FILL[:23]}.{FILL[:6]}.{FILL[:27]}"),
    ("postgres://app:{}@db/x", "p@ss"),
    ("-H 'Authorization: Bearer {}' x", "abc.def"),
    ('{{"Authorization": "Basic {}"}}', "dXNlcjpwYXNz"),
    ("curl -u me:{} x", "hunter2"),
    ('password = "{}"', "two words"),
    ("self.api_key: str = '{}'", "abc"),
    ('{{"clientSecret": "{}"}}', "abc"),
    ('{{\\"password\\": \\"{}\\"}}', "abc"),
    ("export API_KEY={}\r\nA=1", "letmein"),
    ("AWS_SECRET_ACCESS_KEY={}", "a/b+c=="),
    ("PGPASSWORD={} psql", "pw"),
    ("db:\n  password: {}\n", "s3cr3t-x"),
    ("db:\n  password: {}\n", "hunter2"),
    ("tool --password={} x", "letmein"),
    ("/x?access_token={}&a=1", "abcdef"),
]
ORDINARY = [
    "token = next_token()",
    "password = args.password",
    "def f(token: str, api_key: str | None = None):",
    "connect(password=password, token=self.token)",
    "max_tokens = 4096",
    "if token == 'x':",
    "secret = secrets[0]",
    'API_KEY = os.environ["API_KEY"]',
    "API_KEY=${API_KEY}",
    'api_key: "${OPENAI_API_KEY}"',
    'password = ""',
    'eos_token = "</s>"',
    'token = "+"',
    "token = tok1",
    "sha256 = '" + "2c412b8d" * 8 + "'",
    "PWD=/home/me",
    "https://example.com:8080/a@b",
    "task-runner-with-a-very-long-name-1",
    'f"Authorization: Bearer {token}"',
    "password: SecretStr",
    "password: str",
    "token = await fetch()",
    "class Token: pass",
    "Unexpected token: 'foo'",
    "USE_TOKEN=true API_SECRET=changeme AUTH_TOKEN=8080 API_KEY=your-api-key-here",
    "API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx",
    "GOOGLE_APPLICATION_CREDENTIALS=/etc/app/account.json",
    "postgres://user:password@localhost:5432/shop",
    f"if text.startswith('{BEGIN}'):\n    return load_the_private_key(text)",
    f"-----BEGIN CERTIFICATE-----\n{(FILL * 2)[:64]}\n-----END CERTIFICATE-----",
    f'"integrity": "sha512-{(FILL * 3)[:86]}=="',
    "class Base64EncodedHttp2StreamReader: APACHELICENSE2 203.0.113.7",
]


@pytest.mark.parametrize(("context", "secret"), SECRETS)
def test_secrets_are_masked_and_their_context_kept(context, secret):
    assert Secrets().mask(context.format(secret)) == context.format(mask_for(secret))


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_code_is_left_alone(text):
    assert Secrets().mask(text) == text


def test_every_line_of_a_key_is_masked_in_its_place():
    masked = Secrets().mask(f"{BEGIN}\n{FILL}\n{FILL[::-1]}\nab==\n{END}")
    assert masked.split("\n") == [BEGIN, *map(mask_for, (FILL, FILL[::-1], "ab==")), END]


def test_a_key_that_was_seen_once_is_known_without_its_label():
    secrets = Secrets()
    assert secrets.mask(f"It is {FILL}.") == f"It is {FILL}."
    secrets.mask(f"password = '{FILL}'")
    assert secrets.mask(f"It is {FILL}.") == f"It is {mask_for(FILL)}."


def test_plain_text_does_not_load_the_detector():
    code = (
        "import sys; from spine_tui.masking.secrets import Secrets;"
        f"Secrets().mask('src/shop/test_cart_totals.py {'2c412b8d' * 8}');"
        "sys.exit('detect_secrets' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(st.sampled_from([c.format(s) for c, s in SECRETS] + ORDINARY), max_size=5),
    st.sampled_from(["\n", " ", ";"]),
)
def test_masking_twice_changes_nothing(pieces, separator):
    secrets = Secrets(["REDACTED", "hunter2"])
    once = secrets.mask(separator.join(pieces))
    assert secrets.mask(once) == once
