"""The entry point. The hook runs once per tool call, so it goes before every other import."""

import sys


def main() -> int:
    arguments = sys.argv[1:]
    if arguments[:2] == ["policy", "hook"]:
        from spine_tui.cli import hook

        return hook.main(arguments[2:])
    from spine_tui.cli.main import run

    return run(arguments)


if __name__ == "__main__":
    sys.exit(main())
