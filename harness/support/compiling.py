"""Provides the decorators for code that runs on many threads at once."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])
Value = TypeVar("Value")

COMPILING_ONCE = "Compiling numerical loops. This can take a minute, and later runs reuse them."
COMPILING_EVERY_TIME = (
    "Compiling numerical loops. This can take a minute in every run, because there is no folder "
    "to keep them in. Set NUMBA_CACHE_DIR to one that you can write."
)


def kernel(function: Function) -> Function:
    """Compile a function with numba to run without the GIL, and cache the result on disk."""
    return _compiled(function, fastmath=False)


def vector_kernel(function: Function) -> Function:
    """Compile a function as `kernel` does, and let numba reorder its sums to vectorise them.

    The function's inputs must be finite, because the compiler assumes that they are.
    """
    return _compiled(function, fastmath=True)


def brief_kernel(function: Function) -> Function:
    """Compile a function that takes microseconds as `kernel` does, but let it keep the GIL.

    Among many threads, getting the GIL back takes longer than such a function does.
    """
    return _compiled(function, fastmath=False, nogil=False)


def _compiled(function: Function, fastmath: bool, nogil: bool = True) -> Function:
    dispatcher = numba.njit(function, nogil=nogil, error_model="numpy", fastmath=fastmath)
    try:
        dispatcher.enable_caching()
    except RuntimeError:  # Neither the installation nor a home folder can be written.
        _NOTICE.messages[dispatcher] = COMPILING_EVERY_TIME
    else:
        _NOTICE.messages[dispatcher] = COMPILING_ONCE
    return cast(Function, dispatcher)


class _CompilingNotice(event.Listener):  # type: ignore[misc]  # numba has no type hints.
    """Explains the wait on stderr when a process first compiles a kernel.

    numba sends its event only after a miss in the cache, and from one thread at a time.
    """

    def __init__(self) -> None:
        self.messages: dict[object, str] = {}
        """What to say for each kernel. Other functions that numba compiles are the caller's."""
        self.was_shown = False

    def on_start(self, event: event.Event) -> None:
        message = self.messages.get(event.data["dispatcher"])
        if message and not self.was_shown:
            self.was_shown = True
            # This imports rich, which the Python API does not otherwise need.
            from harness.support.progress import note

            note(message)

    def on_end(self, event: event.Event) -> None:
        pass


_NOTICE = _CompilingNotice()
event.register("numba:compile", _NOTICE)


class unlocked_cached_property(Generic[Value]):  # noqa: N801
    """A property that is computed on first use and then kept, like `functools.cached_property`.

    In Python 3.11, `cached_property` has one lock for all instances, so threads would take turns.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type) -> Value:
        value = self.compute(instance)
        vars(instance)[self.compute.__name__] = value
        return value
