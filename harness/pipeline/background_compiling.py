"""This module compiles the numerical loops in the background, while an image is being built."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from harness.support.interrupts import was_interrupted

START_AFTER_S = 3
"""A wait this long means that something is being downloaded or built."""


@contextmanager
def compiling_meanwhile() -> Iterator[None]:
    """Compile the scorer's loops on another thread if the block, which mostly waits, takes long.

    The step that is under way when the block ends is finished, so that it does not slow down the
    model's timed run. Scoring compiles whatever is still missing.
    """
    block_ended = threading.Event()

    def compile_until_the_end() -> None:
        if block_ended.wait(START_AFTER_S):
            return
        from harness.pipeline.compiling_steps import compiling_steps  # numba is slow to import.

        for _ in compiling_steps():
            if block_ended.is_set():
                return

    thread = threading.Thread(target=compile_until_the_end, daemon=True)
    thread.start()
    try:
        yield
    finally:
        block_ended.set()
        if not was_interrupted():
            thread.join()
