"""What code can read from a task's wording: the things it names and what it forbids."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from spine_tui.events.artifacts import Target
from spine_tui.languages.language import is_test_path, language_of
from spine_tui.languages.sources import Sources
from spine_tui.languages.symbols import Symbol

_MAX_WORDS = 200
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n")
_TOKEN = re.compile(r"[\w./-]*\w")
_MENTION = re.compile(r"(?<!\w)@([\w./-]*\w)")
_PROHIBITION = re.compile(
    r"\b(?:(?:not|never|don'?t|without)\s+(?:\w+\s+)?"
    r"(?:chang|edit|touch|modif|alter|rewrit|updat)\w*|leave\b(?=.*\b(?:alone|as is|unchanged)))",
    re.IGNORECASE,
)
_REPAIR = re.compile(
    r"\b(fix\w*|bugs?|fail\w*|pass(es|ing)?|broken|wrong|crash\w*|hangs?|repair|green)\b",
    re.IGNORECASE,
)
_OTHER_CHANGE = re.compile(
    r"\b(add|append|change|comment|convert|create|delete|document|explain|format|insert|mention"
    r"|refactor|remove|rename|replace|rewrite|simplify|tidy|translate|update|write)\b",
    re.IGNORECASE,
)
_WORDING = re.compile(r"\b(typos?|spelling|grammar|wording|docstrings?|comments?)\b", re.IGNORECASE)
_ABOUT_TESTS = re.compile(r"\b(tests?|checks?|suite)\b", re.IGNORECASE)
_FIX = re.compile(r"\b(fix|repair)\b", re.IGNORECASE)
_WRONG_TEST = re.compile(
    r"\b(test\w*|expectation)\s+(itself\s+)?(is|are)\s+(wrong|outdated|out of date)", re.IGNORECASE
)
_CHANGES_TESTS = re.compile(
    r"\b(add|change|edit|update|rewrite|rename|write)\s+((a|an|the|new|failing)\s+)*\S*tests?(\b|_)"
    f"|{_WRONG_TEST.pattern}",
    re.IGNORECASE,
)
_CREATES = re.compile(r"\b(create|add|write|new|implement|define)\b", re.IGNORECASE)
_RENAME = re.compile(
    r"\brename (?:the )?(?:\w+ )??`?([\w.]+)(?:\(\))?`? (?:function |method |class )?"
    r"(?:in \S+ )?to `?(?:\w+\.(?=\w))?([^\W\d]\w*)",
    re.IGNORECASE,
)
_ONLY_ADDS_TESTS = re.compile(
    r"(?is)\s*(?:[^.]*\bno tests\b[^.]*[.:,]\s*)?(please )?(add|write|create|set up|give) "
    r"([\w:.-]+ ){0,4}?(tests?\b|(pytest|unittest|jest)\b)"
)
_AND_MORE = re.compile(r"(?i)\b(and|then|also) (then )?(fix|implement|make|add|change|support)\b")
_KIND = "(?:function|method|class|helper)"
_NEW_SYMBOL = re.compile(
    rf"{_KIND}s? (?:called |named )?`?(?P<after>(?<=`)[\w.]+|[\w.]+(?=\()|\w+_\w+|\w*[a-z][A-Z]\w*"
    r"|(?<=called )\w+|(?<=named )\w+|(?<=class )[A-Z]\w+)"
    r"|\b(?i:add|create|write|implement|define|and) (?:an? |the |new )*`?"
    rf"(?P<before>[\w.]+(?=\()|(?<=`)\w+(?=` {_KIND})|(?:\w+_\w+|\w*[a-z][A-Z]\w*)(?= {_KIND}))"
)
_CHANGES_ONE = r"\b(?:(?:use|call)\b[^.]{0,40}\b(?:in|from)|make|change|update|have) (?:the )?"
# Words that describe any task, and so name nothing even where a symbol shares them.
_COMMON = frozenset(
    """
    a all an and are as at be bug bugs but by check code do error fail failing fails file fix for
    from function get has if in is it main make method no not of on or pass please return returns
    run should so test tests that the this to when with wrong
    """.split()  # noqa: SIM905
)


@dataclass
class Intent:
    repairs: bool = False  # failing tests can show that it is done
    says_repair: bool = False  # in so many words
    about_tests: bool = False
    wants_tests: bool = False  # and nothing else
    changes_tests: bool = False
    files: list[str] = field(default_factory=list)
    mentioned_files: list[str] = field(default_factory=list)  # as @path: to be shown
    new_files: list[str] = field(default_factory=list)
    symbols: list[tuple[str, Symbol]] = field(default_factory=list)
    words: frozenset[str] = frozenset()
    forbidden_files: list[str] = field(default_factory=list)
    about_wording: bool = False
    adds: bool = False
    new_symbols: list[tuple[str, str]] = field(default_factory=list)  # the path may be empty
    also_changed: list[tuple[str, Symbol]] = field(default_factory=list)  # beside what is new
    rename: tuple[str, str, str] | None = None  # a path, its symbol and the new name
    tested: Target | None = None  # the function that a new test is wanted for

    @property
    def telling_words(self) -> list[str]:
        return sorted(word for word in self.words if word.lower() not in _COMMON)


def read_intent(task: str, sources: Sources) -> Intent:
    wanted, forbidden = [], []
    for sentence in _SENTENCE_END.split(task.replace("’", "'")):
        ban = _PROHIBITION.search(sentence)
        wanted.append(sentence[: ban.start()] if ban else sentence)
        forbidden.append(sentence[ban.start() :] if ban else "")
    text = "\n".join(wanted)
    tokens = list(dict.fromkeys(_TOKEN.findall(text)))[:_MAX_WORDS]
    intent = Intent(about_tests=bool(_ABOUT_TESTS.search(text)), words=frozenset(tokens))
    intent.changes_tests = bool(_CHANGES_TESTS.search(text))
    intent.wants_tests = bool(_ONLY_ADDS_TESTS.match(text) and not _AND_MORE.search(text))
    intent.says_repair = bool(_REPAIR.search(text))
    fixes_first = (fix := _FIX.search(text)) and not _CHANGES_TESTS.search(text[: fix.end()])
    # Wording that we cannot read, such as another language, may be a request to repair.
    intent.repairs = (
        (intent.says_repair or not _OTHER_CHANGE.search(text))
        and not intent.wants_tests
        and (not intent.changes_tests or bool(fixes_first and not _WRONG_TEST.search(text)))
        and (intent.about_tests or not _WORDING.search(text))
    )
    for token in _TOKEN.findall("\n".join(forbidden))[:_MAX_WORDS]:
        intent.forbidden_files += _files_named(token, sources)
    for token in _MENTION.findall(task)[:_MAX_WORDS]:
        intent.mentioned_files += _files_named(token, sources)[:1]
    for token in tokens:
        if files := _files_named(token, sources):
            intent.files += files
        elif symbols := _symbols_named(token, sources):
            intent.symbols += symbols
        elif _CREATES.search(text) and re.fullmatch(r"\w[\w/-]+\.[a-z]{1,4}", token):
            intent.new_files.append(token)
    # Beside a named file, a plain word that is also a symbol elsewhere is just a word.
    if places := [path for path in intent.files + intent.new_files if not is_test_path(path)]:
        intent.symbols = [(path, symbol) for path, symbol in intent.symbols if path in places]
    intent.about_wording = bool(_WORDING.search(text)) and not intent.about_tests
    intent.adds = bool(_CREATES.search(text))
    _read_job(intent, text, sources)
    return intent


def _read_job(intent: Intent, text: str, sources: Sources) -> None:
    """Three kinds of job that need no search for a place: a rename, a new test, new code."""
    renames = _RENAME.findall(text)
    if len(renames) == 1 and len(found := _symbols_named(renames[0][0], sources)) >= 1:
        path, symbol = next((f for f in found if f[0] in intent.files), found[0])
        intent.rename, intent.changes_tests = (path, symbol.name, renames[0][1]), True
        intent.symbols, intent.repairs = [(path, symbol)], False
        return
    subjects = [Target(path=p, symbol=s.name) for p, s in intent.symbols if not is_test_path(p)]
    if intent.wants_tests and subjects[:1] and can_assert_on(subjects[0]):
        intent.tested = subjects[0]
        return
    classes = [(path, symbol) for path, symbol in intent.symbols if symbol.kind == "class"]
    files = [path for path in intent.files if language_of(path) and not is_test_path(path)]
    for match in _NEW_SYMBOL.finditer(text) if intent.adds and not intent.new_files else ():
        name = (match["after"] or match["before"]).rpartition(".")[2]
        if name.lower() in _COMMON or sources.definitions(name):
            continue
        if classes and not re.search("function|class", match[0]):
            place = classes[0][0], f"{classes[0][1].name}.{name}"
        else:
            later = [path for path in files if PurePosixPath(path).name in text[match.end() :]]
            place = "".join((later or files)[:1]), name
        intent.new_symbols += [place] * (place not in intent.new_symbols)
    intent.also_changed = [
        (path, symbol)
        for path, symbol in intent.symbols
        if re.search(rf"{_CHANGES_ONE}`?{re.escape(symbol.bare_name)}\b", text, re.IGNORECASE)
    ]


def can_assert_on(target: Target) -> bool:
    """Whether one line can test it."""
    language = language_of(target.path)
    is_function = target.symbol[:1].islower() and "." not in target.symbol
    return is_function and language is not None and bool(language.assertion)


def _files_named(token: str, sources: Sources) -> list[str]:
    name = token.removeprefix(f"{sources.root}/").removeprefix("./")
    if name in sources.paths:
        return [name]
    name = name.lower()
    if name in ("readme", "changelog"):
        return [path for path in sources.paths if PurePosixPath(path).stem.lower() == name][:1]
    if "." not in name and "/" not in name:
        return []
    return [path for path in sources.paths if f"/{path.lower()}".endswith(f"/{name}")][:3]


def _symbols_named(token: str, sources: Sources) -> list[tuple[str, Symbol]]:
    bare = token.rpartition(".")[2]
    if token.lower() in _COMMON or not bare.isidentifier():
        return []
    found = sources.definitions(bare)
    return [(path, symbol) for path, symbol in found if symbol.name == token] or found[:3]
