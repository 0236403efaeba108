"""The files that are made to hold secrets, and the values in each."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress

from dotenv.parser import parse_stream

from spine_tui.masking.shapes import key_lines
from spine_tui.masking.telling import is_ordinary, looks_random, secrets_in

_ENV = re.compile(r"^\.env|\.env$|^\.(flaskenv|dev\.vars)$|^\.?secrets?(\.(json|ya?ml|toml|ini))?$")
_KEY = re.compile(r"\.(pem|key|p8|p12|pfx|ppk)$|^id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$)")
_CREDENTIALS = re.compile(
    r"^[._](netrc|npmrc|pypirc|pgpass|git-credentials|yarnrc\.yml|dockercfg|s3cfg|my\.cnf|boto)$"
    r"|^\.?credentials(\.(json|ya?ml|toml|ini))?$|\.tfvars(\.json)?$|^(auth\.json|kubeconfig)$"
    r"|^(client_secret|service[_-]?account).*\.json$"
)
_EXAMPLE = re.compile(r"[._-](example|sample|template|tmpl|dist|defaults?)\b")
# Also one that is commented out, since an old key often still works.
_LINE = re.compile(
    r"""^[ \t#;]*+(?:export[ \t]++|//\S*:(?=_))?["']?([\w.-]++)["']?[ \t]*+[=:](?!//)(.*)""",
    re.MULTILINE,
)
_NAMES_SOMETHING = re.compile(r"(?i)(user|name|db|database)$")
_QUOTED = re.compile(r"""(["'`])((?:\\.|(?!\1).)*+)\1""")
_BY_POSITION = {
    "netrc": re.compile(r'\b(?:password|account)\s+"?((?<=")[^"]+|\S+)'),
    "pgpass": re.compile(r"^(?:[^:\n]*:){4}(.+)", re.MULTILINE),
}


def is_secret_file(name: str) -> bool:
    """By its name alone. An example, such as `.env.example`, is not one."""
    return is_worth_reading(name) and not _EXAMPLE.search(name.lower())


def is_worth_reading(name: str) -> bool:
    return any(kind.search(name.lower()) for kind in (_ENV, _KEY, _CREDENTIALS))


def read_values(name: str, content: bytes) -> tuple[set[str], set[str]]:
    """The file's secrets, and its other values."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
    text, name = re.sub(r"\r\n?", "\n", text), name.lower()
    found = {text[start:end] for start, end in key_lines(text)}
    if _KEY.search(name):
        if "-----BEGIN" not in text and "\0" not in text:
            found.update(filter(looks_random, text.split()))
        return found, set()
    settings, is_env = [*_settings(text)], _ENV.search(name) is not None
    if position := _BY_POSITION.get(name[1:]):
        settings = [("password", value) for value in position.findall(text)]
    for setting in settings:
        found.update(secrets_in(*setting, among_secrets=is_env))
    for word in re.findall(r"://\S+", text) if name == ".git-credentials" else ():
        found.update(secrets_in("", word, among_secrets=False))
    if _EXAMPLE.search(name):  # a real key does get pasted into one
        found = set(filter(looks_random, found))
        return found, {*(value for _, value in settings), *_passwords(settings)} - found
    # With DB_USER=shop and DB_PASSWORD=shop, the word is all over the project.
    plain = {v for n, v in settings if _NAMES_SOMETHING.search(n) and not looks_random(v)}
    return {value for value in found - plain if not is_ordinary(value)}, set()


def _passwords(settings: list[tuple[str, str]]) -> Iterator[str]:
    for _, value in settings:
        yield from secrets_in("", value, among_secrets=False)


def _settings(text: str) -> Iterator[tuple[str, str]]:
    """Each value as it is typed and as it is loaded, since either may be printed."""
    with suppress(ValueError, RecursionError):
        yield from _leaves("", json.loads(text))
        return
    for name, rest in _LINE.findall(text):
        quoted = _QUOTED.match(rest := rest.strip())
        yield name, quoted[2] if quoted else re.split(r"\s#", rest)[0].strip().strip("\"'")
    for binding in parse_stream(io.StringIO(text)):
        if binding.key and binding.value:
            yield binding.key, binding.value


def _leaves(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else ((name, v) for v in value):
            yield from _leaves(key, item)
    elif isinstance(value, str):
        yield name, value
