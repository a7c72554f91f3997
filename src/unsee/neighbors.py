"""Nearest neighbours in many dimensions. The only module that imports faiss."""

import faiss
import numpy as np

from unsee.arrays import Floats, Ints
from unsee.compute import Workers
from unsee.errors import InputError

_EXACT_ROWS = 6000
"""Up to this many rows, every row is compared with every query."""

_ROWS_PER_CELL = 100
_QUERIES_PER_TASK = 2048


class NeighborIndex:
    """Euclidean neighbours among fixed rows: exact if they are few, else by k-means cells."""

    def __init__(self, X: Floats) -> None:
        # float32 has too few digits for an offset, and too little range for extreme units.
        self._centre = X.mean(axis=0, dtype=np.float64)
        self._unit = float(np.ptp(X, axis=0).max()) or 1.0
        self._points = self._shrink(X)
        n_cells = 1 if len(X) <= _EXACT_ROWS else len(X) // _ROWS_PER_CELL
        # A graph finds the nearest cells in log time, and alike in any batch of queries.
        self._cells = faiss.IndexHNSWFlat(X.shape[1], 16)
        self._index = faiss.IndexIVFFlat(self._cells, X.shape[1], n_cells)
        self._index.cp.niter = 5
        self._index.cp.min_points_per_centroid = 1
        self._index.cp.max_points_per_centroid = 25
        self._index.nprobe = round(5 * n_cells**0.2)  # 16 of 300 cells, and 32 of 10,000.
        faiss.omp_set_num_threads(1)  # Threads would link the graph in no fixed order.
        self._index.train(self._points)
        self._index.add(self._points)

    def search(self, queries: Floats | None, k: int, workers: Workers) -> tuple[Ints, Floats]:
        """The `k` nearest rows in order, and their squared distances. None queries each row."""
        points = self._points if queries is None else self._shrink(queries)
        rows, squared = np.empty((len(points), k), np.int32), np.empty((len(points), k))

        def search_span(start: int, stop: int) -> None:
            faiss.omp_set_num_threads(1)
            distances, found = self._index.search(points[start:stop], k)
            for short in np.flatnonzero(found[:, -1] < 0):  # Its cells held fewer than k rows.
                distances[short], found[short] = faiss.knn(points[[start + short]], self._points, k)
            rows[start:stop], squared[start:stop] = found, distances

        workers.over(len(points), _QUERIES_PER_TASK, search_span)
        if len(lost := np.flatnonzero(rows[:, -1] < 0)):
            raise InputError(
                f"Row {lost[0]} is too far from the others to compare. Check its units."
            )
        squared *= self._unit**2
        return rows, squared

    def _shrink(self, X: Floats) -> Floats:
        return np.ascontiguousarray((X - self._centre) / self._unit, dtype=np.float32)


def nearest_others(X: Floats, k: int, workers: Workers) -> tuple[Ints, Floats]:
    """Each row's `k` nearest other rows, and their squared distances."""
    rows, squared = NeighborIndex(X).search(None, k + 1, workers)
    others = rows != np.arange(len(X))[:, None]
    others[others.all(axis=1), -1] = False  # Its copies can crowd a row out of its own list.
    return rows[others].reshape(-1, k), squared[others].reshape(-1, k)
