"""Finds secrets that nobody has told us of, by their own look or by what stands before them.

Every pattern starts at a fixed prefix or a word boundary and never rescans what it has
passed, so the time is linear in the text.
"""

import re
from collections.abc import Iterator

from spine_tui.masking.detector import detected
from spine_tui.masking.telling import URL_PASSWORD, is_ordinary, looks_random
from spine_tui.masking.values import Span

# What the detector does not know, or knows only at its full length: output is often cut.
_TOKEN = re.compile(
    r"""(?=[sSrwghndxpAye])(?:(?<![\w-])|(?<=\\[nrt]))(?P<secret>
        sk-(?=[\w-]{0,80}[A-Z0-9])[\w-]{20,}        # OpenAI, Anthropic, OpenRouter
      | [sr]k_(?:live|test)_\w{16,} | whsec_\w{24,} # Stripe
      | gh[pousr]_[A-Za-z0-9]{12,} | github_pat_\w{22,}
      | (?:hf|gsk|npm|r8|dop_v1|shpat)_[A-Za-z0-9]{30,}
      | (?:xai|pplx)-[A-Za-z0-9]{30,} | hvs\.[\w-]{24,} | pypi-AgE[\w-]{30,}
      | (?:xox[abeprs]|xapp)-[\w-]{10,}             # Slack
      | (?:AKIA|ASIA)[A-Z0-9]{16}\b                 # AWS
      | AIza[\w-]{35,} | ya29\.[\w-]{20,}           # Google
      | AGE-SECRET-KEY-1[A-Z0-9]{50,}
      | eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*        # JSON web token, with its signature
    )""",
    re.VERBOSE | re.ASCII,
)
_LABELLED = (
    _TOKEN,
    URL_PASSWORD,
    re.compile(r"://(?P<secret>[0-9a-f]{32,}+)@"),  # a Sentry DSN
    re.compile(
        r"""(?ix)authorization["']?\]?[ \t]*+[:=][ \t]*+["']?
        (?:bearer|basic|token|bot|apikey|negotiate)[ \t]++(?P<secret>[\w.~+/=-]{4,})"""
    ),
    re.compile(r"(?:[Bb]earer|uthorization:) (?=[\w.~+/-]{0,40}\d)(?P<secret>[\w.~+/=-]{16,})"),
    re.compile(r"curl\b[^\n]{0,200}? (?:-u ?|--user[ =])[\"']?[\w.@-]++:(?P<secret>[^\s\"']+)"),
    re.compile(r"login \S++\s++password (?P<secret>\S+)"),  # .netrc
)
_BLOCK = re.compile(r"-----BEGIN(?P<kind>[ A-Z0-9]{1,50})-----(?P<body>(?:[^-]++|-(?!----))*+)")
_BODY_WORD = re.compile(r"\\[nr]|(?P<word>[A-Za-z0-9+/=]+)(?P<last>(?=[ \t]*(?:[\r\n\\\"']|\Z)))?")
_BETWEEN_LINES = 200  # room for a line number or a path, and an encrypted key's headers
# A line of a key's body, with no sign of where it is from, as grep and tail print it.
_BODY_LINE = re.compile(
    r"""(?:(?<![^\s:"'])|(?<=^[+-]))(?:[A-Za-z0-9+/]{64}|[A-Za-z0-9+/]{70})(?=\r?$|\\n)""",
    re.MULTILINE,
)
_SIGN = re.compile(
    r"""(?i:(?=[pstck])(?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|key))
    (?P<sign>(?:\\?["'])?\]?(?::\ ?str)?[ \t]*+(?::=|=>|=|:)[ \t]*+)""",
    re.VERBOSE,
)
_NAME = re.compile(r"[\w-]*")
_SECRET_NAME = re.compile(
    r"""(?ix)(?:pass(?:word|wd|phrase)|[_-]pass|_pwd|secret|token|credentials?
    |(?:api|access|secret|private|auth|signing|encryption|master|account|jwt)[_-]?key)$"""
)
_VALUE = re.compile(
    r"""(?P<quote>\\?["'])(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n\\]))++)(?P=quote)
      | (?P<bare>[^\s"'`,;&()\\=][^\s"'`,;&()\\]*+)""",
    re.VERBOSE,
)
_CODE = re.compile(r"[A-Za-z_]+\d{0,3}(?:[.\[|].*)?[:\]}]*|[\[{<*].*|[\W_]+")
_YAML_WORD = re.compile(r"(?!(?:str|string|bytes|text|any|bool|int)\b)[a-z0-9]++\r?$", re.MULTILINE)
# In a lexer or a language model, a token is a piece of text.
_TEXT_TOKEN = re.compile(r"(?i)(?:(?:eos|bos|pad|unk|sep|cls|mask|stop|next|start|end)_?)?token")
_LONGEST_NAME = 80


