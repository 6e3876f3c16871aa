"""Makes Ctrl-C end a command, wherever it comes, without cutting off what could not be undone.

Python raises `KeyboardInterrupt` in whatever code is running. A finaliser drops it, and a library's
clean-up may replace it by another error, so a command also remembers that it was interrupted.
"""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
"""A stop by systemd or by a closed terminal gets the same clean-up as Ctrl-C."""
REPEAT_AFTER_S = 0.05

_received: list[int] = []


def handle_interrupts() -> None:
    """Make each stop signal raise `KeyboardInterrupt`, unless this process is to ignore it."""
    for number in STOP_SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _interrupt)
    sys.unraisablehook = _repeat_dropped_interrupt


def was_interrupted() -> bool:
    """Return whether a stop signal has come since `handle_interrupts`."""
    return bool(_received)


def raise_if_interrupted() -> None:
    """Raise `KeyboardInterrupt` if one has come. Call this before carrying on after any error."""
    if was_interrupted():
        raise KeyboardInterrupt


@contextmanager
def deferring_interrupt() -> Iterator[None]:
    """Let the block finish before a stop signal is handled, unless a second one comes."""
    # Python interrupts only the main thread, and lets no other thread set a handler.
    is_main = threading.current_thread() is threading.main_thread()
    current = {number: signal.getsignal(number) for number in STOP_SIGNALS if is_main}
    handlers = {number: handler for number, handler in current.items() if callable(handler)}
    deferred: list[signal.Signals] = []

    def defer(number: int, _frame: object) -> None:
        if deferred:
            raise KeyboardInterrupt
        deferred.append(signal.Signals(number))

    try:
        for number in handlers:
            signal.signal(number, defer)
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in deferred:
            handlers[number](number, None)


def _interrupt(number: int, _frame: object) -> NoReturn:
    _received.append(number)
    raise KeyboardInterrupt


def _repeat_dropped_interrupt(dropped: "sys.UnraisableHookArgs") -> None:
    """Send the signal again if a finaliser has dropped it, and report any other error as usual."""
    if dropped.exc_type is KeyboardInterrupt and _received:
        # A signal that is sent at once would be handled in this hook, and be dropped again.
        arguments = threading.main_thread().ident, _received[-1]
        threading.Timer(REPEAT_AFTER_S, signal.pthread_kill, arguments).start()
    else:
        sys.__unraisablehook__(dropped)
