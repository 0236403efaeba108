"""Reads allow and deny rules as people type them. Each is in force, or refused with the cause."""

import difflib
import re
import shlex
import shutil
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Literal

from spine_tui.policy.errors import PolicyError
from spine_tui.policy.shell.programs import look_up

_Kind = Literal["command", "read", "write"]
# Our own tools and those of other agents, without case or underscores.
_SHELLS = {"bash", "shell", "runshellcommand"}
_READERS = {"read", "readfile", "view", "grep", "glob", "ls", "recall", "notebookread"}
_WRITERS = {"edit", "editfile", "write", "writefile", "multiedit", "notebookedit", "replacesymbol"}
_UNRULED = {"webfetch", "websearch", "spawnagent", "askuser", "injectcontext", "revertchanges"}
_TOOLS = _SHELLS | _READERS | _WRITERS | _UNRULED
_ALSO_PROGRAMS = {"bash", "grep", "ls", "view"}
_SHOW_FILES = {"cat", "head", "tail", "less", "more", "*"}
_FORMS = "A rule is a command such as `git push *`, Read(PATH), Edit(PATH) or `mcp SERVER TOOL`"
_CALL = re.compile(r"([\w-]+) ?\((.*)\)")
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_SEVERAL = re.compile(r", |\*,\w|\)[,; ]+[\w-]+\(")
_OPERATOR = re.compile(r"[;&|<>]+")
# What word processors and web pages put into copied text. Zero-width characters are dropped.
_PASTED = str.maketrans("‘’“”＊", "''\"\"*", "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff")


class RuleError(PolicyError):
    pass


@dataclass(frozen=True)
class Rules:
    allow: tuple[str, ...] = ()  # commands
    deny: tuple[str, ...] = ()
    unreadable: tuple[str, ...] = ()  # paths, which cannot be changed either
    unwritable: tuple[str, ...] = ()


def parse_rules(allow: Iterable[str] = (), deny: Iterable[str] = ()) -> Rules:
    found: dict[str, list[str]] = {field.name: [] for field in fields(Rules)}
    for typed, denies in [*((rule, False) for rule in allow), *((rule, True) for rule in deny)]:
        try:
            for kind, pattern in _read(plain(typed), denies):
                if not denies and kind != "command":
                    raise RuleError("file tools need no allow rule, and never leave the project")
                name = {"read": "unreadable", "write": "unwritable"}.get(kind)
                found[name or ("deny" if denies else "allow")].append(pattern)
        except RuleError as error:
            raise RuleError(f"the rule {typed!r} cannot be used: {error}") from None
    return Rules(**{name: tuple(dict.fromkeys(rules)) for name, rules in found.items()})


def plain(text: str) -> str:
    """The text as it looks."""
    text = unicodedata.normalize("NFC", text).translate(_PASTED)
    return re.sub(r"[^\S\r\n]", " ", text).strip()


def describe_character(character: str) -> str:
    return f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()


def _read(rule: str, denies: bool) -> Iterator[tuple[_Kind, str]]:
    if not rule:
        raise RuleError("it is empty")
    if "\n" in rule or _SEVERAL.search(_QUOTED.sub("", rule)):
        raise RuleError("it holds several rules. Make each an item of a list")
    if odd := next((c for c in rule if not c.isprintable()), None):
        raise RuleError(f"it holds {describe_character(odd)}. Type it again")
    first, _, rest = rule.partition(" ")
    if call := _CALL.fullmatch(rule):
        yield from _tool(call[1], call[2].strip(), denies)
    elif re.match(r"[\w-]+\(", rule):
        raise RuleError(f"it does not end at its closing bracket. {_FORMS}")
    elif first.lower() == "mcp" or re.fullmatch(r"[^\W_][\w.-]*__[\w.*-]+", rule):
        yield "command", _mcp(rule)
    elif rule == "bash":
        raise RuleError("write `*` for every command, or `bash *` for that program")
    elif first == "bash" and rest != "*" and look_up(rest.partition(" ")[0], []):
        yield from _command(rest, denies)  # our tool's name, then its command
    elif first not in _ALSO_PROGRAMS and _tool_name(first.partition(":")[0]) in _TOOLS:
        name, _, attached = first.partition(":")
        yield from _tool(name, f"{attached} {rest}".strip(), denies)
    elif "_" in first and difflib.get_close_matches(_tool_name(first), _TOOLS, 1, 0.85):
        raise RuleError(f"there is no tool `{first}`. {_FORMS}")
    else:
        yield from _command(rule, denies)
        yield from (("read", _path(path)) for path in (_paths_meant(rule) if denies else ()))


