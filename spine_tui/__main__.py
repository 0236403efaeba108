"""The entry point. The hook runs once per tool call, so it goes before every other import."""

import atexit
import gc
import sys


def main() -> int:
    arguments = sys.argv[1:]
    if arguments[:2] == ["policy", "hook"]:
        from spine_tui.cli import hook

        return hook.main(arguments[2:])
    # Imports leave no garbage, yet looking for it would slow both the start and the exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # httpx would load its own command line, and Click and Rich for that.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    from spine_tui.cli.main import run

    return run(arguments)


if __name__ == "__main__":
    sys.exit(main())
