"""Compiled kernels, and the threads that run them.

Kernels are serial and release the interpreter lock. Work is cut into pieces by its size alone, so
the number of threads never changes a result.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from numbers import Integral
from types import TracebackType
from typing import Any, Self, TypeVar, cast

import numba
from threadpoolctl import threadpool_limits

from unsee.errors import InputError

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Result = TypeVar("_Result")

# Reordering sums lets loops vectorise. NaN and infinity keep their meaning.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}


def kernel(function: _Function) -> _Function:
    """Compile on first use, and keep the result on disk if any cache folder can be written."""
    try:
        return cast(_Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(_Function, numba.njit(**_OPTIONS)(function))


def inlined(function: _Function) -> _Function:
    """Compile a function into the kernels that call it. It must not allocate arrays.

    That spares it the counting of references, which can cost more than a short loop.
    """
    return cast(_Function, numba.njit(forceinline=True, _nrt=False, **_OPTIONS)(function))


def spans(n: int, size: int) -> list[tuple[int, int]]:
    """`range(n)` as even pieces of at most `size`."""
    count = -(-n // size)
    return list(pairwise(n * piece // max(count, 1) for piece in range(count + 1)))


class Workers:
    """Threads for one fit. `n_jobs` is as in scikit-learn: None is one, −1 is every core."""

    def __init__(self, n_jobs: int | None = None) -> None:
        self._helpers = _thread_count(n_jobs) - 1
        self._pool = ThreadPoolExecutor(self._helpers) if self._helpers else None

    def __enter__(self) -> Self:
        # BLAS adds up in another order for each number of its own threads.
        self._limits = threadpool_limits(1)
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._limits.restore_original_limits()
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def run(self, tasks: Sequence[Callable[[], _Result]]) -> list[_Result]:
        """The results of the tasks, in order. The caller works too, so tasks may call `run`."""
        if self._pool is None:
            return [task() for task in tasks]
        results: dict[int, _Result] = {}
        waiting = iter(list(enumerate(tasks)))

        def work() -> None:
            try:
                for index, task in waiting:
                    results[index] = task()
            finally:
                list(waiting)  # After an error or Ctrl-C, leave nothing for the others to start.

        helpers = [self._pool.submit(work) for _ in range(min(self._helpers, len(tasks) - 1))]
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return [results[index] for index in range(len(tasks))]

    def over(self, n: int, size: int, task: Callable[[int, int], _Result]) -> list[_Result]:
        """`task(start, stop)` for each of `spans(n, size)`."""
        return self.run([partial(task, *span) for span in spans(n, size)])


def _thread_count(n_jobs: int | None) -> int:
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be a number of threads, or -1 for all, not {n_jobs!r}.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(n_jobs) if n_jobs > 0 else max(1, (cores or 1) + 1 + int(n_jobs))
