"""Reads the output of `node --test`: TAP up to Node 22, and the spec reporter since."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from spine_tui.checks.explain import CUT_SHORT, Explainer
from spine_tui.checks.project_files import read_start
from spine_tui.checks.runners.javascript import javascript_failure
from spine_tui.checks.runners.report import Report

_TAP_RESULT = re.compile(r"( *)(not )?ok \d+ - (.*?)( # (?:SKIP|TODO).*)?")
_SPEC_RESULT = re.compile(r"( *)([✔✖﹣⚠▶]) (.*?)(?:( \([\d.]+ms\))( # .*)?)?")
_SUMMARY = re.compile(r"^[#ℹ] pass \d+$", re.MULTILINE)
_SCRIPT = re.compile(r".*\.[cm]?[jt]s")


@dataclass
class _Test:
    names: list[str]
    passed: bool
    error: str = ""


def parse_node(output: str, explainer: Explainer) -> Report | None:
    output = explainer.without_root(output)
    if re.search(r"^# Subtest: |^# pass \d+\n# fail \d+\n# cancelled", output, re.MULTILINE):
        tests = _read_tap(output.splitlines())
    elif re.search(r"^ℹ pass \d+$|^ *[✔✖] .* \(\d+\.\d+ms\)$", output, re.MULTILINE):
        tests = _read_spec(output)
    else:
        return None
    report = Report(finished=bool(_SUMMARY.search(output)))
    for test in tests:
        test_id = " > ".join(test.names)
        # A file stands in for its tests when it reported none.
        source = read_start(explainer.root / test_id) if _SCRIPT.fullmatch(test_id) else ""
        has_tests = bool(re.search(r"^(await )?(test|it|describe|suite)\(", source, re.MULTILINE))
        if test.passed and has_tests:
            report.failures.append(explainer.failure(test_id, CUT_SHORT, is_test=False))
        elif test.passed:
            report.passed_ids.append(test_id)
        else:
            failure = javascript_failure(test_id, test.error, explainer, is_test=not source)
            report.failures.append(failure)
    return report


def _read_tap(lines: list[str]) -> list[_Test]:
    tests: list[_Test] = []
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
                error = "\n".join(printed) if "exitCode" in fields else ""
                names = [*groups[:depth], _unescape(result[3])]
                tests.append(_Test(names, not result[2], error or _tap_error(fields)))
            previous_depth, printed = depth, []
    return tests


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


def _read_spec(output: str) -> list[_Test]:
    tree, _, recap = output.partition("\n✖ failing tests:\n")
    errors: dict[str, list[str]] = {}
    for block in re.split(r"^(?:test at .*\n)?(?=✖ )", recap, flags=re.MULTILINE):
        title, _, error = block.partition("\n")
        if result := _SPEC_RESULT.fullmatch(title):
            errors.setdefault(result[3], []).append(error)

    tests: list[_Test] = []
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
            tests.append(_Test([*groups, name], mark == "✔", error))
        printed = []
    return tests
