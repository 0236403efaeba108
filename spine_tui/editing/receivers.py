"""Whose method a call means, as far as the declarations around it say."""

import re
from functools import cache, cached_property
from itertools import repeat

from spine_tui.languages.language import language_of
from spine_tui.languages.sources import Sources
from spine_tui.languages.symbols import Symbol

_LOOK_BACK = 400  # bytes
_OPERATOR = re.compile(r"(\??\.|->|::)\s*\Z")
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|(?<=\w)(::)?<[\w:, *&]*>|\{\}")
_CHAIN = re.compile(r"[\w$]+[#?!]*(?:\s*(?:\.|->|::)\s*[\w$]+[#?!]*)*(?=\s*\Z)")
_SELF = frozenset({"this", "self", "Self", "super"})
_POINTER = re.compile(r"(std::)?(\w+_ptr|make_\w+|optional|Box|Rc|Arc)<")
_NOT_A_TYPE = frozenset({"return", "delete", "else", "new", "throw", "case", "auto", "const"})


def receiver_before(source: bytes, start: int) -> tuple[list[str], str]:
    """Of `a.b(1).name`: `a` and `b#`, where `#` stands for brackets, and then the last `.`."""
    lead = source[max(0, start - _LOOK_BACK) : start].decode(errors="replace")
    lead = re.sub(r"(?m)(?<!:)//.*$", "", lead)
    if not (operator := _OPERATOR.search(lead)) or lead.endswith(("-> ", "..")):
        return [], ""
    lead, count = re.sub(r'"(\\.|[^"\\\n])*"', "String", lead[: operator.start()]), 1
    while count:
        lead, count = _BRACKETS.subn("#", lead)
    chain = _CHAIN.search(lead)
    return re.findall(r"[\w$]+#?", chain[0]) if chain else [], operator[1].lstrip("?")


class Receivers:
    def __init__(self, sources: Sources, home: str, target: Symbol) -> None:
        self._sources, self.home, self.target = sources, home, target
        self._language = target.language
        self._definitions = cache(lambda name: sources.definitions(name) if name else [])

    def has_the_method(self, path: str, start: int) -> bool:
        """False only where the name at this byte is known to be another type's."""
        source = self._sources.content(path)
        chain, operator = receiver_before(source, start)
        if not operator or (len(chain) == 1 and chain[0] in _SELF):
            return self._is_in_scope(path, start)
        if operator == "::" and chain and chain[-1][0].isupper():
            return self._is_ours(chain[-1].rstrip("#"))
        for distance, link in enumerate(reversed(chain)):
            if (declared := self._type_of(link.rstrip("#"), path, start)) is None:
                continue
            is_direct = not (distance or link.endswith("#") or _POINTER.match(declared))
            names = re.findall(r"\w+", declared.partition("<")[0] if is_direct else declared)
            found = (s for name in names if name != "new" for _, s in self._definitions(name))
            # What a function of the project's gives may be anything.
            is_open = any(distance or (s.kind != "class" and not _constructs(s)) for s in found)
            return is_open or any(map(self._is_ours, names))
        return True

    def _is_in_scope(self, path: str, start: int) -> bool:
        """Of a definition, or a call on the object itself."""
        if not self._language.inheritance:
            return True
        source, symbols = self._sources.content(path), self._sources.symbols(path)
        around = (s for s in symbols if s.whole.start_byte <= start < s.whole.end_byte)
        scopes = [part for symbol in around for part in symbol.name.split(".")]
        is_anonymous = any(b"new %s(" % name.encode() in source for name in self._family)
        name = self.target.bare_name
        has_another = any(
            s.bare_name == name and s.owner.rpartition(".")[2] in scopes for s in symbols
        )
        is_imported = re.search(rf"import static .*\b{self._owner}\.".encode(), source)
        is_ours = not self._family.isdisjoint(scopes)
        return is_ours or bool((is_anonymous or is_imported) and not has_another)

    def _type_of(self, name: str, path: str, start: int) -> str | None:
        """By the closest declaration above; or else any in the file, or in its classes' files."""
        if self._language.inheritance and name in self._family:
            return name
        pattern = re.compile(self._language.declaration.replace("%s", re.escape(name)), re.M)
        source = self._sources.content(path)
        owners = {symbol.owner for symbol in self._sources.symbols(path)} | {self._owner}
        classes = (s.source for owner in sorted(owners) for _, s in self._definitions(owner))
        for part, pick in ((source[:start], -1), *zip([source[start:], *classes], repeat(0))):
            found = pattern.finditer(part.decode(errors="replace"))
            types = [x[x.lastgroup or 0] for x in found if x[x.lastgroup or 0] not in _NOT_A_TYPE]
            if types:
                return types[pick] if len(types[pick]) > 1 or types[pick] == "[" else None
        is_a_type = self._language.inheritance and re.fullmatch(r"[A-Z]\w*[a-z]\w*|std", name)
        return name if is_a_type else None

    def _is_ours(self, name: str) -> bool:
        return name in self._family if self._language.inheritance else bool(self._definitions(name))

    @property
    def _owner(self) -> str:
        return self.target.owner.rpartition(".")[2]

    @cached_property
    def _family(self) -> set[str]:
        """The owner, the types whose method it overrides, and all that derive from those."""
        sources, language = self._sources, self._language
        texts = (
            sources.content(path).decode(errors="replace")
            for path in sources.code_paths
            if (other := language_of(path)) and other.family is language.family
        )
        links = [
            (found["child"], parent)
            for text in texts
            for found in re.finditer(language.inheritance, text)
            for parent in re.findall(r"\w+", re.sub(r"<[^<>]*>", "", found["parents"]))
        ]
        family = {self._owner}
        while more := {
            *(child for child, parent in links if parent in family),
            *(parent for child, parent in links if child in family and self._declares(parent)),
        }.difference(family):
            family |= more
        return family

    def _declares(self, name: str) -> bool:
        method = re.compile(rf"\b{re.escape(self.target.bare_name)}\s*[(<]")
        return any(method.search("\n".join(s.lines)) for _, s in self._definitions(name))


def _constructs(symbol: Symbol) -> bool:
    return symbol.owner.rpartition(".")[2] == symbol.bare_name
