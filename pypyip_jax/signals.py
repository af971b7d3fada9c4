"""Ctrl-C and SIGTERM: both stop a run with its work saved, and neither cuts a save short."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

TERMINATED_STATUS = 128 + signal.SIGTERM

_terminated = threading.Event()


class Terminated(KeyboardInterrupt):
    """SIGTERM arrived, as a scheduler or `docker stop` sends it."""


@contextmanager
def stopping_at_sigterm() -> Iterator[None]:
    """Let SIGTERM raise `Terminated` inside, and then end the program. A program's own handler is left in place."""

    def terminate(*_: Any) -> None:
        _terminated.set()
        raise Terminated

    try:
        with _handling([signal.SIGTERM] * (signal.getsignal(signal.SIGTERM) == signal.SIG_DFL), terminate):
            yield
    except Terminated:
        _terminated.clear()
        raise SystemExit(TERMINATED_STATUS) from None


def check_not_terminated() -> None:
    """Raise `Terminated` if SIGTERM has arrived: Python drops an exception raised in a garbage collector's callback."""
    if _terminated.is_set():
        raise Terminated


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Delay Ctrl-C and SIGTERM until the end of the block."""
    arrived: list[int] = []
    try:
        with _handling([signal.SIGINT, signal.SIGTERM], lambda number, _: arrived.append(number)):
            yield
    finally:
        if arrived:
            signal.raise_signal(max(arrived))


@contextmanager
def _handling(numbers: Iterable[int], handler: Callable[[int, Any], None]) -> Iterator[None]:
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # no other gets signals
            for number in numbers:
                if (before := signal.getsignal(number)) is not None:  # None cannot be put back
                    stack.callback(signal.signal, number, before)
                    signal.signal(number, handler)
        yield
