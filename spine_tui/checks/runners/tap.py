"""The Test Anything Protocol, which node-tap, Bats and many small C and shell suites print."""

import re

from spine_tui.checks.explain import Output
from spine_tui.checks.runner import Report, Runner

_RESULT = re.compile(r"^( *)(not )?ok\b(?: \d+)?(?: -)?(.*?)(?: +# *(.*))?$", re.MULTILINE)
_PLAN = re.compile(r"^1\.\.(\d+)\b", re.MULTILINE)
_GROUP = re.compile(r"^( *)# Subtest: (.*)", re.MULTILINE)
_NOT_THE_CAUSE = re.compile(r"\s*(---|\.\.\.|#|at .*|(duration_ms|stack|location|at): .*)?$")


class Tap(Runner):
    is_fallback = True

    def read(self, output: Output) -> Report | None:
        text, results = output.text, [*_RESULT.finditer(output.text)]
        plans = [int(count) for count in _PLAN.findall(text)]
        if not (results and (plans or "TAP version 1" in text)):
            return None
        report = Report(finished=bool(plans) and sum(not r[1] for r in results) >= sum(plans))
        groups: dict[int, str] = {}
        depth = start = 0
        for result, following in zip(results, [*results[1:], None], strict=True):
            for heading in _GROUP.finditer(text, start, result.start()):
                groups[len(heading[1])] = heading[2]
            is_group, depth, start = len(result[1]) < depth, len(result[1]), result.end()
            if is_group or re.match("(?i)skip|todo", result[4] or ""):
                continue
            around = (title for indent, title in sorted(groups.items()) if indent < depth)
            test_id = " > ".join([*around, result[3].strip() or result[0].split("ok ")[-1]])
            if not result[2]:
                report.passed_ids.append(test_id)
                continue
            said = text[start : following.start() if following else len(text)]
            said = re.split(r"(?m)^ *(?:1\.\.\d|# Subtest)", said)[0]
            error = "\n".join(x for x in said.splitlines() if not _NOT_THE_CAUSE.match(x))
            report.failures.append(output.failure(test_id, error, output.frames_in(said)))
        return report
