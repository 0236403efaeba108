"""A new C or C++ test, for the framework that the project's tests or its build name."""

import os
import re
from pathlib import PurePosixPath

from spine_tui.languages.new_tests import NewTest, before_last, nearest, with_lines

_BUILD_FILES = "CMakeLists.txt", "Makefile", "meson.build", "BUILD", "project.yml"
_FRAMEWORKS = {  # how it is recognised, its header and its assertion
    "gtest": (r"(?i)gtest|gmock|googletest|EXPECT_EQ", "<gtest/gtest.h>", "EXPECT_EQ"),
    "doctest": (r"(?i)doctest", "<doctest/doctest.h>", "CHECK"),
    "catch": (r"(?i)catch2|catch\.hpp|^TEST_CASE\(", "<catch2/catch_test_macros.hpp>", "REQUIRE"),
    "unity": (r"unity\.[ch]\b|\bRUN_TEST\(|:test_runner:", '"unity.h"', "TEST_ASSERT_EQUAL"),
    "assert": ("", "<assert.h>", "assert"),
}
_INCLUDE = r'#\s*include\s*([<"][^>"\n]+[>"])'
_MAIN = r"int\s+main\b"


def first_words(test: NewTest) -> str:
    framework = _framework(test)
    call = f"({test.function}" * (framework != "unity")  # which takes the expected value first
    return _FRAMEWORKS[framework][2] + call


def file_with(test: NewTest) -> str:
    framework, step = _framework(test), test.step("    ")
    text = test.before or _start(test, framework)
    if header := _header(test):
        text = with_lines(text, [f"#include {header}"], r"#\s*include")
    if framework == "gtest":
        suite = _capitalised(PurePosixPath(test.source_path).stem)
        opening = f"TEST({suite}Test, {test.unused(_capitalised(test.function), 'More')}) {{"
    elif framework in ("doctest", "catch"):
        title = test.function
        while f'"{title}"' in test.before:
            title += " again"
        opening = f'TEST_CASE("{title}") {{'
    else:
        return _with_function(test, text, framework, step)
    return before_last(text, _MAIN, test.block(opening, "}" + "\n" * _has_main(text), step))


def _with_function(test: NewTest, text: str, framework: str, step: str) -> str:
    """Nothing finds such a test, so `main` must call it."""
    name = test.unused("test_" + re.sub(r"\W", "", test.function))
    if framework == "unity":
        opening, call, start = f"void {name}(void) {{", f"RUN_TEST({name});", r"UNITY_?BEGIN\(.*"
    else:
        text = with_lines(text, ["#include <assert.h>"] * ("assert>" not in text), r"#\s*include")
        opening, call, start = f"static void {name}(void) {{", f"{name}();", r"\{.*"
    text = before_last(text, _MAIN, test.block(opening, "}" + "\n" * _has_main(text), step))
    return re.sub(rf"(?m)^{_MAIN}(?s:.*?)(?i:{start})", rf"\g<0>\n{step}{call}", text, count=1)


def _start(test: NewTest, framework: str) -> str:
    sign, usual, _ = _FRAMEWORKS[framework]
    used = (name for name in re.findall(_INCLUDE, test.example) if sign and re.search(sign, name))
    text, step = f"#include {next(used, usual)}\n", test.step("    ")
    if framework == "assert":
        return f"{text}\nint main(void) {{\n{step}return 0;\n}}\n"
    if framework == "unity":
        text += "\nvoid setUp(void) {}\nvoid tearDown(void) {}\n"
        main = f"\nint main(void) {{\n{step}UNITY_BEGIN();\n{step}return UNITY_END();\n}}\n"
        return text + main * (_has_main(test.example) or not test.example)
    is_first = framework == "doctest" and not test.example
    return "#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n" * is_first + text


def _header(test: NewTest) -> str:
    """The one that declares the function, as the test must spell it. Empty if it has it already."""
    source = PurePosixPath(test.source_path)
    own = [name[1:-1] for name in re.findall(_INCLUDE, test.source) if name[0] == '"']
    own.sort(key=lambda name: PurePosixPath(name).stem != source.stem)
    name = source.name if source.suffix.startswith(".h") or not own else own[0]
    spelt = re.findall(_INCLUDE, test.example)
    if same := [x for x in spelt if PurePosixPath(x[1:-1]).name == PurePosixPath(name).name]:
        return "" if test.before else str(same[0])
    if (
        test.before
        and name == source.name
        and re.search(rf"\b{re.escape(test.function)}\(", test.before)
    ):
        return ""  # it declares the function itself
    if test.read(beside := os.path.normpath(source.parent / name)):
        name = os.path.relpath(beside, PurePosixPath(test.path).parent)
    return f'"{name}"'


def _framework(test: NewTest) -> str:
    text = test.example or nearest(test.read, test.path, *_BUILD_FILES)[1]
    return next(name for name, (sign, _, _) in _FRAMEWORKS.items() if re.search(sign, text, re.M))


def _has_main(text: str) -> bool:
    return bool(re.search(rf"(?m)^{_MAIN}", text))


def _capitalised(name: str) -> str:
    return "".join(word[0].upper() + word[1:] for word in re.findall(r"[^\W_]+", name))
