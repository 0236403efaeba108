"""The cases in edits.jsonl are model-written and model-labelled; no person has reviewed them."""

import json
from base64 import b64decode
from pathlib import Path

import pytest

from spine_tui.editing.search_replace import Edit, EditError, search_replace

LINES = Path(__file__).with_name("edits.jsonl").read_bytes().splitlines()
CASES = [json.loads(line) for line in LINES]
APPLIED = [case for case in CASES if case["after_b64"] is not None]
REFUSED = [case for case in CASES if case["after_b64"] is None]
REASONS = {
    "ambiguous-exact": "more than one place",
    "ambiguous-normalised": "more than one place",
    "not-found": "not found",
    "near-miss": "not found",
    "empty-search": "search is empty",
    "lazy-placeholder": "placeholder",
    "breaks-syntax": "break the syntax",
    "no-op": "nothing would change",
    "binary": "binary",
}


def run(case, field):
    return search_replace(case["path"], b64decode(case[field]), case["search"], case["replace"])


@pytest.mark.parametrize("case", APPLIED, ids=lambda case: case["name"])
def test_applies(case):
    edit = run(case, "before_b64")
    assert edit == Edit(b64decode(case["after_b64"]), edit.tier)
    assert (edit.tier == 3) == (case["kind"] == "typo")


@pytest.mark.parametrize("case", [c for c in APPLIED if c["replace"]], ids=lambda c: c["name"])
def test_a_repeat_is_already_applied(case):
    edit = run(case, "after_b64")
    assert edit == Edit(b64decode(case["after_b64"]), edit.tier, already_applied=True)


@pytest.mark.parametrize("case", REFUSED, ids=lambda case: case["name"])
def test_refuses(case):
    with pytest.raises(EditError, match=REASONS[case["kind"]]):
        run(case, "before_b64")
