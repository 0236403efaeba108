"""Lists or downloads a project's sdists with pip's own finder and settings, and builds none.

    python pip_sdists.py NAME [VERSION ...]

`pip download` would run each one's setup.py. These interfaces are private, so pip is pinned.
"""

import json
import sys
from pathlib import Path

from pip._internal.commands import create_command
from pip._internal.network.download import Downloader


def main(name: str, *versions: str) -> None:
    command = create_command("download")
    options, _ = command.parse_args(["--no-binary", ":all:"])
    with command.main_context():
        session = command.get_default_session(options)
        finder = command._build_package_finder(options, session, ignore_requires_python=True)
        links = {
            str(found.version): found.link
            for found in finder.find_all_candidates(name)
            if found.link.ext == ".tar.gz"
        }
        for version in versions:
            file, _ = Downloader(session, "off")(links[version], ".")
            if links[version].has_hash:
                links[version].as_hashes().check_against_path(file)
            Path(file).rename(f"{name}-{version}.tgz")
    print(json.dumps([*links]))


if __name__ == "__main__":
    main(*sys.argv[1:])