def _tool_name(name: str) -> str:
    return re.sub("[_-]", "", name).casefold()


def _tool(name: str, given: str, denies: bool) -> Iterator[tuple[_Kind, str]]:
    tool = _tool_name(name)
    if tool in _SHELLS:
        yield from _command(given or "*", denies, has_prefixes=True)
    elif tool in _READERS | _WRITERS and given not in ("", "*", "**"):
        if re.match(r"\w+ ?[=:] ?[\"']", given):
            raise RuleError(f"give the path alone, as in {name}(secrets/**)")
        yield "read" if tool in _READERS else "write", _path(given)
    elif tool in _WRITERS:
        yield "write", "*"
    elif tool in _READERS:
        raise RuleError(f"name the paths, as in {name}(secrets/**)")
    else:
        raise RuleError(f"no rule applies to a tool `{name}`. {_FORMS}")


def _mcp(rule: str) -> str:
    words = rule.split()[1:] if " " in rule else re.sub("(?i)^mcp(__|$)", "", rule).split("__", 1)
    server, tool, *arguments = [*filter(None, words), "*", "*"]
    if {*arguments} - {"*"}:
        raise RuleError("it can name a server and a tool, but no arguments")
    return f"mcp {server} {tool} *"


def _command(rule: str, denies: bool, *, has_prefixes: bool = False) -> Iterator[tuple[_Kind, str]]:
    words = _words(rule)
    if dash := re.search(r"(?:^| )-?([‐-―−])", rule):
        raise RuleError(f"it holds {describe_character(dash[1])}. Type `-` or `--`")
    program = words[0] if words else ""
    if program in ("", "$", "!", "-") or program.startswith("^"):
        raise RuleError(f"it does not begin with a program. {_FORMS}")
    if not re.search("[/.]", program) and not program.isascii() and (len(words) > 1 or not denies):
        odd = next(c for c in program if not c.isascii())
        raise RuleError(f"the program's name holds {describe_character(odd)}. Type it again")
    if "*" in rule and (any(map(_OPERATOR.fullmatch, words[1:])) or ("=" in program and words[1:])):
        raise RuleError("each part of a command is judged by itself. Give each a rule of its own")
    if not denies and program.removesuffix(":*").isalpha() and program.lower() != program:
        yield from _command(
            rule.replace(program, program.lower(), 1), False, has_prefixes=has_prefixes
        )
    # Other agents write `touch:*` for `touch *`, but `npm run test:*` names a family of scripts.
    if rule.endswith(":*") and len(rule) > len(":*"):
        is_family = words[-2:-1] in (["run"], ["run-script"], ["yarn"], ["rake"])
        if denies or has_prefixes or not is_family:
            yield "command", f"{rule.removesuffix(':*').rstrip()} *"
        if not (denies or is_family):
            return
    yield "command", rule


def _words(rule: str) -> list[str]:
    lexer = shlex.shlex(rule, posix=True, punctuation_chars=";&|<>")
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        return [*lexer]
    except ValueError:
        raise RuleError("it has a quote that is not closed, or ends with a backslash") from None


def _paths_meant(rule: str) -> list[str]:
    """Who denies `.env`, or `cat .env`, wants that file unread by any means."""
    program, *arguments = words = _words(rule)
    if rule.endswith(":*") or any(map(_OPERATOR.fullmatch, words)):
        return []
    if program in _SHOW_FILES:
        return [word for word in arguments if word.strip("*") and not re.match(r"-|\d+$", word)]
    name = program.strip("*").lower()
    if look_up(name, []) or ("/" not in name and shutil.which(name)) or not name:
        return []
    if not arguments:
        return [rule if "\\" in rule else program]
    # A name with spaces, unless the rest reads as a script's arguments.
    return [rule] if re.fullmatch(r"[^*]+ [^-* ][^ ]*[./][^ ]*", rule) else []


def _path(given: str) -> str:
    path = given[1:-1] if given[0] == given[-1] in "'\"" and len(given) > 2 else given
    if "\\" in path:
        raise RuleError("write a path with `/`, and without escapes")
    if path.startswith("!") or "$" in path[:1]:
        raise RuleError("a path cannot begin with `!` or a variable")
    if "|" in path or path.count("{") != path.count("}"):
        raise RuleError("give one path to a rule, or alternatives as {a,b}")
    return path.removesuffix(":*") + "*" * path.endswith(":*")
