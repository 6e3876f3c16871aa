"""This module has the decorators that compile the model's loops with numba.

A container has no folder that outlives it, so the loops are compiled in each run, when first used.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It runs without the GIL."""
    return cast(Function, njit(function, nogil=True))


def kernel_part(function: Function) -> Function:
    """Let kernels call a function. That compiles more quickly than another kernel would."""
    return cast(Function, register_jitable(function))
