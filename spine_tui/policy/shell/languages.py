"""Reads the small programs that are passed as arguments: sed, awk, SQL and one-liners."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from spine_tui.policy.effects import Effect, most_restrictive
from spine_tui.policy.shell.words import UNKNOWN


@dataclass(frozen=True)
class Finding:
    effect: Effect = Effect.READ
    scripts: tuple[str, ...] = ()  # shell commands that it runs
    paths: tuple[str, ...] = ()


_SED_ADDRESS = re.compile(
    r"(?:[\s;{}!,~+$\d\0]|/(?:\\.|\[[^\]\n]{1,40}\]|[^/\\])*+/[IM]*"
    r"|\\(.)(?:\\.|(?!\1).)*+\1[IM]*)*+"
)
_SED_COMMAND = re.compile(
    r"""[sy](?P<mark>.)(?:\\.|\[[^\]\n]{1,40}\]|(?!(?P=mark)).)*+(?P=mark)
          (?P<replacement>(?:\\.|(?!(?P=mark)).)*+)(?P=mark)(?P<flags>[gpiImMe\d\ ]*)
      | (?P<verb>[wWrRe])\ *(?P<argument>[^\n]*)
      | [aic](?:\\.|[^\n])*+ | \#[^\n]* | [:btT][^;\n]* | [dDgGhHlnNpPqQxzF=]""",
    re.VERBOSE | re.DOTALL,
)


def _sed(code: str) -> Finding:
    effects, scripts, paths, at = [Effect.READ], [], [], 0
    while (address := _SED_ADDRESS.match(code, at)) and address.end() < len(code):
        command = _SED_COMMAND.match(code, address.end())
        if command is None:
            effects.append(Effect.EXECUTE)
            break
        if command["verb"] == "e" or "e" in (command["flags"] or ""):
            effects.append(Effect.EXECUTE)
            scripts.append(command["argument"] or command["replacement"] or "")
        elif command["verb"]:
            effects.append(Effect.WRITE if command["verb"] in "wW" else Effect.READ)
            paths.append(command["argument"])
        at = command.end()
    if code.startswith(UNKNOWN) and not code.strip(UNKNOWN):
        effects.append(Effect.EXECUTE)
    return Finding(most_restrictive(effects), tuple(scripts), tuple(paths))


_STRING = r'(?<!\\)"((?:\\.|[^"\\])*+)"'
# A slash starts a regular expression only where a value is expected.
_AWK_LITERAL = re.compile(rf"{_STRING}|(?:^|(?<=[~(,!&|{{}};=\n]))[ \t]*+/(?:\\.|[^/\\\n])*+/|#.*")


def _awk(code: str) -> Finding:
    bare = _AWK_LITERAL.sub('""', code.replace("\\\n", ""))
    if re.search(r"\bsystem\b|(?<!\|)\|(?!\|)|@", bare) or code == UNKNOWN:
        ran = re.findall(rf"(?:system ?\(|\|) ?{_STRING}|{_STRING} ?\| ?getline", code)
        return Finding(Effect.EXECUTE, scripts=tuple(a or b for a, b in ran))
    named = tuple(re.findall(rf"[<>] ?{_STRING}", code))
    if any(path.startswith("/inet") for path in named):
        return Finding(Effect.NETWORK)
    for statement in re.findall(r"\bprintf?\b(?:,\s*|[^;}\n])*+", bare):
        if _redirects(statement) and set(named) not in ({"/dev/stderr"}, {"/dev/stdout"}):
            return Finding(Effect.WRITE, paths=named or (UNKNOWN,))
    if re.search(r"\bgetline\b.{0,200}<|\bARGV\b", bare):
        return Finding(paths=(*named, UNKNOWN))
    return Finding()


def _redirects(statement: str) -> bool:
    """Inside parentheses, awk's `>` compares."""
    depth = 0
    for character in statement:
        depth += (character == "(") - (character == ")")
        if character == ">" and depth <= 0:
            return True
    return False


