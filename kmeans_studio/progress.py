"""How long work reports progress and gets cancelled, whichever door started it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


class Cancelled(BaseException):
    """Raised by a listener to end the work. Like Ctrl-C, it passes `except Exception`."""


def report(doing: str = "", fraction: float | None = None) -> None:
    """Say what this thread is doing. With no text, only give the listener a chance to cancel."""
    if listener := _listener.get():
        listener(doing, fraction)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send this thread's reports to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
