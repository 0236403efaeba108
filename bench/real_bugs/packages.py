"""The packages that are mined: small ones that ship tests which need little else."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from spine_tui.languages.language import is_test_path


@dataclass(frozen=True)
class Package:
    name: str
    language: str  # python, from PyPI, or javascript, from npm
    code: tuple[str, ...]  # the files and folders that hold its source
    needs: tuple[str, ...] = ()  # to run it and its tests
    runner: str = ""  # JavaScript's test command

    def is_source(self, path: str) -> bool:
        place = PurePosixPath(path)
        return (
            place.suffix == (".py" if self.language == "python" else ".js")
            and any(map(place.is_relative_to, self.code))
            and not is_test_path(path)
        )


def _python(name: str, module: str = "", *needs: str) -> Package:
    module = module or name
    code = module, f"{module}.py", f"src/{module}"
    return Package(name, "python", code, ("pytest==8.3.5", *needs))


def _tape(name: str, code: str, tests: str, *needs: str) -> Package:
    runner = f"node_modules/.bin/tape {tests}"
    return Package(name, "javascript", (*code.split(),), ("tape@5.9.0", *needs), runner)


_ALL = (
    _python("pathspec"),
    _python("python-slugify", "slugify", "text-unidecode==1.3"),
    _python("semantic-version", "semantic_version"),
    _python("shortuuid"),
    _python("simpleeval"),
    _python("texttable", "", "wcwidth==0.2.13"),
    _python("titlecase"),
    _python("unidiff"),
    _python("voluptuous"),
    _python("w3lib"),
    _python("whatthepatch"),
    _python("xmltodict"),
    _tape("fast-uri", "index.js lib", "test/*.test.js"),
    _tape("hyperx", "index.js", "test/*.js", "hyperscript-attribute-to-property@1.0.2",
          "virtual-dom@2.1.1", "hyperscript@1.4.7"),
    _tape("protocol-buffers-schema", "index.js parse.js stringify.js tokenize.js", "test/*.js"),
    _tape("qs", "lib", "test/*.js", "side-channel@1.1.0", "iconv-lite@0.5.2", "safer-buffer@2.1.2",
          "has-override-mistake@1.0.1", "es-value-fixtures@1.7.1", "has-bigints@1.1.0",
          "es-define-property@1.0.1"),
    _tape("shell-quote", "index.js parse.js quote.js", "test/*.js"),
    _tape("traverse", "index.js", "test/*.js", "gopd@1.2.0", "which-typed-array@1.1.19",
          "typedarray.prototype.slice@1.0.5"),
    _tape("fastq", "queue.js", "test/*.js", "reusify@1.0.4"),
    _tape("bl", "bl.js BufferList.js", "test/*.js", "readable-stream@3.6.2", "buffer@5.7.1",
          "inherits@2.0.4", "safe-buffer@5.2.1"),
    _tape("json-stable-stringify", "index.js", "test/*.js", "jsonify@0.0.1"),
    # Tape's own command line needs minimist, and an installed copy would give the fix away.
    Package("minimist", "javascript", ("index.js",), ("tape@5.9.0",), "node --test test/*.js"),
)  # fmt: skip
PACKAGES = {package.name: package for package in _ALL}
