"""What each phase leaves for the next."""

from typing import Annotated, Literal

from pydantic import Field

from spine_tui.events.proof import Outcome, Proof
from spine_tui.events.vocabulary import Record


class Target(Record):
    """One place that a model may be asked to rewrite: a symbol, or else a range of lines."""

    path: str
    symbol: str = ""
    start_line: int = 1
    end_line: int = 0
    new: bool = False  # the symbol is to be added

    @property
    def label(self) -> str:
        if self.symbol:
            return f"{self.symbol} in {self.path}"
        return f"{self.path}:{self.start_line}" if self.end_line else self.path


class Specification(Record):
    kind: Literal["specification"] = "specification"
    title: str
    summary: str
    objectives: tuple[str, ...] = ()
    requirements: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    scope_inclusions: tuple[str, ...] = ()
    scope_exclusions: tuple[str, ...] = ()
    known_risks: tuple[str, ...] = ()
    hard_boundaries: tuple[str, ...] = ()
    must_pass: tuple[str, ...] = ()  # the failing tests whose passing proves the work
    by_model: bool = False


class Slice(Record):
    id: str
    title: str
    target_files: tuple[str, ...]
    execution_requirements: tuple[str, ...]
    dependencies: tuple[str, ...] = ()
    acceptance_criteria: tuple[str, ...]
    complexity: Literal["small", "medium", "large"] = "small"
    reference_symbols: tuple[str, ...] = ()
    provides: tuple[str, ...] = ()
    reference_only_files: tuple[str, ...] = ()
    targets: tuple[Target, ...] = ()  # with none, the model finds its own way


class Plan(Record):
    kind: Literal["plan"] = "plan"
    architecture_overview: str
    technology_choices: tuple[str, ...] = ()
    testing_strategy: str
    risks: tuple[str, ...] = ()
    feature_slices: tuple[Slice, ...]
    author: Literal["code", "model", "person"] = "code"
    open_scope: bool = False  # files that no slice names may change too


class Critique(Record):
    kind: Literal["critique"] = "critique"
    reason: str
    status: Literal["PASSED", "NEEDS_REVISION", "NEEDS_REVIEW"]
    suggestions: tuple[str, ...] = ()
    cited_exclusions: tuple[str, ...] = ()
    blocker_category: str = ""
    by_model: bool = False  # a person may overrule it


class SliceResult(Record):
    slice_name: str
    status: Literal["implemented", "unverified", "blocked"]
    files_modified: tuple[str, ...] = ()
    files_created: tuple[str, ...] = ()
    test_results: str = ""
    issues: tuple[str, ...] = ()


class Implementation(Record):
    kind: Literal["implementation"] = "implementation"
    summary: str
    slices: tuple[SliceResult, ...]
    out_of_budget: bool = False


class Criterion(Record):
    criterion: str
    passed: bool
    detail: str = ""


class SliceVerdict(Record):
    slice_name: str
    verdict: Literal["VERIFIED", "NOT_VERIFIED"]
    checklist: tuple[Criterion, ...] = ()
    gaps: tuple[str, ...] = ()
    recommendations: tuple[str, ...] = ()


class Verification(Record):
    kind: Literal["verification"] = "verification"
    summary: str
    overall_status: Outcome
    verification_results: tuple[SliceVerdict, ...]
    proof: Proof | None = None


class FixInstruction(Record):
    slice_id: str
    file_path: str
    change_type: Literal["add", "modify", "delete"]
    specific_change: str
    acceptance_criteria: tuple[str, ...]


class GapPlan(Record):
    kind: Literal["gap_plan"] = "gap_plan"
    verification_summary: str
    gaps_identified: tuple[str, ...]
    re_verify_slices: tuple[str, ...]
    fix_instructions: tuple[FixInstruction, ...]


PhaseArtifact = Annotated[
    Specification | Plan | Critique | Implementation | Verification, Field(discriminator="kind")
]
