"""Lets a host hear of large arrays before they are made, so that it can wait for room or refuse."""

from collections.abc import Callable

_listeners: set[Callable[[int, str], None]] = set()


def listen(listener: Callable[[int, str], None]) -> None:
    """It gets the bytes and what needs them, in the thread that is about to take them. It may raise."""
    _listeners.add(listener)


def announce(nbytes: int, subject: str) -> None:
    """For what a small table can stand for, such as the steps between its rows."""
    for listener in _listeners:
        listener(nbytes, subject)
