"""Removes secrets from text before it is recorded.

Every pattern starts at a fixed prefix or a word boundary and never rescans what it has
passed, so the time is linear in the text.
"""

import re
from collections.abc import Collection

_MASK = "[REDACTED]"
# Masking a shorter known value would shred ordinary text and reveal the value by context.
_SHORTEST_KNOWN = 4

_TOKEN = re.compile(
    r"""(?<![\w-])(?:
        sk-(?=[\w-]{0,80}[A-Z0-9])[\w-]{20,}        # OpenAI, Anthropic, OpenRouter
      | [sr]k_(?:live|test)_\w{16,} | whsec_\w{24,} # Stripe
      | gh[pousr]_\w{30,} | github_pat_\w{22,} | glpat-[\w-]{20,}
      | (?:hf|gsk|npm|r8|dop_v1|shpat)_[A-Za-z0-9]{30,}
      | (?:xai|pplx)-[A-Za-z0-9]{30,} | pypi-AgE[\w-]{30,} | hvs\.[\w-]{24,}
      | (?:xox[abeprs]|xapp)-[\w-]{10,}             # Slack
      | (?:AKIA|ASIA)[A-Z0-9]{16}\b                 # AWS
      | AIza[\w-]{35,} | ya29\.[\w-]{20,}           # Google
      | SG\.[\w-]{16,}+\.[\w-]{16,} | AGE-SECRET-KEY-1[A-Z0-9]{50,}
      | eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*        # JSON web token
    )""",
    re.VERBOSE | re.ASCII,
)
# Output is often cut, so a block with no end line is masked as far as it looks like a key.
_PRIVATE_KEY = re.compile(
    r"""-----BEGIN[ A-Z0-9]{0,30}\ PRIVATE\ KEY(?:\ BLOCK)?-----
    (?: (?:(?!-----).)*+ -----END[ A-Z0-9]{1,50}-----
      | (?:(?:\s|\\[nr])++ (?:[A-Za-z0-9+/=]{16,}+ | (?:Proc-Type|DEK-Info):\ [\w,-]++))++ )""",
    re.VERBOSE | re.DOTALL,
)
# In these, what comes before the secret is group 1, and is kept.
_LABELLED = (
    re.compile(r"(://[^\s/:@\"']*+:)(?![$%{<])[^\s/\"']+(?=@)"),
    re.compile(r"(://hooks\.slack\.com/services/)[\w/]{20,}"),
    re.compile(
        r"""(?ix)(\bauthorization["']?\]?[ \t]*+[:=][ \t]*+["']?
        (?:bearer|basic|token|bot|apikey|negotiate)[ \t]++)[\w.~+/=-]{4,}"""
    ),
    re.compile(r"(?i)(\b(?:bearer |authorization: ))(?=[\w.~+/-]{0,40}\d)[\w.~+/=-]{16,}"),
    re.compile(r"(\bcurl\b[^\n]{0,200}? (?:-u ?|--user[ =])[\"']?[\w.@-]++:)(?!\$)[^\s\"']+"),
)
_ASSIGNMENT = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]*?
        (?i:pass(?:word|wd|phrase)|[_-]pass|_pwd|secret|token|credentials?
          |(?:api|access|secret|private|auth|signing|encryption|master|account)[_-]?key))
    (?P<sign>(?:\\?["'])?\]?(?::\ ?str)?[ \t]*+(?::=|=>|=|:)[ \t]*+)
    (?: (?P<quote>\\?["'])(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n\\]))++)(?P=quote)
      | (?P<bare>[^\s"'`,;&()\\=][^\s"'`,;&()\\]*+)(?!\() )""",
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(r"\$[{(]?[A-Za-z_]\w*[})]?$|\$\{|\{.*\}$|<.*>$|%[s(]|\*+$")
_CODE = re.compile(r"[A-Za-z_]+\d{0,3}(?:[.\[|].*)?[:\]}]?|[\[{<*].*|-?\d{1,5}|[\W_]+")
_YAML_WORD = re.compile(r"(?!(?:str|string|bytes|text|any)\b)[a-z0-9]++\r?$", re.MULTILINE)
_CONSTANTS = ("none", "null", "nil", "true", "false", "undefined")
# In a lexer or a language model, a token is a piece of text.
_TEXT_TOKEN = re.compile(r"(?i)(?:(?:eos|bos|pad|unk|sep|cls|mask|stop|next|start|end)_?)?token")


def redact(text: str, known: Collection[str] = ()) -> str:
    """Mask well-known shapes of secret, and the exact `known` values."""
    values = sorted((v for v in known if len(v) >= _SHORTEST_KNOWN), key=len, reverse=True)
    if values:
        # The mask is matched too, so that a second pass finds nothing inside it.
        text = re.sub("|".join(map(re.escape, [_MASK, *values])), _MASK, text)
    text = _TOKEN.sub(_MASK, _PRIVATE_KEY.sub(_MASK, text))
    for pattern in _LABELLED:
        text = pattern.sub(rf"\1{_MASK}", text)
    return _ASSIGNMENT.sub(_mask_assignment, text)


def _mask_assignment(match: re.Match[str]) -> str:
    name, sign, quote = match["name"], match["sign"], match["quote"] or ""
    value = match["quoted"] or match["bare"]
    if _PLACEHOLDER.match(value) or not (quote or _is_literal(match)):
        return match[0]
    if _TEXT_TOKEN.fullmatch(name) and len(value) < 12 and not name.isupper():
        return match[0]
    return f"{name}{sign}{quote}{_MASK}{quote}"


def _is_literal(match: re.Match[str]) -> bool:
    """Whether an unquoted value is data, as in a .env file, rather than an expression."""
    name, value = match["name"], match["bare"]
    if value.lower() in _CONSTANTS or value.lower().endswith(name.lower()) or "[" in value:
        return False
    if (
        "pass" in name.lower()
        and match["sign"] == ": "
        and _YAML_WORD.match(match.string, match.start("bare"))
    ):
        return True
    before = match.string[max(match.start() - 1, 0) : match.start()]
    is_setting = name.isupper() or "-" in name or before in ("?", "&", ";")
    return (is_setting and match["sign"] == "=") or not _CODE.fullmatch(value)