def shaped(text: str) -> Iterator[Span]:
    yield from key_lines(text)
    labelled = (found.span("secret") for shape in _LABELLED for found in shape.finditer(text))
    for start, end in (*labelled, *detected(text), *_assigned(text)):
        if not is_ordinary(text[start:end]):
            yield start, end


def key_lines(text: str) -> Iterator[Span]:
    """Output is often cut, so a block with no end is masked as far as it looks like a key."""
    for block in _BLOCK.finditer(text):
        if "PRIVATE KEY" not in block["kind"]:
            continue
        is_whole, reached = text.startswith("-----END", block.end()), block.start("body")
        ending: Span | None = None
        is_added = text.endswith("\n+", 0, block.start())  # in a diff, whose signs have to stay
        for found in _BODY_WORD.finditer(text, reached, block.end()):
            if found.start() - reached > _BETWEEN_LINES:
                break
            word, ends_line = found["word"] or "", found["last"] is not None
            span = found.start() + (is_added and word.startswith("+")), found.end()
            if len(word) >= 16 and (ends_line or is_whole):
                yield span
                reached, ending = found.end(), None
            elif word.strip("+") and ends_line and reached > block.start("body"):
                ending = ending or span
        if ending and is_whole:
            yield ending


def stray_key_lines(text: str) -> Iterator[Span]:
    """Those outside any block. Inside one, its heading says whether they are private."""
    edges = [0, *(edge for block in _BLOCK.finditer(text) for edge in block.span()), len(text)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        for found in _BODY_LINE.finditer(text, start, end):
            if not (found[0].islower() or found[0].isupper()) and looks_random(found[0]):
                yield found.span()


def _assigned(text: str) -> Iterator[Span]:
    at = 0
    while sign := _SIGN.search(text, at):
        at, end = sign.end(), sign.start("sign")
        backwards = text[max(0, end - _LONGEST_NAME) : end][::-1]
        name = _NAME.findall(backwards)[0][::-1]
        if _SECRET_NAME.search(name) and (value := _VALUE.match(text, at)):
            at, part = value.end(), "quoted" if value["quote"] else "bare"
            is_text = _TEXT_TOKEN.fullmatch(name) and len(value[part]) < 12 and not name.isupper()
            is_data = value["quote"] or _is_literal(name, sign["sign"], value)
            if is_data and not is_text and "-----BEGIN" not in value[part]:
                yield value.span(part)


def _is_literal(name: str, sign: str, found: re.Match[str]) -> bool:
    """Whether an unquoted value is data, as in a .env file, rather than an expression."""
    text, value = found.string, found["bare"]
    if value.lower().endswith(name.lower()) or "[" in value or text.startswith("(", found.end()):
        return False
    if "pass" in name.lower() and sign == ": " and _YAML_WORD.match(text, found.start()):
        return True
    in_query = text.endswith(("?", "&", ";"), 0, found.start() - len(sign) - len(name))
    is_setting = name.isupper() or "-" in name or in_query
    return (is_setting and sign == "=") or not _CODE.fullmatch(value)
