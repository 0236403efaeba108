"""Java."""

from spine_tui.languages.language import Language


class Java(Language):
    extensions = ".java"
    implicit_self = shares_folder = True
    test_names = "*Test *Tests"
    tests_folder = "src/main/", "src/test/"
    test_heading = r"@\w*Test\b"
    detects_tests = r"\borg\.(junit|testng)\b"
