"""Nearest neighbours in many dimensions. The only module that imports faiss."""

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned
from scipy import sparse

from unsee.arrays import Bools, Floats, Ints
from unsee.errors import InputError
from unsee.parallel import Workers, spans

_EXACT_ROWS = 6000
"""Up to this many rows, every row is compared with every query."""

_ROWS_PER_CELL = 100
_SAMPLE_PER_CELL = 25
_ROUNDS = 5
_QUERIES_PER_TASK = 1024
_MEDIAN_ROWS = 1000
_RUINOUS_REACH = 1e4
"""An outlier this far out could move the mean so far that single precision loses the other rows."""


class NeighborIndex:
    """Euclidean neighbours among fixed rows: exact if they are few, else by k-means cells."""

    def __init__(self, X: Floats, workers: Workers) -> None:
        # float32 has too few digits for an offset, and too little range for extreme units.
        typical = typical_rows(X, _RUINOUS_REACH)
        self._centre = (X if typical.all() else X[typical]).mean(axis=0, dtype=np.float64)
        self._unit = float(np.ptp(X, axis=0).max()) or 1.0
        self._points = self._shrink(X)
        n_cells = 1 if len(X) <= _EXACT_ROWS else len(X) // _ROWS_PER_CELL
        self._cells = _k_means(self._points, n_cells, workers)
        self._index = faiss.IndexIVFFlat(self._cells, X.shape[1], self._cells.ntotal)
        self._index.nprobe = round(5 * n_cells**0.2)  # 16 of 300 cells, and 32 of 10,000.
        cells = _assign(self._points, self._cells, workers)
        add_preassigned(self._index, self._points, cells)
        self._by_cell = np.argsort(cells, kind="stable")

    def search(self, queries: Floats | None, k: int, workers: Workers) -> tuple[Ints, Floats]:
        """The `k` nearest rows in order, and their squared distances. None queries each row."""
        points = self._points if queries is None else self._shrink(queries)
        # The rows of one cell visit the same cells, which then stay in the processor's cache.
        order = self._by_cell if queries is None else np.arange(len(points))
        rows, squared = np.empty((len(points), k), np.int32), np.empty((len(points), k))

        def search_span(start: int, stop: int) -> None:
            faiss.omp_set_num_threads(1)
            asked = points[order[start:stop]]
            distances, found = self._index.search(asked, k)
            for short in np.flatnonzero(found[:, -1] < 0):  # Its cells held fewer than k rows.
                distances[short], found[short] = faiss.knn(asked[[short]], self._points, k)
            rows[order[start:stop]] = found
            squared[order[start:stop]] = distances.astype(np.float64) * self._unit**2

        workers.over(len(points), _QUERIES_PER_TASK, search_span)
        if len(lost := np.flatnonzero(rows[:, -1] < 0)):
            raise InputError(
                f"Row {lost[0]} is too far from the others to compare. Check its units."
            )
        return rows, squared

    def _shrink(self, X: Floats) -> Floats:
        return np.ascontiguousarray((X - self._centre) / self._unit, dtype=np.float32)


def typical_rows(X: Floats, reach: float = 10) -> Bools:
    """False for outliers: rows `reach` times as far from the median as three in four others."""
    median = np.median(X[:: -(-len(X) // _MEDIAN_ROWS)], axis=0)
    blocks = (X[start:stop] - median for start, stop in spans(len(X), _MEDIAN_ROWS))
    distances = np.concatenate([np.abs(block).max(axis=1) for block in blocks])
    apart = distances[distances > 0]
    return (
        distances <= reach * np.quantile(apart, 0.75, method="lower")
        if len(apart)
        else distances == 0
    )


def nearest_exactly(points: Floats, queries: Floats, k: int) -> Ints:
    """Each query's `k` nearest points, by brute force on one thread. Both must be well scaled."""
    faiss.omp_set_num_threads(1)
    return faiss.knn(queries, points, k)[1]


def nearest_others(X: Floats, k: int, workers: Workers) -> tuple[Ints, Floats]:
    """Each row's `k` nearest other rows, and their squared distances."""
    rows, squared = NeighborIndex(X, workers).search(None, k + 1, workers)

    def drop_selves(start: int, stop: int) -> None:
        others = rows[start:stop] != np.arange(start, stop)[:, None]
        others[others.all(axis=1), -1] = False  # Its copies can crowd a row out of its own list.
        for table in (rows[start:stop], squared[start:stop]):
            table[:, :k] = table[others].reshape(-1, k)

    workers.over(len(X), _QUERIES_PER_TASK, drop_selves)
    return rows[:, :k], squared[:, :k]


def _k_means(points: Floats, n_cells: int, workers: Workers) -> faiss.Index:
    """At most `n_cells` centres. faiss's own k-means needs one thread to give one result."""
    drawn = np.random.RandomState(0).permutation(len(points))[: _SAMPLE_PER_CELL * n_cells]
    centres, sample = points[drawn[:n_cells]], points[np.sort(drawn)]
    for _ in range(_ROUNDS):
        _, cells, counts = np.unique(
            _assign(sample, _graph(centres), workers), return_inverse=True, return_counts=True
        )
        centres = sparse.csr_array((1 / counts[cells], (cells, np.arange(len(sample))))) @ sample
    return _graph(centres)


def _graph(centres: Floats) -> faiss.Index:
    """An HNSW index of the centres: log-time search, whose results do not depend on chunking."""
    graph = faiss.IndexHNSWFlat(centres.shape[1], 16)
    faiss.omp_set_num_threads(1)  # Threads would link it in no fixed order.
    graph.add(centres)
    return graph


def _assign(points: Floats, cells: faiss.Index, workers: Workers) -> Ints:
    def assign_span(start: int, stop: int) -> Ints:
        faiss.omp_set_num_threads(1)
        return cells.assign(points[start:stop], 1).ravel()

    return np.concatenate(workers.over(len(points), _QUERIES_PER_TASK, assign_span))
