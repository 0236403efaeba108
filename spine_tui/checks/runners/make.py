"""A Makefile's test target. The runners that it starts read its output."""

import re
from pathlib import Path

from spine_tui.checks.project_files import read_start
from spine_tui.checks.runner import Runner


class Make(Runner):
    rank = 9
    command = "g?make"
    cannot_start = r"No rule to make target [`'][^']*'\. |and no makefile found|\] Error 12[67]$"

    def detect(self, root: Path) -> str | None:
        text = "\n".join(
            read_start(root / name) for name in ("GNUmakefile", "makefile", "Makefile")
        )
        for target in ("test", "tests", "check"):
            if re.search(rf"^([\w.-]+ +)*{target}( +[\w.-]+)* *::?(?![:=])", text, re.MULTILINE):
                return f"make {target}"
        return None
