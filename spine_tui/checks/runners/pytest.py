"""pytest. Its JUnit report is read only when a wrapper keeps our hook from loading."""

import os
from xml.etree.ElementTree import Element

from spine_tui.checks.explain import Output
from spine_tui.checks.junit import read_junit
from spine_tui.checks.records import has_begun
from spine_tui.checks.runner import Launch, Report, Runner, plain_words, with_options


class Pytest(Runner):
    rank = 1
    command = r"pytest|py\.test|(python|pypy)[\d.]*( -\w+)* -m pytest"
    readers, tries_versions = ("python", "pytest"), True
    selects_files = True
    cannot_start = "pytest: error: unrecognized|^ERROR: file or directory not found"

    def adapt(self, command: str, launch: Launch) -> str:
        files = {test_id.partition("::")[0] for test_id in launch.only}
        folder = launch.files / launch.suite.folder
        exist = all(os.path.isfile(folder / file) for file in files)  # noqa: PTH113
        can_add = plain_words(command)[-1:] == ["pytest"] and exist
        return with_options(command, *sorted(f"./{file}" for file in files if can_add))

    def read(self, output: Output) -> Report | None:
        if has_begun(output):
            return None
        if report := read_junit([output.scratch / "pytest.xml"], output, _node_id):
            report.finished &= "\n!!!" not in output.text
        has_started = "= test session starts =" in output.text and not output.run.exit_code
        is_cut = has_started and " passed" not in output.text.rpartition("starts =")[2]
        return report or (Report(finished=False) if is_cut else None)


def _node_id(case: Element) -> str:
    file, owner = case.get("file", ""), case.get("classname", "")
    classes = owner.removeprefix(file.removesuffix(".py").replace("/", ".")).split(".")
    return "::".join(filter(None, [file, *classes, case.get("name")])) if owner else file
