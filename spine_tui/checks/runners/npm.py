"""The `test` script of a package.json. The runners that it starts read its results."""

import re
import shutil
from pathlib import Path
from typing import Any

from spine_tui.checks.project_files import json_object, read_start
from spine_tui.checks.runner import Launch, Place, Runner, plain_words

_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "bunfig.toml": "bun",
    "package-lock.json": "npm",
}
_RUNS_THE_MEMBERS = re.compile(
    r"\b(turbo|lerna|nx|wsrun|rush|moon)\b|--workspaces?\b|\bnpm\b.* -ws?\b|\byarn workspaces?\b"
    r"|\b(pnpm|bun)\b.* (-r|--recursive|--filter|-F)\b"
)
_NOT_INSTALLED = re.compile(
    r"""Cannot find (?:module|package) ['"]((?:@[\w.-]+/)?[\w.-]+)"""
    r"|Failed to (?:resolve import|load url) \"?((?:@[\w.-]+/)?[\w.-]+)"
    r"|([\w.-]+): (?:command )?not found"
)
_RUNNER_KEYS = "jest", "mocha", "ava", "vitest", "tap", "nyc", "c8"
_STEERS = re.compile(
    r"(^|/)((jest|vitest|ava)\.(config|setup|workspace)\.\w+|\.(mocha|npm|yarn|tap|nyc|c8)rc[.\w]*"
    r"|bunfig\.toml|node_modules/.*)$"
)


class Npm(Runner):
    rank = 2
    manifests = ("package.json",)
    command = "npm|pnpm|yarn|npx|bun run|node|jest|vitest|mocha|tape"
    selects_files = True
    no_tests = "Error: no test specified"
    cannot_start = "Missing script: "

    def detect(self, place: Place) -> str | None:
        scripts, manager = _scripts(_manifest(place.folder)), _manager(place)
        script = scripts.get("test", "").strip()
        if plain_words(script)[:2] == ["bun", "test"] and "pretest" not in scripts:
            return script
        if not script or "no test specified" in script:
            is_buns = manager == "bun" and self.has_manifest(place.folder) and not place.nested
            return "bun test" if is_buns else None
        if place.nested and _RUNS_THE_MEMBERS.search(self.starts("", place.folder)):
            return None
        # npm runs the scripts of what another manager installed, unless that is Yarn's Plug'n'Play.
        if not (shutil.which(manager) or place.nearest(".pnp.cjs")):
            manager = "npm"
        return "bun run test" if manager == "bun" else f"{manager} test"

    def package_name(self, folder: Path) -> str:
        return str(_manifest(folder).get("name", ""))

    def problem(self, command: str, place: Place) -> str:
        wanted = _declared(place) & {*re.findall(r"[\w.-]+", self.starts(command, place.folder))}
        missing = (name for name in sorted(wanted) if not shutil.which(name))
        return next(filter(None, (_if_missing(name, place) for name in missing)), "")

    def lacks(self, error: str, place: Place) -> str:
        found = _NOT_INSTALLED.search(error)
        if not found or not (declared := _declared(place)):
            return ""
        if found[3] and not place.nearest("node_modules", ".pnp.cjs"):
            return _install(found[3], place)
        name = found[1] or found[2] or found[3]
        return _if_missing(name, place) if name in declared else ""

    def settings(self, path: str, text: str, command: str) -> object:
        if Path(path).name == "package.json":
            package = json_object(text)
            runners = {key: package[key] for key in _RUNNER_KEYS if key in package}
            return _scripts_run(package, command) | runners
        has_tests = Path(path).name.startswith("vite.config.") and re.search(r"\btest *:", text)
        return text.split() if has_tests or _STEERS.search(path) else None

    def starts(self, command: str, folder: Path) -> str:
        return "\n".join(_scripts_run(_manifest(folder), command).values())

    def environment(self, launch: Launch) -> dict[str, str]:
        """No watch mode, no snapshots written, and no look at the registry."""
        quiet = {"CI": "true", "npm_config_update_notifier": "false"}
        quiet |= {"pnpm_config_verify_deps_before_run": "false"}
        return quiet if launch.suite.runner == self.name else {}


def _manifest(folder: Path) -> dict[str, Any]:
    return json_object(read_start(folder / "package.json"))


def _manager(place: Place) -> str:
    for folder in place.upward:
        named = str(_manifest(folder).get("packageManager", "")).partition("@")[0]
        locked = (manager for lock, manager in _LOCKS.items() if (folder / lock).is_file())
        if manager := named if named in _LOCKS.values() else next(locked, ""):
            return manager
    return "npm"


def _declared(place: Place) -> set[str]:
    manifests = map(_manifest, place.upward)
    tables = (each.get(key) for each in manifests for key in ("dependencies", "devDependencies"))
    return {name for table in tables if isinstance(table, dict) for name in table}


def _if_missing(name: str, place: Place) -> str:
    anywhere = Place(place.folder, Path(place.folder.anchor))  # Node looks above the project too
    is_there = anywhere.nearest(f"node_modules/{name}") or place.nearest(".pnp.cjs")
    return "" if is_there else _install(name, place)


def _install(name: str, place: Place) -> str:
    tops = (up for up in place.upward if "workspaces" in _manifest(up))
    lock = place.nearest(*_LOCKS)
    top = lock.parent if lock else next(tops, place.folder)
    return f"{name} is not installed. {place.run_in(top, f'{_manager(place)} install')}."


def _scripts(package: dict[str, Any]) -> dict[str, str]:
    scripts = package.get("scripts")
    named = scripts.items() if isinstance(scripts, dict) else ()
    return {name: script for name, script in named if isinstance(script, str)}


def _scripts_run(package: dict[str, Any], command: str) -> dict[str, str]:
    """`test`, those that the command names, and all that they lead to."""
    scripts, found = _scripts(package), dict[str, str]()
    waiting = ["test", *command.split()]
    for word in waiting:
        for name in (f"pre{word}", word, f"post{word}"):
            if name in scripts and name not in found:
                found[name] = scripts[name]
                waiting += re.findall(r"[\w:.-]+", scripts[name])
    return found
