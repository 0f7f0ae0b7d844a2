"""Run independent tasks on the cores that this process is allowed."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Protocol

from threadpoolctl import threadpool_limits
from tqdm import tqdm


class Mapper(Protocol):
    """Like `map`, but it may use several cores and show progress under a title."""

    def __call__[T, R](self, title: str, task: Callable[[T], R], items: Iterable[T]) -> list[R]: ...


class ProgressBar(tqdm):
    """With a thread lock: tqdm's default is a semaphore, which is reported as leaked on Ctrl-C."""


ProgressBar.set_lock(threading.RLock())


def get_cpu_count() -> int:
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(1, int(threads))
    return os.process_cpu_count() or 1  # under Slurm, fewer than the machine has


@contextmanager
def open_worker_pool(progress: bool = False) -> Iterator[Mapper]:
    """Parallelize over tasks, with single-threaded BLAS, so results ignore the core count."""
    with threadpool_limits(1), ExitStack() as stack:
        pool = ThreadPoolExecutor(get_cpu_count())
        stack.callback(pool.shutdown, cancel_futures=True)  # skip pending tasks after an error

        def map_in_parallel[T, R](
            title: str, task: Callable[[T], R], items: Iterable[T]
        ) -> list[R]:
            items = list(items)
            results = pool.map(task, items)
            return list(ProgressBar(results, title, len(items), leave=False, disable=not progress))

        yield map_in_parallel


def map_serially[T, R](title: str, task: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """The `Mapper` for work inside a task, which has one core."""
    return [task(item) for item in items]
