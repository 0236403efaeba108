"""RSpec and Minitest, which our hook in Ruby listens to."""

import os
import re
import shlex
import shutil
from pathlib import Path

from spine_tui.checks.coverage import lcov_hits
from spine_tui.checks.explain import Output
from spine_tui.checks.project_files import read_start
from spine_tui.checks.records import Reader, is_in_a_test
from spine_tui.checks.runner import HOOKS, Hits, Launch, Place, Report, Runner

_LOAD_ALL = 'Dir["test/**/{test_*,*_test}.rb"].sort.each { |file| require "./#{file}" }'
_NO_GEM = re.compile(
    r"Could not find (?:gem )?'?([\w-]+).*(?:in locally installed gems|in any of the|gem sources)"
    r"|bundler: command not found: (\S+)"
)


class Ruby(Runner):
    manifests = "Gemfile", "Rakefile", ".rspec"
    command = r"rspec|rake|rails test|ruby"
    below_floor = "is below the expected minimum coverage"

    def detect(self, place: Place) -> str | None:
        folder = place.folder
        # A gem's Gemfile names tools that its tests do not need. A lock file says it is in use.
        bundled = "bundle exec " if (folder / "Gemfile.lock").is_file() else ""
        if any(folder.glob("spec/**/*_spec.rb")) and not _uses_minitest(folder / "spec"):
            return f"{bundled}rspec"
        if not any(any(folder.glob(f"test/**/{name}.rb")) for name in ("test_*", "*_test")):
            return f"{bundled}rake test" if any(folder.glob("spec/**/*_spec.rb")) else None
        if (folder / "bin/rails").is_file():
            return "bin/rails test"
        has_task = re.search(
            r"TestTask(\.(new|create))?( do|\(:test\b| :test\b|$)", _rake(folder), re.M
        )
        if has_task and shutil.which("rake") and (bundled or "bundler/setup" not in _rake(folder)):
            return f"{bundled}rake test"
        return f"{bundled}ruby -Ilib -Itest -e {shlex.quote(_LOAD_ALL)}"

    def recognises(self, command: str) -> bool:
        return super().recognises(command.replace(shlex.quote(_LOAD_ALL), "all"))

    def package_name(self, folder: Path) -> str:
        return next((file.stem for file in folder.glob("*.gemspec")), "")

    def lacks(self, error: str, place: Place) -> str:
        gemfile, gem = place.nearest("Gemfile"), _NO_GEM.search(error)
        required = re.search(r"cannot load such file -- ([\w-]+)", error)
        if not (gemfile and (gem or required)):
            return ""
        if not gem and required:
            declared = "\n".join(map(read_start, [gemfile, *place.folder.glob("*.gemspec")]))
            if not re.search(rf"""(gem|dependency)\W+{required[1]}['"]""", declared):
                return ""
        name = gem[1] or gem[2] if gem else required and required[1]
        return f"{name} is not installed. {place.run_in(gemfile.parent, 'bundle install')}."

    def settings(self, path: str, text: str, command: str) -> object:
        name = Path(path).name
        is_used = name in (".rspec", ".simplecov") or (name == "Rakefile" and "rake" in command)
        return text.split() if is_used else None

    def environment(self, launch: Launch) -> dict[str, str]:
        (launch.scratch / "ruby-only").write_bytes("\0".join(launch.only).encode(errors="replace"))
        if launch.trace:
            (launch.scratch / "ruby-trace").touch()
        return {
            "RUBYLIB": os.pathsep.join(filter(None, [os.getenv("RUBYLIB"), str(HOOKS)])),
            "RUBYOPT": f"-rspine_check_hook {os.getenv('RUBYOPT', '')}".strip(),
        }

    def silence(self, printed: str, launch: Launch) -> float | None:
        return 1 if is_in_a_test(launch.scratch / "ruby-records") else None

    def read(self, output: Output) -> Report | None:
        records = output.recorded("ruby-records")
        return Reader(records, output).report() if records else None

    def has_coverage(self, launch: Launch) -> bool:
        return True

    def hits(self, output: Output) -> Hits:
        return lcov_hits([output.recorded("ruby.lcov")], output)


def _rake(folder: Path) -> str:
    return read_start(folder / "Rakefile")


def _uses_minitest(specs: Path) -> bool:
    return any("minitest/" in read_start(file) for file in specs.glob("*helper.rb"))
