"""Restates a plain PowerShell command as the POSIX one with the same effects.

Only literal words, pipes, chains and redirections are understood. Anything else is uncertain.
"""

import re
import shlex

_TOKEN = re.compile(
    r"""[ \t]*(?:
        (?P<operator>\|\||&&|[|;\n])
      | (?P<redirection>2>&1|2?>>?)
      | (?: '(?P<single>[^'\u2018-\u201e]*)' | "(?P<double>[^"$`\u2018-\u201e]*)"
          | (?P<bare>[\w./\\*?=+~:-]+) )(?=[\s|;&]|$)
    )""",
    re.VERBOSE,
)
_MAX_CHARACTERS = 100_000
# Cmdlets with their aliases. PowerShell has many more aliases, so an unknown name is never trusted.
_CMDLETS = {
    "cat": "get-content gc cat type select-string sls test-path get-item gi resolve-path",
    "ls": "get-childitem gci ls dir",
    "cd": "set-location sl cd chdir",
    "echo": "write-output write-host echo get-location gl pwd get-date select-object select "
    "sort-object measure-object measure format-table ft format-list fl out-string out-null",
    "mkdir": "mkdir md",
    "rm": "remove-item ri rm del erase rd rmdir clear-content clc",
}
_AS_POSIX = {name: posix for posix, names in _CMDLETS.items() for name in names.split()}
_PROGRAMS = """
    cargo docker dotnet gh git go gradle make mvn mypy node npm npx pip pnpm pytest python python3
    rg ruff tsc uv yarn
    """.split()  # noqa: SIM905
_DRIVE = re.compile(r"(?:^|=)(?:\w+|-\w+):(?!//)")  # C:, Env:, HKLM:, and -Path:x


def as_posix(command: str) -> str | None:
    if len(command) > _MAX_CHARACTERS:
        return None
    command, at, program = command.replace("\r\n", "\n").strip(), 0, ""
    words: list[str] = []
    while at < len(command):
        if not (token := _TOKEN.match(command, at)):
            return None
        at, kind = token.end(), token.lastgroup or ""
        text = token[kind].replace("\\", "/")
        if kind in ("operator", "redirection"):
            program = program if kind == "redirection" else ""
            words.append(text)
        elif not program:
            name = text.lower().removesuffix(".exe")
            program = _AS_POSIX.get(text.lower()) or name * (name in _PROGRAMS)
            if not program or kind != "bare":
                return None
            words.append(program)
        elif _DRIVE.search(text) and (program in _CMDLETS or re.search(r"\b\w:/(?!/)", text)):
            return None
        elif not (program in _CMDLETS and kind == "bare" and text.startswith("-")):
            # A cmdlet expands `~` and `*` even inside quotes.
            words.append(text if re.fullmatch(r"[\w./*?~-]+", text) else _quoted(text))
    return " ".join(words)


def _quoted(text: str) -> str:
    return f"~/{shlex.quote(text[2:])}" if text.startswith("~/") else shlex.quote(text)
