"""Rust."""

from spine_tui.languages.language import Language


class Rust(Language):
    extensions = ".rs"
    tests_folder = r"(^|/)src(/.*)?$", r"\1tests"
