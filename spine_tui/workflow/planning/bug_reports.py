"""What a bug report quotes: code that can be run, and values that a test may use. Pure."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from tree_sitter import Node

from spine_tui.checks.results import Failure
from spine_tui.languages.language import Language
from spine_tui.languages.nodes import descendants, is_comment, text_of

_MAX_REPORT, _MAX_EXAMPLE = 4000, 600  # characters
_CALL = re.compile(r"(?<![\w.`])[^\W\d][\w.]*[(`]")
_QUOTES = re.compile(r"""[`"']\S|\w\(|^ {4}\S""", re.MULTILINE)
_PRINTS = re.compile(r"(?s)(?:print|console\.log)\((.*)\);?")
_LITERALS = ("true", "false", "none", "null", "nil", "integer", "float", "number", "int_literal")
_WANTS_AN_ERROR = re.compile(
    r"(?i)\b(should|must|ought|expect(ed)?|want(ed)?) ((?!(not?|never|but|got|get) )\w+ ){0,3}"
    r"`?(raise|throw|reject|refuse|\w*(error|exception)\b)"
)
_DEMANDS_AN_ERROR = re.compile(
    r"(?<!not\.)\b(raises|assert(Raises|Throws)\w*|throws|toThrow\w*)\(|\.rejects\b"
)
_TAKES_A_LABEL = re.compile(r"\w+\.(throws|rejects)")  # a string there only describes the test
_ENOUGH_WORDS = 3  # of an error's message, to tell that the report means that one


def quotes_something(report: str) -> bool:
    return bool(_QUOTES.search(report))


def examples(report: str, language: Language) -> Iterator[list[str]]:
    """Each as its statements, of which the last calls something with an argument."""
    report = report[:_MAX_REPORT]
    quoted = [*_quoted(report)]
    for code in dict.fromkeys([*quoted, *_calls(report, language)]):
        root = language.parse(f"{code}\n".encode())
        nodes = [node for node in root.named_children if not is_comment(node)]
        if nodes and len(code) <= _MAX_EXAMPLE and not root.has_error and _is_a_use(nodes[-1]):
            *setup, last = map(text_of, nodes)
            yield [*setup, printed[1] if (printed := _PRINTS.fullmatch(last)) else last.rstrip(";")]


def _quoted(report: str) -> Iterator[str]:
    for block in MarkdownIt().parse(report):
        if block.type in ("fence", "code_block"):
            typed = re.findall(r"(?m)^(?:>>>|\.\.\.|>) (.*)", block.content)
            yield "\n".join(typed) or block.content.strip("\n")
        yield from (each.content for each in block.children or () if each.type == "code_inline")


def _calls(report: str, language: Language) -> Iterator[str]:
    """Those in running text: the longest that parses, from each name that a bracket follows."""
    free_from = 0
    for start in (found.start() for found in _CALL.finditer(report)):
        line = report[start : start + _MAX_EXAMPLE].partition("\n")[0]
        for end in [found.end() for found in re.finditer("[)`]", line)][::-1] * (
            start >= free_from
        ):
            root = language.parse(f"{line[:end]}\n".encode())
            nodes = root.named_children
            if not root.has_error and len(nodes) == 1 and _is_a_use(nodes[0]):
                free_from = start + end
                yield line[:end]
                break


def _is_a_use(statement: Node) -> bool:
    """`reset()` alone only names a function."""
    inner = statement.named_children[:1] if statement.type.endswith("statement") else [statement]
    given = (node.child_by_field_name("arguments") for node in descendants(statement))
    is_call = any("call" in node.type for node in inner)
    return is_call and any(each and each.named_child_count for each in given)


def values_in(node: Node) -> Iterator[Node]:
    """Its strings, numbers and the like, apart from an assertion's message."""
    arguments = node.child_by_field_name("arguments")
    message = arguments.named_children[2:] if arguments else []
    message += node.named_children[1:] * (node.type == "assert_statement")
    pending = [node]
    while pending:
        if (current := pending.pop()) in message and "string" in current.type:
            continue
        is_text = "string" in current.type and not current.named_child_count
        if current.type in _LITERALS or (is_text and not current.type.endswith(("start", "end"))):
            yield current
        pending += reversed(current.named_children)


def has_value(report: str, value: Node) -> bool:
    if value.type in _LITERALS:
        return bool(re.search(rf"(?i)(?<![\w.]){re.escape(text_of(value))}(?!\.?\w)", report))
    return _plain(text_of(value)) in _plain(report)


def wants_an_error(report: str) -> bool:
    return bool(_WANTS_AN_ERROR.search(" ".join(report.split())))


def demands_wanted_error(report: str, statement: Node) -> bool:
    """Whether it expects the error that the report asks for, with only the report's values."""
    code = text_of(statement)
    kinds = re.findall(r"\w+(?:Error|Exception)\b", code)
    values = (value for value in values_in(statement) if not _is_a_label(value))
    return (
        wants_an_error(report)
        and bool(_DEMANDS_AN_ERROR.search(code))
        and all(kind in report for kind in kinds)
        and all(has_value(report, value) for value in values)
    )


def _is_a_label(value: Node) -> bool:
    call = value.parent and value.parent.parent and value.parent.parent.parent
    callee = call and call.child_by_field_name("function")
    return bool(callee and "string" in value.type and _TAKES_A_LABEL.fullmatch(text_of(callee)))


def _plain(text: str) -> str:
    """A test may quote, escape and space a text in another way."""
    return re.sub(r"""\\[nt]|[\s\\"'`]""", "", text)


def names_error(report: str, failure: Failure) -> bool:
    kind, _, said = failure.message.partition(": ")
    kind, words = kind.rpartition(".")[2], re.findall(r"\w+", said.lower())
    told = " ".join(re.findall(r"\w+", report.lower()))
    runs = (words[at : at + _ENOUGH_WORDS] for at in range(len(words) - _ENOUGH_WORDS + 1))
    is_named = kind != "Error" and kind in re.findall(r"\w+", report)
    return is_named or any(" ".join(run) in told for run in runs)
