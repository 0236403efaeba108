import shlex
import sys

PYTHON = shlex.quote(sys.executable)
PYTEST = f"{PYTHON} -m pytest"
UNITTEST = f"{PYTHON} -m unittest"


def by_id(result):
    return {failure.test_id: failure for failure in result.failures}


def places(failure):
    return [f"{frame.path}:{frame.line}" for frame in failure.frames]
