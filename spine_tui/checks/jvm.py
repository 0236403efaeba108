"""What Maven and Gradle share: JUnit's ids, and JaCoCo's coverage."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, parse

from spine_tui.checks.explain import Output
from spine_tui.checks.runner import Hits

_ID = re.compile(r"((?:\w+\.)*[A-Z][\w$]*)(?:\.([a-z_][\w$]*)?(\[.*|.*))?", re.DOTALL)


def case_name(case: Element) -> str:
    """Without the parameters' types, which one tool prints and another does not."""
    name = re.sub(r"^(\w+)[({][^)}]*[)}]", r"\1", case.get("name", ""))
    return ".".join(filter(None, [case.get("classname", ""), name]))


def selected(only: Sequence[str]) -> dict[str, set[str]]:
    """The methods that are wanted of each class; none, for all. Empty if an id is not a test's."""
    found = [_ID.fullmatch(test_id) for test_id in only]
    classes: dict[str, set[str]] = {}
    for owner, method, rest in (each.groups("") for each in found if each):
        classes.setdefault(owner, set()).add(method if rest[:1] in ("", "[") else "")
    whole = {owner: set[str]() for owner, methods in classes.items() if "" in methods}
    return classes | whole if all(found) else {}


def jacoco_hits(files: Iterable[Path], output: Output) -> Hits:
    """JaCoCo says only whether a line ran."""
    hits = Hits()
    for file in files:
        with suppress(OSError, ParseError, ValueError):
            for package in parse(file).iter("package"):
                for source in package.iter("sourcefile"):
                    path = output.resolve(f"{package.get('name')}/{source.get('name')}".lstrip("/"))
                    ran = (line for line in source.iter("line") if line.get("ci", "0") != "0")
                    hits.update((path, int(line.get("nr", ""))) for line in ran if path)
    return hits
