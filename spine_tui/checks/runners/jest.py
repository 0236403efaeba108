"""Jest's JSON report, which Vitest writes too. Our hook in Node asks either of them for it."""

import os
from typing import Any

from spine_tui.checks.explain import Output
from spine_tui.checks.project_files import json_object
from spine_tui.checks.runner import Launch, Report
from spine_tui.checks.runners.node import JavaScript, javascript_failure

_FILES_OF_SILENCE = 4  # they print once for each file


class Jest(JavaScript):
    no_tests = "^No tests found|^No test files found"
    below_floor = r"coverage threshold for .* not met|does not meet .*threshold"

    def silence(self, printed: str, launch: Launch) -> float | None:
        is_running = any(not file.stat().st_size for file in launch.scratch.glob("jest-*.json"))
        return _FILES_OF_SILENCE if is_running else None

    def read(self, output: Output) -> Report | None:
        runs = [json_object(output.recorded(f.name)) for f in output.scratch.glob("jest-*.json")]
        if not runs:
            return None
        report = Report(finished=all(run and not run.get("wasInterrupted") for run in runs))
        for run in runs:
            files = sorted(run.get("testResults", ()), key=lambda file: file["name"])
            for file in files:
                _read_file(file, report, output)
            is_jests = "wasInterrupted" in run  # which may bail out, and still write its report
            report.finished &= not is_jests or len(files) >= run.get("numTotalTestSuites", 0)
        return report


def _read_file(file: dict[str, Any], report: Report, output: Output) -> None:
    path, failed = os.path.relpath(file["name"], output.named_root / output.folder), False
    for test in file.get("assertionResults", ()):
        test_id = " > ".join([path, *filter(None, test["ancestorTitles"]), test["title"]])
        if test["status"] == "passed":
            report.passed_ids.append(test_id)
        elif test["status"] == "failed":
            error, failed = "".join((test.get("failureMessages") or [""])[:1]), True
            if error.startswith("Error: STACK_TRACE_ERROR"):  # Vitest loses a timeout's message
                error = error.replace("STACK_TRACE_ERROR", "Test timed out in the runner", 1)
            report.failures.append(javascript_failure(test_id, error, output, is_test=True))
    if file.get("status") == "failed" and not failed:
        error = file.get("message", "").replace("● Test suite failed to run", "")
        # Vitest leaves the place out of its report.
        printed = output.text.partition(f" FAIL  {path} [")[2].partition("\n⎯")[0]
        error = printed.partition("\n")[2] or error
        report.failures.append(javascript_failure(path, error, output, is_test=False))
