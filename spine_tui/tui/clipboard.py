"""Copies through the system's own program, since tmux and some terminals ignore OSC 52."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress

# Each with the variable that shows it has somewhere to copy to.
_PROGRAMS = (
    ("WAYLAND_DISPLAY", "wl-copy"),
    ("DISPLAY", "xclip -selection clipboard"),
    ("DISPLAY", "xsel --clipboard --input"),
    ("TMUX", "tmux load-buffer -w -"),
)
_SECONDS = 2


def copy(text: str) -> None:
    commands = ["pbcopy"] * (sys.platform == "darwin")
    commands += [command for variable, command in _PROGRAMS if os.environ.get(variable)]
    for words in map(str.split, commands):
        if shutil.which(words[0]):
            with suppress(OSError, subprocess.SubprocessError):
                subprocess.run(
                    words,
                    input=text.encode(errors="replace"),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    timeout=_SECONDS,
                    check=True,
                )
                return
