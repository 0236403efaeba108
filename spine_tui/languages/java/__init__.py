"""Java."""

import re
from pathlib import PurePosixPath
from typing import ClassVar

from tree_sitter import Node

from spine_tui.languages.java import frameworks
from spine_tui.languages.language import Language
from spine_tui.languages.new_tests import NewTest, Read
from spine_tui.languages.nodes import text_of

_FRAME = re.compile(r"(?<![\w$.])((?:[\w$]+\.)*)[\w$]+\.[\w$<>-]+\(([\w$-]+\.\w+):(\d{1,9})\)")
_SUREFIRE_SUMMARY = re.compile(r"\[ERROR\] {3}(?:\w+>)?([A-Z][\w$]*\.[\w$]+:\d\S*)")


class Java(Language):
    extensions = ".java"
    implicit_self = shares_folder = names_file_after_class = True
    grammar_gaps: ClassVar = {
        r"(?:case |instanceof |[(,] ?)((?:\w+\.)+)(?=[A-Z]\w*\()": " ",  # of a record pattern
        r"\bcase (final |(?:[\w.]+(?: _|\([^()]*\)),\s*)+)": " ",
        r"\b(import module [\w.]+;)": " ",
        r"(?m)(?:[;}]|^)[ \t]*(super|this)(?=\()": "x",  # after other statements
        r"(@\w+ *)(?=\.\.\.)": " ",
    }
    stubs: ClassVar = {"method": "%s() {\n}", "class": "class %s {\n}"}
    declaration = (
        r"\bvar +%s *= *(?:new )?(?P<given>[A-Z][\w.]*(?:<[^;=\n]*>)?)"
        r"|\b(?P<type>[A-Z]\w*(?:<[^;=()\n]*>)?(?:\[\])*)(?:\.\.\.)? +%s *[;,=():]"
    )
    inheritance = (
        r"\b(?:class|interface|enum|record) (?P<child>\w+)[^;{}]*?"
        r"\b(?:extends|implements)\b(?P<parents>[^;{}]*)\{"
    )
    test_names = "*Test *Tests *TestCase"
    test_stems = r"(?-i:[a-z]IT|(^|/)Test[A-Z][^/]*)$"
    test_folders = r"(^|/)(tests?|src/(it|\w*test\w*))/"
    source_folders = r"(^|/)src/main/"
    tests_folder = "src/main/", "src/test/"
    test_heading = (
        r"@([\w.]+\.)?((?!Before|After)\w*Test|TestFactory|TestTemplate|Theory|Property)\b"
        r"|\bpublic void test\w*\(\)"
    )
    detects_tests = r"\borg\.(junit|testng)\b"
    outer_frame = r"^\[WARNING\]|: warning:"

    def places_in(self, line: str) -> list[tuple[str, int]]:
        """A frame has a bare file name, and its class's package gives the folders."""
        if frame := _FRAME.search(line):
            return [(frame[1].replace(".", "/") + frame[2], int(frame[3]))]
        places, owner = [], ""
        summary = _SUREFIRE_SUMMARY.match(line)  # `CartTest.total:12->check:30 expected...`
        for named, number in re.findall(
            r"(?:(\w+)[\w$]*\.)?[\w$]+:(\d{1,9})", summary[1] if summary else ""
        ):
            owner = named or owner
            places.append((f"{owner}.java", int(number)))
        return places[::-1]

    def test_title(self, header: str, name: str, definition: Node) -> tuple[str, ...]:
        """In TestNG, a class's annotation makes a test of each of its public methods."""
        owner = definition.parent.parent if definition.parent else None
        is_marked = owner and re.search(r"@Test\b", text_of(owner.children[0]))
        if is_marked and header.startswith("public void"):
            return tuple(name.split("."))
        return super().test_title(header, name, definition)

    def can_join(self, test_path: str, path: str, read: Read) -> bool:
        test, code = PurePosixPath(test_path), PurePosixPath(path)
        is_named_after = re.sub(r"^Test|Test(s|Case)?$", "", test.stem) == code.stem
        packages = {
            tuple(re.findall(rb"(?m)^package +([\w.]+)", read(p))) for p in (test_path, path)
        }
        return is_named_after and len(packages) == 1

    def first_words(self, test: NewTest) -> str:
        is_static = re.search(
            rf"\bstatic (?!void)[^=;(]* {re.escape(test.function)}\(", test.source
        )
        return "assertEquals" * bool(is_static)

    def write_test(self, test: NewTest) -> tuple[str, str]:
        return "", frameworks.file_with(test)
