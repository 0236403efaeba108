import shlex
import shutil
import sys

import pytest

PYTHON = shlex.quote(sys.executable)
PYTEST = f"{PYTHON} -m pytest"
UNITTEST = f"{PYTHON} -m unittest"


def by_id(result):
    return {failure.test_id: failure for failure in result.failures}


def places(failure):
    return [f"{frame.path}:{frame.line}" for frame in failure.frames]


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def most_suspect(result):
    """The lines that coverage sets apart from all the others."""
    scores = {f"{r.path}:{r.line}": r.failed / (r.failed + r.passed) ** 0.5 for r in result.lines}
    return {line for line, score in scores.items() if score == max(scores.values())}
