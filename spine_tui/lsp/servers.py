"""The language servers that are known, and where a project's are found."""

import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from spine_tui.process.toolchains import project_environment


@dataclass(frozen=True, eq=False)
class Server:
    language: str
    language_ids: Mapping[str, str]  # the protocol's name for each file extension
    commands: tuple[str, ...]  # the first that is installed and starts is used
    options: Mapping[str, Any] = field(default_factory=dict)
    announces_readiness: bool = False  # until then, it answers as if the project were empty

    def installed(self, root: Path) -> Iterator[list[str]]:
        """The project's own come first, as they match its version of the language."""
        environment = project_environment(root)
        own = [root / "node_modules" / ".bin", *([environment / "bin"] if environment else [])]
        shared = (entry for entry in os.get_exec_path() if entry.startswith("/"))
        for path in (os.pathsep.join(map(str, own)), os.pathsep.join(shared)):
            for program, *arguments in map(str.split, self.commands):
                if found := shutil.which(program, path=path):
                    yield [found, *arguments]


SERVERS = (
    Server(
        "Python",
        {".py": "python", ".pyi": "python"},
        ("pyright-langserver --stdio", "basedpyright-langserver --stdio"),
    ),
    Server(
        "TypeScript",
        {
            **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
            **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
            ".tsx": "typescriptreact",
            ".jsx": "javascriptreact",
        },
        # From version 7, the compiler is its own server. An older one refuses the flag and exits.
        ("typescript-language-server --stdio", "tsc --lsp --stdio"),
        {"disableAutomaticTypingAcquisition": True, "tsserver": {"useSyntaxServer": "never"}},
    ),
    Server("Go", {".go": "go"}, ("gopls",), {"pullDiagnostics": True}),
    Server(
        "Rust",
        {".rs": "rust"},
        ("rust-analyzer",),
        {"checkOnSave": False, "cachePriming": {"enable": False}},
        announces_readiness=True,
    ),
)


def server_for(path: str) -> Server | None:
    suffix = PurePosixPath(path).suffix
    return next((server for server in SERVERS if suffix in server.language_ids), None)
