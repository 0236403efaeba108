"""Gradle, read from its JUnit reports. An init script of ours steers its test tasks."""

import os
import re
import shlex
from pathlib import Path

from spine_tui.checks.explain import Output
from spine_tui.checks.junit import read_junit
from spine_tui.checks.jvm import case_name, jacoco_hits, selected
from spine_tui.checks.project_files import read_start
from spine_tui.checks.runner import HOOKS, Hits, Launch, Place, Report, Runner, with_options

_MODULES = "", "*/", "*/*/", "*/*/*/"
_RESULTS = tuple(f"{module}build/test-results/*/TEST-*.xml" for module in _MODULES)
_COVERAGE = tuple(f"{module}build/reports/jacoco/*/*.xml" for module in _MODULES)
_UNRESOLVED = re.compile(
    r"No cached version|Could not resolve all|Plugin \[id.* was not found|GradleWrapperMain"
)
_STEERS = re.compile(
    r"^([ \t]*)[^\n{]*\b[tT]est\b[^\n{]*\{\s*?\n.*?^\1\}"
    r"|^[^\n]*\b(?:test\.|Test\)|test \{|include\b)[^\n]*",
    re.MULTILINE | re.DOTALL,
)


class Gradle(Runner):
    rank = 4
    manifests = "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"
    builds_nested = True
    command, readers = "gradlew?", ("gradle",)
    reports = *_RESULTS, *_COVERAGE
    no_tests = "^BUILD SUCCESSFUL"  # asked only when there is no report
    below_floor = "Rule violated for bundle"

    def detect(self, place: Place) -> str | None:
        folder = place.folder
        if not self.has_manifest(folder) or (folder / "pom.xml").is_file():
            return None
        return "./gradlew test" if os.access(folder / "gradlew", os.X_OK) else "gradle test"

    def lacks(self, error: str, place: Place) -> str:
        if not _UNRESOLVED.search(error):
            return ""
        advice = place.run_in(place.folder, self.detect(place) or "gradle test")
        return f"Gradle has not downloaded all that it needs. {advice} once, with the network."

    def settings(self, path: str, text: str, command: str) -> object:
        if Path(path).name in self.manifests:
            return [part[0].split() for part in _STEERS.finditer(text)]
        return text.split() if Path(path).name == "gradlew" else None

    def adapt(self, command: str, launch: Launch) -> str:
        if launch.sandbox and command.startswith("./gradlew ") and (own := _unpacked(launch)):
            command = shlex.quote(str(own)) + command.removeprefix("./gradlew")
        options = ["--init-script", str(HOOKS / "check.gradle"), "--continue", "--console=plain"]
        options += ["--no-daemon", *["--offline"] * launch.is_offline]
        return with_options(command, *options, *["jacocoTestReport"] * launch.trace)

    def environment(self, launch: Launch) -> dict[str, str]:
        patterns = (
            f"{owner}.{method}".rstrip(".")
            for owner, methods in selected(launch.only).items()
            for method in sorted(methods) or [""]
        )
        return {"SPINE_CHECK_ONLY": " ".join(patterns)}

    def read(self, output: Output) -> Report | None:
        if report := read_junit(output.written(*_RESULTS), output, case_name):
            report.broke = "Compilation failed" in output.text or not report.failures
        return report

    def has_coverage(self, launch: Launch) -> bool:
        folder = launch.files / launch.suite.folder
        builds = (*folder.glob("build.gradle*"), *folder.glob("*/build.gradle*"))
        return any("jacoco" in read_start(file) for file in builds)

    def hits(self, output: Output) -> Hits:
        return jacoco_hits(output.written(*_COVERAGE), output)


def _unpacked(launch: Launch) -> Path | None:
    """The Gradle that the wrapper fetched. The wrapper would look in the sandbox's own home."""
    settings = read_start(launch.folder / "gradle/wrapper/gradle-wrapper.properties")
    named = re.search(r"^distributionUrl=.*/([\w.-]+)\.zip", settings, re.MULTILINE)
    home = Path(os.getenv("GRADLE_USER_HOME") or Path.home() / ".gradle")
    return next(home.glob(f"wrapper/dists/{named[1]}/*/*/bin/gradle"), None) if named else None
