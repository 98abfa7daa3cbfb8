"""Results go to standard output; notes, progress and errors to standard error."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import click

from kmeans_studio import progress
from kmeans_studio.errors import NO_MEMORY, InputError

_INTERRUPTED = 130
_CLEAR_LINE = "\r\x1b[K"


def note(*sentences: str) -> None:
    for sentence in sentences:
        _show_progress("")
        click.echo(sentence, err=True)


def result(fields: Mapping[str, object], lines: Iterable[str], *, as_json: bool) -> None:
    _show_progress("")
    click.echo(json.dumps(fields) if as_json else "\n".join(lines))


@contextmanager
def attempt() -> Iterator[None]:
    """Work on one input. A failure is printed, and becomes exit status 1 when the command ends."""
    try:
        with progress.listening(_on_progress):
            yield
    except InputError as error:
        fail(str(error))
    except MemoryError:
        fail(NO_MEMORY)
    except OSError as error:
        # Without a file, it is a closed pipe, which click deals with.
        if error.filename is None:
            raise
        fail(f"Can't use {error.filename}: {str(error.strerror).lower()}. Check the name.")
    except KeyboardInterrupt as interruption:
        unwritten = getattr(interruption, "__notes__", ["No file was left half written."])
        note(" ".join(("Interrupted.", *unwritten)))
        sys.exit(_INTERRUPTED)
    finally:
        _show_progress("")


def fail(message: str) -> None:
    note(f"Error: {message}")
    click.get_current_context().call_on_close(lambda: sys.exit(1))


def _on_progress(doing: str, fraction: float | None) -> None:
    if doing:
        _show_progress(doing if fraction is None else f"{doing} {fraction:.0%}")


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        click.echo(_CLEAR_LINE + text, err=True, nl=False)
