"""A new Java test, for the framework that the project's tests or its build name."""

import re
from pathlib import PurePosixPath

from spine_tui.languages.new_tests import NewTest, before_last, indented, nearest, with_lines

_BUILD_FILES = "pom.xml", "build.gradle", "build.gradle.kts"
_JUNIT_5 = "org.junit.jupiter.api.Test", "org.junit.jupiter.api.Assertions"
_FRAMEWORKS = {  # by a sign of each: its annotation and its assertions
    r"jupiter|useJUnitPlatform": _JUNIT_5,
    r"(?i)testng": ("org.testng.annotations.Test", "org.testng.Assert"),
    r"junit\.framework": ("", "junit.framework.Assert"),
    r"org\.junit\.|junit:junit|>junit<": ("org.junit.Test", "org.junit.Assert"),
}
_UTILITIES = r"\b(?:(?:Array|Linked)?List|(?:Hash|Tree)?(?:Map|Set)|Arrays|Collections|Optional)\b"


def file_with(test: NewTest) -> str:
    annotation, assertions = _framework(test)
    step, public = test.step("    "), "public " * (annotation != _JUNIT_5[0])
    name = test.unused(f"test{test.function[:1].upper()}{test.function[1:]}", "More")
    opening = "@Test\n" * bool(annotation) + f"{public}void {name}() throws Exception {{"
    text = test.before or _start(test, public, is_annotated=bool(annotation))
    imports = [f"import {annotation};"] * bool(annotation) + _imports(test, text, assertions)
    text = with_lines(text, imports, r"import |package .*\n(?=\n)")
    text = re.sub(r"(?m)^(import .*\n)(?=(public )?class )", r"\1\n", text)
    return before_last(text, r"\}", indented(test.block(opening, "}", step), step))


def _start(test: NewTest, public: str, *, is_annotated: bool) -> str:
    package = re.search(r"(?m)^package [\w.]+;", test.source)
    parent = " extends junit.framework.TestCase" * (not is_annotated)
    heading = f"{package[0]}\n\n" if package else ""
    return f"{heading}{public}class {PurePosixPath(test.path).stem}{parent} {{\n}}\n"


def _imports(test: NewTest, text: str, assertions: str) -> list[str]:
    """For the names that the statements use and the file does not import."""
    code = "\n".join(test.statements)
    known = {name: f"java.util.{name}" for name in re.findall(_UTILITIES, code)}
    known |= {name: path for path, name in re.findall(r"(?m)^import ([\w.]+\.(\w+));", test.source)}
    if "TestCase" not in text:
        called = re.findall(r"(?<![\w.])(assert[A-Z]\w*|fail)\(", code)
        known |= {name: f"static {assertions}.{name}" for name in called}
    return [
        f"import {path};"
        for name, path in sorted(known.items())
        if re.search(rf"\b{name}\b", code)
        and not re.search(rf"\.{name};|{re.escape(path.removesuffix(name))}\*", text)
    ]


def _framework(test: NewTest) -> tuple[str, str]:
    texts = test.example, nearest(test.read, test.path, *_BUILD_FILES)[1]
    found = (used for text in texts for sign, used in _FRAMEWORKS.items() if re.search(sign, text))
    return next(found, _JUNIT_5)
