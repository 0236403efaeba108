"""The project's files and symbols that a text names, in any human language."""

import re
from pathlib import PurePosixPath

from spine_tui.languages.language import language_of, only_declares
from spine_tui.languages.sources import Sources
from spine_tui.languages.symbols import Symbol
from spine_tui.llm.images import is_image

_MAX_WORDS = 200
_MAX_PATH = 255
_TOKEN = r"[\w./-]*\w"
_MENTION = re.compile(r"(?<![A-Za-z\d_])@(?=\S)")
_DOCUMENTS = {".md", ".rst", ".txt", ".toml", ".yaml", ".yml", ".json", ".cfg", ".ini", ".html"}
# Words that describe any task, and so name nothing even where a symbol shares them.
COMMON = frozenset(
    """
    a all an and are as at be bug bugs but by check code do error fail failing fails file fix for
    from function get has if in is it main make method no not of ok on or pass please return
    returns run should so test tests that the this to when with wrong yes
    """.split()  # noqa: SIM905
)


def tokens_in(text: str) -> list[str]:
    """Chinese and Japanese put no space round a name, so the ASCII part of a word counts too."""
    words = [*dict.fromkeys(re.findall(_TOKEN, text))][:_MAX_WORDS]
    unspaced = (word for word in words if re.search(r"[\u0e00-\u0eff\u2e80-\ud7af]", word))
    parts = (part for word in unspaced for part in re.findall(_TOKEN, word, re.ASCII))
    return [*dict.fromkeys([*words, *parts])]


def files_in(text: str, sources: Sources) -> list[str]:
    named = (path for token in tokens_in(text) for path in files_named(token, sources))
    return [*dict.fromkeys([*mentions_in(text, sources)[0], *named])]


def files_named(token: str, sources: Sources) -> list[str]:
    name = token.removeprefix(f"{sources.root}/").removeprefix("./")
    if name in sources.paths:
        return [name]
    lower = name.lower()
    if lower in ("readme", "changelog"):
        return [path for path in sources.paths if PurePosixPath(path).stem.lower() == lower][:1]
    if "." not in name and "/" not in name:
        return []
    found = [path for path in sources.paths if f"/{path.lower()}".endswith(f"/{lower}")][:3]
    return found or sources.admit(name)


def mentions_in(text: str, sources: Sources) -> tuple[list[str], list[str]]:
    """The files given as `@path`, and the mentions that match nothing."""
    found, missing = list[str](), list[str]()
    for at in [*_MENTION.finditer(text)][:_MAX_WORDS]:
        rest = text[at.end() : at.end() + _MAX_PATH].removeprefix("./")
        ends = (n for n in range(len(rest), 0, -1) if not re.match(r"\.?\w", rest[n:], re.ASCII))
        word = re.split(r"[\s,;]", rest)[0].rstrip(".?!:)")
        if path := next((rest[:n] for n in ends if rest[:n] in sources.paths), None):
            found.append(path)
        elif files := [p for token in tokens_in(word)[:2] for p in files_named(token, sources)]:
            found.append(files[0])
        elif (
            "/" in word
            or language_of(word)
            or is_image(word)
            or PurePosixPath(word).suffix in _DOCUMENTS
        ):
            missing.append(word)
    return [*dict.fromkeys(found)], missing


def symbols_named(token: str, sources: Sources) -> list[tuple[str, Symbol]]:
    bare = token.rpartition(".")[2]
    if token.lower() in COMMON or not bare.isidentifier():
        return []
    found = sources.definitions(bare)
    found = [(path, symbol) for path, symbol in found if not only_declares(path)] or found
    return [(path, symbol) for path, symbol in found if symbol.name == token] or found[:3]


def is_a_new_file(token: str, sources: Sources) -> bool:
    """`Node.js` is a product, unless this project names its files like that."""
    if not re.fullmatch(r"\w[\w/-]+\.[a-z]{1,4}", token):
        return False
    suffix = PurePosixPath(token).suffix
    alike = [PurePosixPath(path).name for path in sources.paths if path.endswith(suffix)]
    if "/" in token or suffix in _DOCUMENTS:
        return True
    if suffix == ".js" and token[0].isupper():
        return any(name[0].isupper() for name in alike)
    return bool(alike) or (bool(language_of(token)) and (suffix != ".js" or not sources.code_paths))
