"""Which files a piece of work may change."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from spine_tui.events.artifacts import Specification, Target
from spine_tui.events.vocabulary import Phase
from spine_tui.events.work import Work
from spine_tui.workflow.gates import crosses_boundary, listed
from spine_tui.workflow.locate.suspects import Locator

# A new one of these could decide what the tests report.
_STEERS_TESTS = ("conftest.py", "pytest.ini", "sitecustomize.py", "usercustomize.py")


@dataclass(frozen=True)
class Scope:
    work: Work
    locator: Locator

    def objection(self, path: str) -> str | None:
        work, locator = self.work, self.locator
        protected = path in locator.sources.paths and locator.protected(Target(path=path))
        steers = PurePosixPath(path).name in _STEERS_TESTS and not locator.intent.changes_tests
        specification = work.artifact(Phase.SPECIFY, Specification)
        if protected or steers or crosses_boundary(path, specification):
            return f"{path} must not be changed."
        if work.test and path == work.test.path:
            return f"{path} defines success, so it must not be changed."
        planned = [
            *dict.fromkeys(p for part in work.plan.feature_slices for p in part.target_files)
        ]
        if path in planned or work.plan.open_scope:
            return None
        return f"{path} is outside the plan, which covers {listed(planned)}."
