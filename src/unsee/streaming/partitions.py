"""Dask arrays and data frames. Dask itself is imported only once one of them turns up."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from operator import add
from typing import Any

import numpy as np

from unsee.arrays import Floats
from unsee.errors import InputError
from unsee.roles import Labels, Roles
from unsee.streaming.blocks import as_rows, map_blocks
from unsee.streaming.chunks import Chunk, InMemory, Summary
from unsee.streaming.sampling import row_hashes


def is_dask(value: Any) -> bool:
    """Whether `value` is a lazy Dask collection."""
    return hasattr(type(value), "__dask_graph__") and hasattr(value, "to_delayed")


def gather(columns: Any) -> Any:
    """Label columns in memory: a Dask collection is computed, also inside a dict."""
    if isinstance(columns, Mapping):
        return {name: gather(column) for name, column in columns.items()}
    return columns.compute() if is_dask(columns) else columns


def empty_like(X: Any) -> Any:
    """An in-memory table without rows that has the columns of the Dask collection `X`."""
    if X.ndim != 2 or np.isnan(X.shape[1]) or X.shape[1] == 0:
        raise InputError(
            "X must be a Dask data frame, or a Dask array of rows and a known number of columns. "
            "Reshape your data, or call compute_chunk_sizes() on it."
        )
    return X._meta if hasattr(X, "columns") else np.empty((0, X.shape[1]), X.dtype)


@dataclass(frozen=True)
class Partitions:
    """A Dask table as a `Source`: its lazy parts, the row at which each starts, and then the end.

    The `labels` lie in memory, and each task gets those of its own rows.
    """

    parts: Sequence[Any]
    bounds: Sequence[int]
    labels: Labels = Roles()  # noqa: RUF009

    @classmethod
    def of(cls, X: Any) -> "Partitions":
        """Costs one pass, unless `X` is an array whose chunk sizes are known."""
        import dask

        empty_like(X)
        is_frame = hasattr(X, "columns")
        parts = X.to_delayed() if is_frame else list(X.rechunk({1: -1}).to_delayed()[:, 0])
        if is_frame or np.isnan(X.shape[0]):
            sizes = dask.compute(*(part.shape[0] for part in parts))
        else:
            sizes = X.chunks[0]
        if not any(sizes):
            raise InputError("X is empty. Give it rows and columns.")
        return cls(parts, np.cumsum([0, *sizes]).tolist())

    @property
    def n_rows(self) -> int:
        return self.bounds[-1]

    def reduce(
        self, summarise: Callable[[Chunk], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        """One pass on the workers. Only summaries travel, and they merge pair by pair."""
        from dask import delayed

        level = [
            delayed(partial(_reduce, summarise, merge, self.labels.select(slice(*span)), span[0]))(
                part
            )
            for part, span in zip(self.parts, pairwise(self.bounds), strict=True)
            if span[0] < span[1]
        ]
        while len(level) > 1:
            merged = [delayed(merge)(*pair) for pair in zip(level[::2], level[1::2], strict=False)]
            level = merged + level[2 * len(merged) :]
        return level[0].compute()

    def sample(self, size: int) -> Chunk:
        """`size` rows or all of them, in order: the same ones however the table is cut."""
        draws = row_hashes(np.arange(self.n_rows))
        limit = np.partition(draws, size)[size] if size < self.n_rows else 1.0
        parts = self.reduce(
            lambda chunk: [chunk.checked().take(row_hashes(chunk.numbers) < limit)], add
        )
        return Chunk.join(parts)

    def map(self, function: Callable[[Chunk], Floats], width: int, dtype: Any) -> Any:
        """A lazy array of `function` of each chunk: `width` numbers for each of its rows."""
        from dask import array, delayed

        pieces = []
        for part, (start, stop) in zip(self.parts, pairwise(self.bounds), strict=True):
            if start < stop:
                task = partial(_map, function, self.labels.select(slice(start, stop)), start, dtype)
                pieces.append(array.from_delayed(delayed(task)(part), (stop - start, width), dtype))
        return array.concatenate(pieces)


def map_lazily(function: Callable[[Floats], Floats], X: Any) -> Any:
    """`map_blocks` for a `function` that keeps the columns: a lazy Dask table like `X`."""
    meta = empty_like(X)
    task = partial(_map_like, function)
    if hasattr(X, "columns"):
        return X.map_partitions(task, meta=task(meta))
    return X.rechunk({1: -1}).map_blocks(task, meta=task(meta))


def _reduce(
    summarise: Callable[[Chunk], Summary],
    merge: Callable[[Summary, Summary], Summary],
    labels: Labels,
    start: int,
    part: Any,
) -> Summary:
    return InMemory(as_rows(part), labels, start).reduce(summarise, merge)


def _map(
    function: Callable[[Chunk], Floats], labels: Labels, start: int, dtype: Any, part: Any
) -> Floats:
    chunks = InMemory(as_rows(part), labels, start)
    return np.concatenate([function(chunk.checked()) for chunk in chunks], dtype=dtype)


def _map_like(function: Callable[[Floats], Floats], part: Any) -> Any:
    if part.shape[0]:
        mapped = map_blocks(function, as_rows(part))
    else:
        is_single = np.asarray(part).dtype == np.float32
        mapped = np.empty(part.shape, np.float32 if is_single else np.float64)
    if hasattr(part, "columns"):
        return type(part)(mapped, index=part.index, columns=part.columns)
    return mapped
