"""Maven, read from Surefire's reports."""

import os
import re
import shutil
from pathlib import Path

from spine_tui.checks.explain import Output
from spine_tui.checks.junit import read_junit
from spine_tui.checks.jvm import case_name, jacoco_hits, selected
from spine_tui.checks.project_files import read_start
from spine_tui.checks.runner import Hits, Launch, Place, Report, Runner, with_options

_MODULES = "", "*/", "*/*/", "*/*/*/"
_RESULTS = tuple(f"{module}target/surefire-reports/TEST-*.xml" for module in _MODULES)
_COVERAGE = tuple(f"{module}target/site/jacoco/jacoco.xml" for module in _MODULES)
_UNRESOLVED = re.compile(
    r"^\[(?:ERROR|FATAL)\].*"
    r"(?:in offline mode|Could not (?:resolve|transfer)|could not be resolved)",
    re.MULTILINE,
)
_STEERS = re.compile(
    r"<plugin>(?:(?!</plugin>).)*?(?:surefire|failsafe).*?</plugin>|<modules>.*?</modules>"
    r"|<(?:skip\w*|maven\.test\.[\w.]+|test(?:SourceDirectory)?|\w*[gG]roups|surefire\.\w+)>[^<]*",
    re.DOTALL,
)


class Maven(Runner):
    rank = 3
    manifests, builds_nested = ("pom.xml",), True
    command, readers = "mvnw?", ("maven",)
    reports = *_RESULTS, *_COVERAGE
    no_tests = r"^\[INFO\] BUILD SUCCESS"  # asked only when there is no report
    below_floor = "Coverage checks have not been met"

    def detect(self, place: Place) -> str | None:
        if not self.has_manifest(place.folder):
            return None
        # The wrapper fetches its own Maven, which an installed one makes needless.
        has_wrapper = os.access(place.folder / "mvnw", os.X_OK)
        is_fetched = (Path.home() / ".m2/wrapper/dists").is_dir()
        return (
            "./mvnw test" if has_wrapper and (is_fetched or not shutil.which("mvn")) else "mvn test"
        )

    def lacks(self, error: str, place: Place) -> str:
        if not _UNRESOLVED.search(error):
            return ""
        advice = place.run_in(place.folder, self.detect(place) or "mvn test")
        return f"Maven has not downloaded all that it needs. {advice} once, with the network."

    def settings(self, path: str, text: str, command: str) -> object:
        if Path(path).name == "pom.xml":
            return [part.split() for part in _STEERS.findall(text)]
        is_used = ".mvn/" in path or Path(path).name in ("mvnw", "junit-platform.properties")
        return text.split() if is_used else None

    def adapt(self, command: str, launch: Launch) -> str:
        # Without the second, the modules after one that fails are never tested.
        options = ["--batch-mode", "-Dmaven.test.failure.ignore=true", "-DtrimStackTrace=false"]
        options += ["--offline"] * launch.is_offline
        if classes := selected(launch.only):
            names = (
                "#".join(filter(None, [owner.rpartition(".")[2], "+".join(sorted(methods))]))
                for owner, methods in classes.items()
            )
            options += [f"-Dtest={','.join(names)}", "-DfailIfNoTests=false"]
            options += ["-Dsurefire.failIfNoSpecifiedTests=false", "-Djacoco.haltOnFailure=false"]
        if launch.trace:
            options += ["-Djacoco.append=false", "jacoco:report"]
        return with_options(command, *options)

    def silence(self, printed: str, launch: Launch) -> float | None:
        """Surefire prints once for each class."""
        return 4 if printed.rfind("Running ") > printed.rfind("Tests run:") else None

    def read(self, output: Output) -> Report | None:
        if report := read_junit(output.written(*_RESULTS), output, case_name):
            report.broke = "COMPILATION ERROR" in output.text or not report.failures
            report.finished &= "The forked VM terminated without" not in output.text
        return report

    def has_coverage(self, launch: Launch) -> bool:
        return "jacoco-maven-plugin" in read_start(launch.files / launch.suite.folder / "pom.xml")

    def hits(self, output: Output) -> Hits:
        return jacoco_hits(output.written(*_COVERAGE), output)
