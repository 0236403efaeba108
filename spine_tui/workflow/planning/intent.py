"""Where a request points, given its brief. These are hints for finding the place, never rules."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from spine_tui.events.artifacts import Target
from spine_tui.events.brief import Briefed
from spine_tui.languages.language import is_test_path, language_of
from spine_tui.languages.sources import Sources
from spine_tui.languages.symbols import Symbol
from spine_tui.workflow.planning import names

_NEW_NAME = re.compile(r"(?:\b(?:to|as|called|named|call it)|->|→)\s+`?(?:\w+\.)?([^\W\d]\w*)")
_MAYBE_NEW_NAME = re.compile(r"(?i)\b(?:rename\b.{0,60}? to|called|named|call it) `?([^\W\d]\w*)")
_AS_CODE = re.compile(
    r"(?<=`)\w+(?=`)|\b[a-z]+(?:_[a-z\d]+|[A-Z][a-z\d]*)+\b|\b\w+(?=\()", re.ASCII
)
_ONLY_A_RENAME = re.compile(
    r"(?i)rename (?:the )?(?:\w+ )??\S+ (?:in \S+ )?to \S+(?: everywhere| in every file)?\.?"
)
_KIND = "(?:function|method|class|helper)"
_NEW_SYMBOL = re.compile(
    rf"{_KIND}s? (?:called |named )?`?(?P<after>(?<=`)[\w.]+|[\w.]+(?=\()|\w+_\w+|\w*[a-z][A-Z]\w*"
    r"|(?<=called )\w+|(?<=named )\w+|(?<=class )[A-Z]\w+)"
    r"|\b(?i:add|create|write|implement|define|and|an?) (?:an? |the |new )*`?"
    rf"(?P<before>[\w.]+(?=\()|(?<=`)\w+(?=` {_KIND})|(?:\w+_\w+|\w*[a-z][A-Z]\w*)(?= {_KIND}))"
)
_CHANGES_ONE = r"\b(?:(?:use|call)\b[^.]{0,40}\b(?:in|from)|make|change|update|have) (?:the )?"
_OPTION = re.compile(r"(?<![\w-])--[a-z][\w-]*", re.ASCII)


@dataclass
class Intent:
    brief: Briefed
    files: list[str] = field(default_factory=list)
    mentioned_files: list[str] = field(default_factory=list)  # as @path: to be shown
    new_files: list[str] = field(default_factory=list)
    symbols: list[tuple[str, Symbol]] = field(default_factory=list)
    words: frozenset[str] = frozenset()
    options: list[str] = field(default_factory=list)  # of a command line, as --verbose
    new_symbols: list[tuple[str, str]] = field(default_factory=list)  # the path may be empty
    also_changed: list[tuple[str, Symbol]] = field(default_factory=list)  # beside what is new
    rename: tuple[str, str, str] | None = None  # a path, its symbol and the new name
    may_rename: tuple[str, str, str] | None = None  # beside other changes; the reply will show
    tested: Target | None = None  # the definition that a new test is wanted for

    @property
    def repairs(self) -> bool:
        """Whether failing tests can show that it is done."""
        return self.brief.kind == "repair" or self.brief.job in ("fix", "conflict")

    @property
    def wants_tests(self) -> bool:
        return self.brief.job == "tests"

    @property
    def changes_tests(self) -> bool:
        names_one = not self.repairs and self.files and all(map(is_test_path, self.files))
        return bool(self.wants_tests or self.rename or names_one)

    @property
    def adds(self) -> bool:
        is_open = self.brief.kind == "change" and self.brief.job in ("", "feature", "large")
        return is_open or bool(self.new_symbols)

    @property
    def moves_files(self) -> bool:
        """Or deletes them. Removing a named function is an ordinary edit."""
        return self.brief.job == "files" and not self.symbols

    @property
    def keeps_behaviour(self) -> bool:
        return self.brief.job in ("rename", "wording", "refactor", "files") or bool(self.rename)

    @property
    def telling_words(self) -> list[str]:
        return sorted(word for word in self.words if word.lower() not in names.COMMON)


def read_intent(task: str, sources: Sources, brief: Briefed) -> Intent:
    tokens = names.tokens_in(task)
    intent = Intent(brief, words=frozenset(tokens), options=_OPTION.findall(task))
    intent.mentioned_files = names.mentions_in(task, sources)[0]
    intent.files = [path for path in names.files_in(task, sources) if not brief.forbids(path)]
    may_create = brief.kind == "change" and brief.job not in ("fix", "conflict")
    for token in (token for token in tokens if not names.files_named(token, sources)):
        if symbols := names.symbols_named(token, sources):
            intent.symbols += [found for found in symbols if not brief.forbids(found[0])]
        elif may_create and names.is_a_new_file(token, sources):
            intent.new_files.append(token)
    # Beside a named file, a plain word that is also a symbol elsewhere is just a word.
    if places := [path for path in intent.files + intent.new_files if not is_test_path(path)]:
        as_code = set(_AS_CODE.findall(task)) if intent.options else ()
        intent.symbols = [(p, s) for p, s in intent.symbols if p in places or s.name in as_code]
    if brief.job == "rename" or (brief.kind == "change" and _ONLY_A_RENAME.fullmatch(task)):
        intent.rename = _renaming(intent, task, sources, _NEW_NAME, _AS_CODE)
        if rename := intent.rename:
            intent.symbols = [(p, s) for p, s in intent.symbols if (p, s.name) == rename[:2]]
    elif intent.wants_tests:
        intent.tested = _tested(intent, sources)
    elif brief.kind != "answer":
        _read_new_code(intent, task, sources)
        if brief.kind == "change" and not intent.new_symbols:
            intent.may_rename = _renaming(intent, task, sources, _MAYBE_NEW_NAME)
    return intent


def _renaming(
    intent: Intent, text: str, sources: Sources, *patterns: re.Pattern[str]
) -> tuple[str, str, str] | None:
    """Only one name that exists and one that does not can be left to code."""
    fresh = (
        [name for name in dict.fromkeys(pattern.findall(text)) if not sources.definitions(name)]
        for pattern in patterns
    )
    new = next(filter(None, fresh), [])
    old = [(path, symbol) for path, symbol in intent.symbols if symbol.kind != "class"]
    old = old or intent.symbols
    if len(new) == 1 and len({symbol.bare_name for _, symbol in old}) == 1:
        return old[0][0], old[0][1].name, new[0]
    return None


def _read_new_code(intent: Intent, text: str, sources: Sources) -> None:
    classes = [(path, symbol) for path, symbol in intent.symbols if symbol.kind == "class"]
    files = [path for path in intent.files if language_of(path) and not is_test_path(path)]
    is_new = not intent.new_files and intent.brief.job not in ("fix", "wording", "conflict")
    for match in _NEW_SYMBOL.finditer(text) if is_new else ():
        name = (match["after"] or match["before"]).rpartition(".")[2]
        if name.lower() in names.COMMON or sources.definitions(name):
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


def _tested(intent: Intent, sources: Sources) -> Target | None:
    """The function that it names; else a class, or else the first definition of a named file."""
    named = sorted(intent.symbols, key=lambda found: found[1].kind == "class")
    named += [(p, s) for p in intent.files for s in sources.symbols(p) if s.kind != "class"]
    for path, symbol in named:
        if symbol.language.writes_tests and not is_test_path(path):
            return Target(path=path, symbol=symbol.name)
    return None
