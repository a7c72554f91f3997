"""What the neighbour embeddings have in common as estimators."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted

from unsee.arrays import Floats
from unsee.embedding.spaces import METRICS, Distances, Points, Space, check_distances, unit_rows
from unsee.errors import InputError
from unsee.estimators.inputs import check_columns
from unsee.labels import Classes, Label, as_classes
from unsee.streaming.blocks import as_rows
from unsee.validation import as_matrix, check_choice, check_count, check_number

_MIN_ROWS = 3
_LARGEST = 1e18
"""Its square still fits single precision."""
_DENSE_CELLS, _REDUCED_COLUMNS = 50_000_000, 100
"""A sparse matrix of more cells is mapped by its leading singular directions."""
_MAX_BINS = 10
_ROWS_PER_BIN = 50


class NeighborMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Checks the arguments that every map takes. `fit` leaves the map in `embedding_`."""

    n_components: int
    perplexity: float
    metric: str
    random_state: Any
    embedding_: Floats
    _basis: Floats | None

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sensitive_features": True}

    def fit_transform(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> Floats:
        """Fit, and return a copy of `embedding_`."""
        return self.fit(X, y, sensitive_features=sensitive_features).embedding_.copy()

    def plot(self, color: Any = None, *, title: str | None = None) -> Any:
        """The fitted map as a plotly figure, coloured by one value for each row."""
        from unsee.plotting.scatter import plot_map

        check_is_fitted(self, "embedding_")
        return plot_map(self.embedding_, color, title=title)

    @property
    def _n_features_out(self) -> int:
        return self.embedding_.shape[1]

    def _read_space(self, X: Any) -> Space:
        if hasattr(self, "embedding_"):
            del self.embedding_  # If this fit fails, no older one is left half in place.
        check_count("n_components", self.n_components)
        check_number("perplexity", self.perplexity, 1)
        check_choice("metric", self.metric, METRICS)
        X = as_rows(X)
        check_columns(self, X, fitting=True)
        if X.shape[0] < _MIN_ROWS:
            raise InputError(f"X needs at least {_MIN_ROWS} rows, but n_samples = {X.shape[0]}.")
        self._basis = None
        if _is_too_wide(X) and self.metric != "precomputed":
            self._basis = randomized_svd(self._scaled(X), _REDUCED_COLUMNS, random_state=0)[2].T
        matrix = self._matrix(X)
        if self.metric == "precomputed":
            check_distances(matrix)
            return Distances(matrix)
        return Points(matrix)

    def _matrix(self, X: Any) -> Floats:
        """Rows as points under the Euclidean distance, or else as the given distances."""
        if self.metric == "precomputed" and sparse.issparse(X):
            raise InputError(
                "A sparse matrix of distances would read as 0 wherever it has none. "
                "With metric='precomputed', give a dense matrix of all the distances."
            )
        if self._basis is not None:
            # A sparse product adds up each row in one order, whatever the other rows are.
            return sparse.csr_array(self._scaled(X)) @ self._basis
        matrix = self._scaled(X.toarray() if sparse.issparse(X) else X)
        if max(matrix.max(), -matrix.min()) > _LARGEST:
            raise InputError(f"X holds values beyond ±{_LARGEST:g}. Scale it down.")
        if self.metric == "precomputed" and matrix.min() < 0:
            raise InputError("X has negative values. Give distances, not similarities.")
        return matrix

    def _scaled(self, X: Any) -> Any:
        if not sparse.issparse(X):
            X = as_matrix(X)
        elif not np.isfinite(X.data).all():
            raise InputError("X holds NaN or infinity. Fill in or drop such cells.")
        return unit_rows(X) if self.metric == "cosine" else X

    def _new_rng(self) -> np.random.Generator:
        if isinstance(self.random_state, np.random.RandomState):
            return np.random.default_rng(self.random_state.randint(2**31))
        try:
            return np.random.default_rng(self.random_state)
        except (TypeError, ValueError):
            raise InputError(
                f"random_state must be None or a whole number from 0, not {self.random_state!r}."
            ) from None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _is_too_wide(X: Any) -> bool:
    n_rows, width = X.shape
    return sparse.issparse(X) and width > 2 * _REDUCED_COLUMNS and n_rows * width > _DENSE_CELLS


def as_groups(label: Label) -> Classes:
    """Groups to mix. A quantity is cut finely, since its order within one bin is not hidden."""
    return as_classes(label, int(np.clip(label.known.sum() // _ROWS_PER_BIN, 2, _MAX_BINS)))
