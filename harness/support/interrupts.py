"""Holds Ctrl-C back during a step that could not be undone if it were cut off."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def deferring_interrupt() -> Iterator[None]:
    """Let the block finish before a `KeyboardInterrupt` is raised, unless a second one comes."""
    was_interrupted = False

    def remember(*_: object) -> None:
        nonlocal was_interrupted
        if was_interrupted:
            raise KeyboardInterrupt
        was_interrupted = True

    # Python interrupts only the main thread, and lets no other thread set a handler.
    is_main = threading.current_thread() is threading.main_thread()
    interrupting = [
        number
        for number in STOP_SIGNALS
        if is_main and signal.getsignal(number) is signal.default_int_handler
    ]
    try:
        for number in interrupting:
            signal.signal(number, remember)
        yield
    finally:
        for number in interrupting:
            signal.signal(number, signal.default_int_handler)
        if was_interrupted:
            raise KeyboardInterrupt
