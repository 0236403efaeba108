from tests.checks.conftest import project

__all__ = ["project"]
