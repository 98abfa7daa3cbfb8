"""Opens the window, or runs a command."""

import atexit
import gc
import signal
import sys
from pathlib import Path


def main() -> None:
    from kmeans_studio.cli.main import studio

    arguments = sys.argv[1:]
    files = [Path(word) for word in arguments]
    # A bare word that names no file is likelier a mistyped command than a missing file.
    opens = not files or files[0].exists() or bool(files[0].suffix) or len(files[0].parts) > 1
    if (
        not opens
        or any(word.startswith("-") for word in arguments)
        or (files and arguments[0] in studio.commands)
    ):
        # Being terminated then clears up a half-written file, as Ctrl-C does.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        # Searching the libraries' objects for cycles, as they load and at exit, would take 0.15 s.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        studio(prog_name="kmeans-studio")
    from kmeans_studio.ui.shell.app import run

    sys.exit(run(files))


if __name__ == "__main__":
    main()
