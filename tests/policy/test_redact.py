import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spine_tui.policy.redact import redact

# Made-up values, assembled here so that secret scanners do not trip over this file.
FILL = "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8bC0eF1hJ3"
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
SECRETS = [
    *(
        ("use {} now", prefix + FILL)
        for prefix in ("sk-", "sk-ant-api03-", "ghp_", "hf_", "xoxb-", "AIza", "glpat-")
    ),
    ("id {}", "AKIA" + "ABCDEFGH12345678"),
    ("{}", f"eyJ{FILL}.eyJ{FILL}.{FILL}"),
    ("a\n{}\nb", f"{BEGIN}\n{FILL}\nab==\n{END}"),
    ("{}\n(cut here)", f"{BEGIN}\r\n{FILL}\r\n{FILL}"),
    ("postgres://app:{}@db/x", "p@ss"),
    ("-H 'Authorization: Bearer {}' x", "abc.def"),
    ('{{"Authorization": "Basic {}"}}', "dXNlcjpwYXNz"),
    ("curl -u me:{} x", "hunter2"),
    ('password = "{}"', "two words"),
    ("self.api_key: str = '{}'", "abc"),
    ('{{"clientSecret": "{}"}}', "abc"),
    ('{{\\"password\\": \\"{}\\"}}', "abc"),
    ("export API_KEY={}\r\nA=1", "value"),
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
]


@pytest.mark.parametrize(("context", "secret"), SECRETS)
def test_secrets_are_masked_and_their_context_kept(context, secret):
    assert redact(context.format(secret)) == context.format("[REDACTED]")


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_code_is_left_alone(text):
    assert redact(text) == text


def test_known_values():
    assert (
        redact("a x.y*z-long, x.y*z.", ["x.y*z", "x.y*z-long", ""]) == "a [REDACTED], [REDACTED]."
    )


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from([c.format(s) for c, s in SECRETS] + ORDINARY), max_size=5),
    st.sampled_from(["\n", " ", ";"]),
)
def test_redacting_twice_changes_nothing(pieces, separator):
    known = ["DACT", "hunter2"]
    once = redact(separator.join(pieces), known)
    assert redact(once, known) == once