_SQL_LITERAL = re.compile(r"'[^']*+'|--[^\n]*|/\*(?!!)(?:(?!\*/).)*+(?:\*/)?", re.DOTALL)
_SQL_DESTROYS = re.compile(
    r"\b(?:drop\s|truncate\s(?!\()|delete\s+(?:\w+\s+)?from\b)|^\.restore"
    r"|^update\b(?!.*\bwhere\b)",
    re.DOTALL,
)
_SQL_READS = re.compile(
    r"(?:select|with|explain|show|describe|values)\b(?!.*\b(?:insert|update|into|writefile)\b)"
    r"|pragma\s+(?:\w+_(?:info|list|check|xinfo)\b|\w+$(?<!optimize)(?<!vacuum)(?<!checkpoint))"
    r"|\.(?:tables|schema|fullschema|indexes|indices|dump|databases|dbinfo|headers?|mode|width"
    r"|separator|show|help|quit|exit)\b|\\[dlx]|$",
    re.DOTALL,
)
_SQL_RUNS = re.compile(
    r"^\.(?:sh|sy|rea|lo|ex(?:c))|^\.\w+\s+[\"']?\||^\\(?:!|i)|^(?:source|system)\b"
    r"|\b(?:load_extension|edit)\s*\(|\b(?:to|from)\s+program\b|^\0"
)


def _sql(code: str) -> Finding:
    statements = re.split(r";|\n(?=[.\\])", re.sub(r"(?m)^([.\\].*)", r"\1;", code))
    scripts = tuple(
        m[1] for s in statements if (m := re.match(r"\s*(?:\.shell|\.system|\\!)(.*)", s))
    )
    bare = re.sub(r"(?m)^[ \t]*+([.\\].*)", r";\1;", _SQL_LITERAL.sub(" ", code).lower())
    effects = [_sql_statement(statement.strip()) for statement in bare.split(";")]
    opens_files = re.search(r"\b(?:attach|readfile|writefile|vacuum)\b|;\.(?:o|im|ba|sa|cl)", bare)
    return Finding(most_restrictive(effects), scripts, (UNKNOWN,) if opens_files else ())


def _sql_statement(statement: str) -> Effect:
    if _SQL_DESTROYS.search(statement):
        return Effect.DESTRUCTIVE
    if _SQL_RUNS.search(statement):
        return Effect.EXECUTE
    return Effect.READ if _SQL_READS.match(statement) else Effect.WRITE


_CODE_DESTROYS = re.compile(
    r"\b(?:rmtree|os\.(?:remove|removedirs|rmdir)|unlink(?:Sync)?|rm(?:dir)?Sync|fs\.rm|rm_rf?"
    r"|File\.delete|drop(?:Database|_all)?|delete(?:Many|One))\s*\(|\bunlink\s+[$@<\"'g]"
    r"|\bFileUtils\.rm|(?i:\b(?:drop|truncate)\s+(?:table|database)\b)"
)
_CODE_RUNS = re.compile(
    r"\b(?:system|popen|exec(?:Sync)?|run|call) ?\(? ?(?:\[([^\]]{0,500})|(['\"])(.{0,500}?)\2)"
)


def _code(code: str) -> Finding:
    """A general language can do anything; all we look for is a plain sign of deletion."""
    ran = (re.sub("[,'\"]", " ", listed) or line for listed, _, line in _CODE_RUNS.findall(code))
    scripts = tuple(script for script in ran if re.fullmatch(r"[\w\s./*~=-]+", script))
    return Finding(Effect.DESTRUCTIVE if _CODE_DESTROYS.search(code) else Effect.READ, scripts)


READERS: dict[str, Callable[[str], Finding]] = {
    "sed": _sed,
    "awk": _awk,
    "sql": _sql,
    "code": _code,
    "shell": lambda code: Finding(scripts=(code,)),
}
