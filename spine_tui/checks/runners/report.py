"""What one runner said about a run."""

from dataclasses import dataclass, field

from spine_tui.checks.results import Failure


@dataclass
class Report:
    failures: list[Failure] = field(default_factory=list)
    passed_ids: list[str] = field(default_factory=list)
    passed_count: int = 0  # from the runner's summary, where it has one
    finished: bool = True  # False when it stopped before its last test
