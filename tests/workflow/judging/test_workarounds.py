"""A patch that goes around a bug is in doubt, and an ordinary fix is not."""

import pytest

from spine_tui.languages.symbols import find_symbols
from spine_tui.workflow.judging.workarounds import copies_a_callee, cuts_out_an_example
from spine_tui.workspace.files import Entry
from spine_tui.workspace.patch import Change, Patch
from tests.capable import edit
from tests.cli.driver import run
from tests.projects import Folder

FAILURE = "'/s?q=cat&page=None&amp;w=10px' != '/s?q=cat'"
PAIRS = """\
def pairs(params):
    found = []
    for key, value in params.items():
        found.append(f"{key}={value}")
    return "&".join(found)
"""
LINK = 'def link(params):\n    return "/s?" + %s\n'
CALL = "pairs(params)"
COPY = '"&".join(f"{key}={value}" for key, value in params.items() if value)'
TESTS = """\
import unittest

from links import link


class LinkTest(unittest.TestCase):
    def test_unset(self):
        self.assertEqual(link({"q": "cat", "page": None}), "/s?q=cat")
"""


def patch_of(files):
    sides = {path: (Entry(side.encode()) for side in both) for path, both in files.items()}
    return Patch({path: Change(*both) for path, both in sides.items()})


@pytest.mark.parametrize(
    ("path", "after", "doubted"),
    [
        ("a.py", 'f(s.replace("&page=None", ""))', True),
        ("a.py", 'f(re.sub(r"[?&]page=None\\b", "", s))', True),
        ("a.py", "f(s.removesuffix('&page=None'))", True),
        ("a.js", "f(s.replace(/[\\&]?page=None/gi, ''))", True),
        ("a.go", 'var t = strings.ReplaceAll(s, "&page=None", "")', True),
        ("a.rb", 'f(s.gsub("&page=None", ""))', True),
        ("a.py", 'f(s.replace("&amp;", "&").replace("px", ""))', False),
        ("a.py", 'f(re.sub(r"&\\w+=None", "", s))', False),
        ("a.py", 'f(s.replace("other words", "page=None"))', False),
        ("a.py", 'f(s, "page=None")', False),
    ],
)
def test_editing_the_example_out_of_a_result_is_doubted(path, after, doubted):
    assert bool(cuts_out_an_example(patch_of({path: ("f(s)", after)}), FAILURE)) is doubted


def test_a_replacement_that_was_there_is_not_doubted():
    old = 'f(s.replace("&page=None", ""))'
    assert not cuts_out_an_example(patch_of({"a.py": (old, f"g({old})")}), FAILURE)


@pytest.mark.parametrize(
    ("now", "callee", "doubted"),
    [
        (COPY, PAIRS, True),
        (COPY, "", False),  # it was moved into its caller
        (f"{CALL} + {COPY}", PAIRS, False),
        ("urlencode(params)", PAIRS, False),
        ("quote(dumps(params, sort_keys=True, default=str))", PAIRS, False),
    ],
)
def test_a_copy_in_place_of_a_call_is_doubted(now, callee, doubted):
    def definitions(name, _):
        return [("b.py", s) for s in find_symbols("b.py", PAIRS.encode()) if s.name == name]

    files = {"a.py": (LINK % CALL, LINK % now)}
    files |= {"b.py": (PAIRS, callee)} if callee != PAIRS else {}
    assert bool(copies_a_callee(patch_of(files), definitions)) is doubted


@pytest.mark.parametrize(
    ("workaround", "doubt"),
    [(f'{CALL}.replace("&page=None", "")', "edits out"), (COPY, "a copy of part of `pairs`")],
)
def test_a_workaround_is_not_offered_without_its_doubt(
    tmp_path, monkeypatch, capable, workaround, doubt
):
    folder = Folder(tmp_path / "links")
    monkeypatch.chdir(folder.root)
    folder.write({"links.py": f"{PAIRS}\n\n{LINK % CALL}", "test_links.py": TESTS})
    capable.works(edit("links.py", LINK % CALL, LINK % workaround), "Done.")
    assert doubt in run().report["proof"]["side_effect"]
