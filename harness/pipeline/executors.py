"""This module provides the executors of a nightly's tasks, on this machine or a Dask cluster."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, InvalidStateError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from harness.support.errors import HarnessError
from harness.support.progress import step

BUILDS_AT_ONCE = 8
CONNECT_TIMEOUT_S = 15
WORKER_TIMEOUT_S = 3600  # A worker may be a batch job that waits in a queue first.
WORKER_CHECK_INTERVAL_S = 10


@dataclass(frozen=True)
class Executors:
    """The executor for each kind of work in a nightly."""

    runs: Executor
    scoring: Executor
    gpu_runs: Executor | None = None
    """The executor whose tasks each hold a GPU. Only a cluster with GPUs has one."""
    builds: Executor | None = None
    """The executor for authors' Dockerfiles. A cluster has none, as each run builds its image."""
    is_cluster: bool = False


class _InlineExecutor(Executor):
    """Runs each task at once on the main thread, where Ctrl-C can reach it and stop the model."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


@contextmanager
def local_executors() -> Iterator[Executors]:
    """Yield executors that run one model at a time, while the previous model's maps are scored."""
    scoring, builds = ThreadPoolExecutor(1), ThreadPoolExecutor(BUILDS_AT_ONCE)
    try:
        yield Executors(runs=_InlineExecutor(), scoring=scoring, builds=builds)
    finally:
        for executor in (scoring, builds):
            executor.shutdown(wait=False, cancel_futures=True)


@contextmanager
def cluster_executors(address: str, expect_gpus: bool) -> Iterator[Executors]:
    """Connect to the Dask scheduler at `address`, wait for a worker, and yield its executors.

    With `expect_gpus`, there is an executor for GPU runs even if no worker with a GPU has joined
    yet.
    """
    try:
        import distributed
    except ImportError:
        message = "--scheduler needs Dask. Run: pip install 'saliency-harness[cluster]'"
        raise HarnessError(message) from None
    connect: Any = distributed.Client
    try:
        client = connect(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        message = f"Cannot reach a Dask scheduler at {address}. Start it, or correct --scheduler."
        raise HarnessError(message) from error
    with client:
        with step("Waiting for a worker"):
            try:
                client.wait_for_workers(1, timeout=WORKER_TIMEOUT_S)
            except TimeoutError:
                raise _no_worker_error(needs_gpu=False) from None
        has_gpus = expect_gpus or _has_worker(client, needs_gpu=True)
        with (
            _ClusterExecutor(client, needs_gpu=False) as any_worker,
            _ClusterExecutor(client, needs_gpu=True) as gpu_worker,
        ):
            gpu_runs = gpu_worker if has_gpus else None
            yield Executors(runs=any_worker, scoring=any_worker, gpu_runs=gpu_runs, is_cluster=True)


class _ClusterExecutor(Executor):
    """Runs tasks on a Dask cluster, and fails them once it has long had no worker for them.

    Dask itself would wait for ever, as it does when all of a cluster's batch jobs have expired.
    """

    def __init__(self, client: Any, needs_gpu: bool) -> None:
        self._client = client
        self._needs_gpu = needs_gpu
        resources = {"GPU": 1} if needs_gpu else None
        self._dask = client.get_executor(pure=False, resources=resources)
        self._unfinished: set[Future[Any]] = set()
        self._stopped = threading.Event()
        threading.Thread(target=self._watch_workers, daemon=True).start()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = self._dask.submit(function, *args, **kwargs)
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._stopped.set()

    def _watch_workers(self) -> None:
        last_seen_at = time.monotonic()
        while not self._stopped.wait(WORKER_CHECK_INTERVAL_S):
            if _has_worker(self._client, self._needs_gpu):
                last_seen_at = time.monotonic()
            elif time.monotonic() - last_seen_at > WORKER_TIMEOUT_S:
                for future in self._unfinished.copy():
                    with suppress(InvalidStateError):  # It has finished at this very moment.
                        future.set_exception(_no_worker_error(self._needs_gpu))


def _has_worker(client: Any, needs_gpu: bool) -> bool:
    try:
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
    except OSError:  # The scheduler itself may be a batch job that has expired.
        return False
    return any(worker["resources"].get("GPU") or not needs_gpu for worker in workers)


def _no_worker_error(needs_gpu: bool) -> HarnessError:
    worker = "worker with the resource GPU" if needs_gpu else "worker"
    return HarnessError(
        f"The cluster has had no {worker} for {WORKER_TIMEOUT_S / 60:.0f} minutes. Its jobs may "
        "have expired, or may still be queued. Start workers, and run the nightly again."
    )
