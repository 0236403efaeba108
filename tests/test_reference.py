import re

from tests import reference


def test_the_references_are_those_of_the_code():
    for name, text in reference.pages().items():
        assert (reference.DOCS / name).read_text() == text, "run `python -m tests.reference`"


def test_every_setting_says_what_it_means():
    rows = re.findall(r"(?m)^\| `(\S+)` \|[^|]*\|([^|]*)\|", reference.pages()["settings.md"])
    assert "budget" in dict(rows)
    assert [key for key, meaning in rows if not meaning.strip()] == []
