"""Spreads work over threads, keeping the results in order and the memory bounded."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from itertools import chain, islice
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


def available_cores() -> int:
    """Return how many cores this process may use, which on a cluster may not be all of them."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None = None
) -> Iterator[Result]:
    """Yield `work(item)` for each item in order, using `jobs` threads or one for each core.

    Unlike `Executor.map`, this runs only a few items ahead of the caller, so results do not pile
    up in memory. BLAS is limited to one thread meanwhile.
    """
    jobs = jobs or available_cores()
    items = iter(items)
    first_two = list(islice(items, 2))
    with _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas"):
        if len(first_two) < 2:
            # Starting a thread can take longer than the work on one small item.
            yield from map(work, first_two)
        else:
            yield from _map_in_pool(work, chain(first_two, items), jobs)


def _map_in_pool(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(jobs) as pool:
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) > 3 * jobs:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


@lru_cache(maxsize=1)
def _thread_pools(module_count: int) -> ThreadpoolController:
    """Return the controller of the libraries that have thread pools, such as BLAS.

    Finding them takes a millisecond. They are loaded by imports, so the search is repeated only
    when the number of modules has changed.
    """
    return ThreadpoolController()
