"""Nearest neighbours in many dimensions. The only module that imports faiss."""

import faiss
import numpy as np

from unsee.arrays import Floats, Ints
from unsee.compute import Workers

_EXACT_ROWS = 6000
"""Up to this many rows, every row is compared with every query."""

_ROWS_PER_CELL = 100
_CELLS_PROBED = 16
_QUERIES_PER_TASK = 2048


class NeighborIndex:
    """Euclidean neighbours among fixed rows: exact if they are few, else by k-means cells."""

    def __init__(self, X: Floats) -> None:
        # float32 has too few digits for an offset, and too little range for extreme units.
        self._centre = X.mean(axis=0, dtype=np.float64)
        self._unit = float(np.ptp(X, axis=0).max()) or 1.0
        points = self._shrink(X)
        n_cells = 1 if len(X) <= _EXACT_ROWS else len(X) // _ROWS_PER_CELL
        self._cells = faiss.IndexFlatL2(X.shape[1])
        self._index = faiss.IndexIVFFlat(self._cells, X.shape[1], n_cells)
        self._index.cp.niter = 6
        self._index.cp.min_points_per_centroid = 1
        self._index.cp.max_points_per_centroid = 40
        self._index.train(points)
        self._index.add(points)

    def search(self, queries: Floats, k: int, workers: Workers) -> tuple[Ints, Floats]:
        """For each query its `k` nearest rows, nearest first, and their squared distances."""
        points = self._shrink(queries)
        rows = np.empty((len(points), k), np.int32)
        squared = np.empty((len(points), k), np.float32)
        # Queries of one cell read the same few lists, which then stay in the cache.
        order = np.argsort(self._cells.assign(points, 1)[:, 0], kind="stable")

        def search_span(start: int, stop: int) -> None:
            faiss.omp_set_num_threads(1)
            pending, n_probed = order[start:stop], _CELLS_PROBED
            while len(pending):  # Small cells may hold fewer than k rows between them.
                probing = faiss.SearchParametersIVF(nprobe=n_probed)
                squared[pending], rows[pending] = self._index.search(
                    points[pending], k, params=probing
                )
                pending, n_probed = pending[rows[pending, -1] < 0], 4 * n_probed

        workers.over(len(points), _QUERIES_PER_TASK, search_span)
        return rows, squared * np.float64(self._unit) ** 2

    def _shrink(self, X: Floats) -> Floats:
        return np.ascontiguousarray((X - self._centre) / self._unit, dtype=np.float32)


def nearest_others(X: Floats, k: int, workers: Workers) -> tuple[Ints, Floats]:
    """Each row's `k` nearest other rows, and their squared distances."""
    rows, squared = NeighborIndex(X).search(X, k + 1, workers)
    others = rows != np.arange(len(X))[:, None]
    others[others.all(axis=1), -1] = False  # Its copies can crowd a row out of its own list.
    return rows[others].reshape(-1, k), squared[others].reshape(-1, k)
