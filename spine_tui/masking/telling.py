"""Tells a secret from an ordinary setting, by its name and by the look of its value."""

import re
from collections.abc import Iterator
from itertools import pairwise
from urllib.parse import unquote


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SECRET_WORDS = _words("key keys pass pw pwd auth dsn salt pepper pat pin cookie sig signature jwt")
_SECRET_ENDING = re.compile(
    r"(?:pass(?:word|wd|phrase|code)|secret|credential|mnemonic)s?$|(?:token|authorization)$"
    r"|(?:api|access|secret|private|auth|app|master|license)key$"
)
# A name that ends in one of these says something about a secret, at most.
_PLAIN_WORDS = _words(
    """
    algorithm alg audience backend branch bucket class commit database db dir directory domain
    driver email enabled endpoint engine env environment expiry file folder format header home host
    hostname hosts image issuer lang length level locale method mode model module name namespace
    origin origins path port prefix profile project provider queue region root scheme scope scopes
    seconds server sha size sock socket table tag timeout timezone ttl type tz uri url user username
    version zone
    """
)
# Stand-ins and factory settings. They protect nothing, and masking them would shred plain text.
_STOCK_WORDS = _words(
    """
    a access admin an any api app auth bar be change changeit changeme client db debug default dev
    development disabled dummy empty enabled example fake false fill fixme foo goes guest here id
    in insert key local localhost me my mysql needed nil no none not null off on optional pass
    passwd password placeholder please postgres prod production put redis replace replaceme required
    root sample secret set sk some staging string tbd test testing the this to todo token true
    undefined unset user username value yes
    """
)
_REFERENCE = re.compile(r"\$[A-Z_][A-Z0-9_]*$|\$[a-z_]+$|\$[{(]|\{.*\}$|<.*>$|%[s(]|%\w+%$")
_FILLER = re.compile(r"(?i)(?:[a-z]{2,8}[_-]){0,3}(?:xxx[x_-]*+|[*.…]++)|\W*+|-?\d{1,5}")
_ADDRESS = re.compile(
    r"""[\w+.:-]*://\S*                                # its secret parts are found on their own
      | (?:~|\.{0,2}|[A-Z]:)[/\\][\w./\\ :@-]*         # a path
      | [\w./-]+\.(?:pem|key|json|crt|txt|db|ya?ml)
      | [\d.]{7,15}(?::\d+)? | localhost:\d+""",
    re.VERBOSE,
)
_SETTING = re.compile(
    r"[\d.,:_ -]+[a-zA-Z]{0,3}|[\w-]+(?:[./@:][\w-]+)+|[A-Za-z_-]{1,15}|.*[\s,].*"
)
_RUN = re.compile(r"[A-Za-z0-9]{8,}")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
URL_PASSWORD = re.compile(r"://[^\s/:@\"']*+:(?P<secret>[^\s/\"']+)@")
# A password that should have been escaped. Only a setting's own value is read this loosely.
_RAW_URL_PASSWORD = re.compile(r"://[\w.-]*+:(?!\d+/)(\S+)@[\w.-]+(?:[:/?]|$)")
_URL_USER = re.compile(r"://([^\s/:@]{8,}+)@")
_URL_PATH = re.compile(r"://[^\s/]++(/\S*)")
_PARAMETER = re.compile(r"(?:^|[?&; ])([\w-]++)=([^&;\s]+)")


def is_secret_name(name: str) -> bool:
    words = _name_words(name)
    return (
        words not in ([], ["pwd"])
        and words[-1] not in _PLAIN_WORDS
        and not {"public", "publishable"} & {*words}
        and any(word in _SECRET_WORDS or _SECRET_ENDING.search(word) for word in words)
    )


def is_ordinary(value: str) -> bool:
    """Whether it is no secret, whatever it is called."""
    if _REFERENCE.match(value) or _FILLER.fullmatch(value):
        return True
    if _ADDRESS.fullmatch(value):
        return "://" in value or not looks_random(value)
    words = re.split(r"[\s_.!-]+", value.lower().strip("!. "))
    stand_in = words[0] in ("your", "changeme", "replace") or words[-1] == "here"
    return _STOCK_WORDS.issuperset(words) or (stand_in and all(map(str.isalpha, words)))


def looks_random(text: str) -> bool:
    """Whether digits and letters, or the two cases, alternate more than they do in a name."""
    for run in _RUN.findall(text[:400]):
        digits = sum(a.isdigit() != b.isdigit() for a, b in pairwise(run))
        humps = sum(a.islower() and b.isupper() for a, b in pairwise(run))
        if (digits >= 3 and digits + humps >= len(run) / 6) or humps >= max(3, len(run) / 4.5):
            return True
    return _UUID.search(text) is not None


def secrets_in(name: str, value: str, *, among_secrets: bool) -> Iterator[str]:
    """Of one setting. `among_secrets` is for a file that is made for them, such as `.env`."""
    yield from (part for part in _embedded(value, among_secrets) if not is_ordinary(part))
    if is_ordinary(value):
        return
    may_be = among_secrets and _PLAIN_WORDS.isdisjoint(_name_words(name)[-1:])
    if is_secret_name(name):
        yield re.sub(r"(?i)^(?:bearer|basic|token) ", "", value)
    elif may_be and (looks_random(value) or not (len(value) < 8 or _SETTING.fullmatch(value))):
        yield value


def _embedded(value: str, among_secrets: bool) -> Iterator[str]:
    """The secret parts of a URL or a connection string."""
    passwords = URL_PASSWORD.findall(value) or _RAW_URL_PASSWORD.findall(value)
    yield from (*passwords, *map(unquote, passwords))
    yield from (user for user in _URL_USER.findall(value) if not user.isalpha() or user[15:])
    yield from (found for name, found in _PARAMETER.findall(value) if is_secret_name(name))
    for path in _URL_PATH.findall(value) if among_secrets else ():  # a webhook's, say
        yield from (part for part in re.split("[/?&=]", path) if part[15:] and looks_random(part))


def _name_words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
