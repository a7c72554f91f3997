"""The default map as a scikit-learn transformer."""

import warnings
from typing import Any, Self

import numpy as np

from unsee.arrays import Floats
from unsee.compute import Workers
from unsee.embedding.fair.fitting import fit_map
from unsee.errors import UnseeWarning
from unsee.estimators.inputs import hidden_labels, varying_labels
from unsee.estimators.neighbor_map import NeighborMap, as_groups
from unsee.labels import as_classes, combine
from unsee.validation import check_number


class FairMap(NeighborMap):
    """A t-SNE-like map whose neighbourhoods do not reveal the group. It sets its own weights."""

    def __init__(
        self,
        n_components: int = 2,
        perplexity: float = 20,
        max_leakage: float = 0.55,
        random_state: Any = None,
        n_jobs: int | None = None,
        *,
        metric: str = "euclidean",
    ) -> None:
        self.n_components = n_components
        self.perplexity = perplexity
        self.max_leakage = max_leakage
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.metric = metric

    def fit(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> Self:
        """Map `X`, mixing the groups of `sensitive_features` inside each class of `y`."""
        space = self._read_space(X)
        max_leakage = check_number("max_leakage", self.max_leakage, 0.5, 1)
        hidden = [as_groups(label) for label in hidden_labels(sensitive_features, len(space))]
        kept = [as_classes(label) for label in varying_labels(y, len(space), "y")]
        with Workers(self.n_jobs) as workers:
            fitted = fit_map(
                space,
                hidden,
                combine(kept) if kept else None,
                n_components=self.n_components,
                perplexity=self.perplexity,
                max_leakage=max_leakage,
                rng=self._new_rng(),
                workers=workers,
            )
        self.embedding_, self.leakage_ = fitted.Y.astype(np.float64), fitted.leakage
        if fitted.leakage > max_leakage:
            warnings.warn(f"Leakage {fitted.leakage:.3f}", UnseeWarning, stacklevel=2)
        return self

    def fit_transform(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> Floats:
        """Fit, and return `embedding_`."""
        return self.fit(X, y, sensitive_features=sensitive_features).embedding_
