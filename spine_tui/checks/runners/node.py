"""`node --test` (TAP up to Node 22, the spec reporter since), and JavaScript's errors."""

import re
from collections.abc import Iterator
from itertools import filterfalse, takewhile

from spine_tui.checks.explain import CUT_SHORT, Output
from spine_tui.checks.project_files import read_start
from spine_tui.checks.results import Failure, Frame
from spine_tui.checks.runner import Report, Runner

_TAP_RESULT = re.compile(r"( *)(not )?ok \d+ - (.*?)( # (?:SKIP|TODO).*)?")
_SPEC_RESULT = re.compile(r"( *)([✔✖﹣⚠▶]) (.*?)(?:( \([\d.]+ms\))( # .*)?)?")
_SUMMARY = re.compile(r"^[#ℹ] pass \d+$", re.MULTILINE)
_STACK_LINE = re.compile(r"^\s*(at .*(:\d+|<anonymous>|index \d+|native)\)?( \{)?$|❯ )")
_SOURCE_LINE = re.compile(r"^\s*(>? *\d+ *\||\||Plugin: |File: )")
_ERROR_LINE = re.compile(r"^\s*\w*Error\b.*:")
_TIMED_OUT = re.compile(r"Exceeded timeout of|(Test|Hook|test) timed out (in|after)")
_SCRIPT = re.compile(r".*\.[cm]?[jt]s")
_DECLARES_TESTS = re.compile(r"^(await )?(test|it|describe|suite)\(", re.MULTILINE)

_Tests = Iterator[tuple[list[str], str | None]]  # each one's names, and its error if it failed


class Node(Runner):
    def read(self, output: Output) -> Report | None:
        text = output.without_root(output.text)
        if re.search(r"^# Subtest: |^# pass \d+\n# fail \d+\n# cancelled", text, re.MULTILINE):
            tests = _read_tap(text.splitlines())
        elif re.search(r"^ℹ pass \d+$|^ *[✔✖] .* \(\d+\.\d+ms\)$", text, re.MULTILINE):
            tests = _read_spec(text)
        else:
            return None
        report = Report(finished=bool(_SUMMARY.search(text)))
        for names, error in tests:
            test_id = " > ".join(names)
            # A file stands in for its tests when it reported none.
            source = read_start(output.root / test_id) if _SCRIPT.fullmatch(test_id) else ""
            if error is not None:
                report.failures += [javascript_failure(test_id, error, output, is_test=not source)]
            elif _DECLARES_TESTS.search(source):
                report.failures.append(output.failure(test_id, CUT_SHORT, is_test=False))
            else:
                report.passed_ids.append(test_id)
        return report

    def crash(self, ending: str, output: Output) -> tuple[str, tuple[Frame, ...]] | None:
        has_stack = re.search(r"^ +at .*:\d+:\d+\)?$", ending, re.MULTILINE)
        return _error(ending, output) if has_stack and not output.timed_out else None


def _error(text: str, output: Output) -> tuple[str, tuple[Frame, ...]]:
    """An error's own words and its frames, from text that also has a stack and quoted source."""
    lines = text.strip("\n").splitlines()
    start = next((index for index, line in enumerate(lines) if _ERROR_LINE.match(line)), 0)
    stack = next((index for index, line in enumerate(lines) if _STACK_LINE.match(line)), len(lines))
    words = filterfalse(_SOURCE_LINE.match, lines[start if start < stack else 0 : stack])
    # Babel puts a syntax error's position at the end of its message.
    text = re.sub(r"(\.\w+): .*\((\d+):\d+\)$", r"\1:\2", text, flags=re.MULTILINE)
    return "\n".join(words), output.frames_in(text)[::-1]


def javascript_failure(test_id: str, text: str, output: Output, *, is_test: bool) -> Failure:
    error, frames = _error(text, output)
    timed_out = bool(_TIMED_OUT.search(error))
    return output.failure(test_id, error, frames, timed_out=timed_out, is_test=is_test)


def _read_tap(lines: list[str]) -> _Tests:
    groups: list[str] = []
    printed: list[str] = []
    previous_depth = 0
    unread = iter(lines)
    for line in unread:
        if heading := re.fullmatch(r"( *)# Subtest: (.*)", line):
            groups[len(heading[1]) // 4 :] = [_unescape(heading[2])]
        elif line.startswith("# "):
            printed.append(_unescape(line[2:]))
        elif result := _TAP_RESULT.fullmatch(line):
            depth = len(result[1]) // 4
            fields = _tap_fields(unread, result[1] + "  ")
            is_group = depth < previous_depth or fields.get("type") == "suite"
            own_failure = result[2] and fields.get("failureType") != "subtestsFailed"
            if not result[4] and (own_failure or not is_group):
                error = "\n".join(printed) * ("exitCode" in fields) or _tap_error(fields)
                yield [*groups[:depth], _unescape(result[3])], error if result[2] else None
            previous_depth, printed = depth, []


def _unescape(text: str) -> str:
    return re.sub(r"\\([#\\])", r"\1", text)


def _tap_fields(lines: Iterator[str], indent: str) -> dict[str, str]:
    """Node's block looks like YAML, but quotes its strings as JavaScript does."""
    fields: dict[str, list[str]] = {}
    value: list[str] = []
    for line in takewhile(lambda line: line != f"{indent}...", lines):
        if entry := re.fullmatch(rf"{indent}(\w+): ?(?:\|-|(['\"`]?)(.*)\2)", line):
            value = fields[entry[1]] = [entry[3] or ""]
        else:
            value.append(line.strip())
    return {name: "\n".join(value).strip() for name, value in fields.items()}


def _tap_error(fields: dict[str, str]) -> str:
    stack = fields.get("stack") or fields.get("location", "")
    message = ": ".join(filter(None, [fields.get("name"), fields.get("error")]))
    return "\n".join([message, *(f"at {line}" for line in stack.splitlines())])


def _read_spec(output: str) -> _Tests:
    tree, _, recap = output.partition("\n✖ failing tests:\n")
    errors: dict[str, list[str]] = {}
    for block in re.split(r"^(?:test at .*\n)?(?=✖ )", recap, flags=re.MULTILINE):
        title, _, error = block.partition("\n")
        if result := _SPEC_RESULT.fullmatch(title):
            errors.setdefault(result[3], []).append(error)

    groups: list[str] = []
    printed: list[str] = []
    for line in tree.splitlines():
        if not (result := _SPEC_RESULT.fullmatch(line)):
            printed.append(line)
            continue
        depth, mark, name = len(result[1]) // 2, result[2], result[3]
        closes_group = groups[depth : depth + 1] == [name]
        groups[depth:] = [name] if mark == "▶" and not result[4] else []
        error = errors[name].pop(0) if mark == "✖" and errors.get(name) else ""
        if mark in "✔✖" and not result[5] and (error or not closes_group):
            if error.strip() == "'test failed'":  # the file crashed, and said why beforehand
                error = "\n".join(printed)
            yield [*groups, name], error if mark == "✖" else None
        printed = []
