"""Opens the window, or runs a command."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    from kmeans_studio.cli.main import COMMANDS, studio

    if arguments and (arguments[0] in COMMANDS or arguments[0].startswith("-")):
        studio(prog_name="kmeans-studio")


if __name__ == "__main__":
    main()
