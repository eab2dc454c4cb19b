"""Parallel work in threads. BLAS, the linear algebra library, is held to one thread meanwhile."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ContextDecorator
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

S = TypeVar("S")
T = TypeVar("T")


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


class _SerialBlas(ContextDecorator):
    """A context manager or decorator that holds BLAS to one thread.

    Small factorisations are faster on one thread, and round the same way on every run. The limit applies to the whole
    process, so callers are counted and the last to leave lifts it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._limiter: Any = None
        self.threads = 1
        """How many threads BLAS had before the limit. It is taken as the user's choice of how many cores to use."""

    def __enter__(self) -> None:
        with self._lock:
            if self._callers == 0:
                self.threads = max((lib.num_threads for lib in _blas().lib_controllers), default=os.cpu_count() or 1)
                self._limiter = _blas().limit(limits=1)
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if self._callers == 0:
                self._limiter.restore_original_limits()


serial_blas = _SerialBlas()


def ordered_map(task: Callable[[S], T], items: Sequence[S], max_workers: int = 64) -> Iterator[T]:
    """Yield the task's result for each item, in order, computing several at once in threads.

    Only a few results wait at any time, so memory does not grow with the number of items.
    """
    with serial_blas:
        workers = min(serial_blas.threads, len(items), max_workers)
        if workers <= 1:
            yield from map(task, items)
            return
        with ThreadPoolExecutor(workers) as executor:
            running: deque[Future[T]] = deque()
            for item in items:
                # The copy carries the caller's front and its lists of notices into the thread.
                running.append(executor.submit(copy_context().run, task, item))
                if len(running) > workers + 1:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
