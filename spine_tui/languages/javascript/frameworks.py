"""A new JavaScript or TypeScript test, for the framework that the project's package names."""

import os
import re
from pathlib import PurePosixPath

from spine_tui.languages.new_tests import NewTest, nearest, with_lines

_WITH_MATCHERS = "bun:test", "vitest", "@jest/globals", "jest"


def has_matchers(test: NewTest) -> bool:
    return _framework(test) in _WITH_MATCHERS


def file_with(test: NewTest, *, matchers: bool) -> str:
    framework, is_typed = _framework(test), "ts" in PurePosixPath(test.path).suffix
    subject = test.symbol.partition(".")[0]
    is_default = re.search(rf"export default (\w+ )*{re.escape(subject)}\b", test.source)
    wanted = {} if matchers else {"* as assert" if is_typed else "assert": "node:assert"}
    wanted[subject if is_default else f"{{ {subject} }}"] = _module(test)
    if framework not in ("jest", "mocha"):
        wanted |= dict.fromkeys(["{ test }", *["{ expect }"] * matchers], framework)
    is_module = is_typed or re.search(r"(?m)^export ", test.source)
    form = 'import {} from "{}";' if is_module else 'const {} = require("{}");'
    imports = [
        form.format(bound, source)
        for bound, source in wanted.items()
        if not _binds(test.before, bound.strip("{ }").removeprefix("* as "))
    ]
    waits = "async " * any(re.search(r"\bawait\b", each) for each in test.statements)
    opening = f'{"it" if framework == "mocha" else "test"}("{test.function}", {waits}() => {{'
    text = with_lines(test.before, imports, r"import .*[\"'];?$|['\"]use strict|#!")
    return f"{text}\n{test.block(opening, '});', test.step('  '))}\n"


def _binds(text: str, name: str) -> bool:
    word = re.escape(name)
    return bool(re.search(rf"(?m)^(const|let|var|import)\b[^=;\"']*\b{word}\b", text))


def _module(test: NewTest) -> str:
    """TypeScript's imports end as the project's other tests end theirs."""
    path = os.path.relpath(test.source_path, PurePosixPath(test.path).parent)
    base, suffix = os.path.splitext("./" * (not path.startswith("../")) + path)  # noqa: PTH122
    if "ts" not in suffix:
        return base + suffix
    other = re.search(r"""from ['"]\.[^'"]*?(\.[cm]?[jt]sx?)?['"]""", test.example + test.source)
    if other:
        return base + (suffix if "ts" in (other[1] or "") else other[1] or "")
    return base + suffix * (_framework(test) == "node:test")


def _framework(test: NewTest) -> str:
    imported = re.search(r"""['"](bun:test|node:test|vitest|@jest/globals)['"]""", test.example)
    manifests = (
        nearest(test.read, test.path, "package.json")[1],
        test.read("package.json").decode(errors="replace"),
    )
    named = re.search(r"\b(vitest|jest|mocha)\b|\bbun(?= test)", "".join(manifests))
    return imported[1] if imported else (named[1] or "bun:test") if named else "node:test"
