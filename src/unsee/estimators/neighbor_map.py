"""What the neighbour embeddings have in common as estimators."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from unsee.arrays import Floats
from unsee.embedding.spaces import METRICS, Space, as_space
from unsee.errors import InputError
from unsee.estimators.inputs import features
from unsee.labels import Classes, Label, as_classes
from unsee.validation import check_choice, check_count, check_number

_MAX_BINS = 10
_ROWS_PER_BIN = 50


class NeighborMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Checks the arguments that every map takes. `fit` leaves the map in `embedding_`."""

    n_components: int
    perplexity: float
    metric: str
    random_state: Any
    embedding_: Floats

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sensitive_features": True}

    def fit_transform(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> Floats:
        """Fit, and return a copy of `embedding_`."""
        return self.fit(X, y, sensitive_features=sensitive_features).embedding_.copy()

    def plot(self, color: Any = None, *, title: str | None = None) -> Any:
        """The fitted map as a plotly figure, coloured by one value for each row."""
        from unsee.report.plotting import plot_map

        check_is_fitted(self, "embedding_")
        return plot_map(self.embedding_, color, title=title)

    @property
    def _n_features_out(self) -> int:
        return self.embedding_.shape[1]

    def _read_space(self, X: Any) -> Space:
        check_count("n_components", self.n_components)
        check_number("perplexity", self.perplexity, 1)
        metric = check_choice("metric", self.metric, METRICS)
        if metric == "precomputed" and hasattr(X, "toarray"):
            raise InputError(
                "A sparse matrix of distances would read as 0 wherever it has none. "
                "With metric='precomputed', give a dense matrix of all the distances."
            )
        return as_space(features(self, X, fitting=True, min_rows=3), metric)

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


def as_groups(label: Label) -> Classes:
    """Groups to mix. A quantity is cut finely, since its order within one bin is not hidden."""
    return as_classes(label, int(np.clip(label.known.sum() // _ROWS_PER_BIN, 2, _MAX_BINS)))
