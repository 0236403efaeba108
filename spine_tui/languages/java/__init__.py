"""Java."""

import re

from spine_tui.languages.language import Language

_FRAME = re.compile(r"(?<![\w$.])((?:[\w$]+\.)*)[\w$]+\.[\w$<>-]+\(([\w$-]+\.\w+):(\d{1,9})\)")
_SUREFIRE_SUMMARY = re.compile(r"\[ERROR\] {3}(?:\w+>)?([A-Z][\w$]*\.[\w$]+:\d\S*)")


class Java(Language):
    extensions = ".java"
    implicit_self = shares_folder = True
    test_names = "*Test *Tests"
    tests_folder = "src/main/", "src/test/"
    test_heading = r"@\w*Test\b"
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
