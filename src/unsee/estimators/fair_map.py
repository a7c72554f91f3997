"""The default map as a scikit-learn transformer."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from unsee.arrays import Floats
from unsee.embedding.fair.fitting import fit_map
from unsee.embedding.fair.placement import Atlas, repeated_share, scatter_for
from unsee.embedding.spaces import Points, Space
from unsee.errors import InputError, UnseeWarning
from unsee.estimators.inputs import check_columns, hidden_labels, varying_labels
from unsee.estimators.map_input import as_distances, as_points
from unsee.estimators.neighbor_map import NeighborMap, as_groups
from unsee.labels import MISSING, Classes, Label, as_classes, combine, read_labels, recode
from unsee.parallel import Workers
from unsee.roles import Labels, Roles
from unsee.streaming.blocks import as_rows
from unsee.streaming.chunks import Chunk
from unsee.streaming.partitions import Partitions, empty_like, gather, is_dask
from unsee.validation import as_generator, check_number

SAMPLE_ROWS = 100_000
"""The rows of a Dask table that are fitted. The others are placed."""

_NOTABLE_REPEATS = 0.02
_REPEATS = (
    "Many of the rows to place are equal. Equal rows land on one spot, which shows their group as "
    "plainly as the input does, or more so. To mix such rows, fit the map on them."
)


class FairMap(NeighborMap):
    """A t-SNE-like map whose neighbourhoods do not reveal the group. It sets its own weights.

    A fitted map holds its training rows and their groups, which `transform` needs.

    Parameters
    ----------
    n_components : int
        Dimensions of the map.
    perplexity : float
        About how many neighbours each row has; at most a third of the rows.
    max_leakage : float from 0.5 to 1
        The AUC up to which neighbours may reveal the group, on either side of chance: 0.55 allows
        0.45 to 0.55. A warning says when it was not met. 1 gives a plain t-SNE map.
    random_state, n_jobs
        As in scikit-learn. A seed gives the same map with any number of threads.
    metric : "euclidean", "cosine" or "precomputed"

    Attributes
    ----------
    embedding_ : array of shape (n, n_components)
    leakage_ : float
        The two-sided AUC of the fit's worst probe, as a mean over the groups of six rows or more;
        NaN if there is none. With `y`, it is measured inside the classes. `unsee.audit` checks
        independently, and names the worst group.
    groups_ : dict
        For each hidden column, the names of its groups. A number is cut into ranges.

    Examples
    --------
    >>> import unsee
    >>> X, sensitive, _ = unsee.datasets.make_syn(300)
    >>> model = unsee.FairMap(random_state=0).fit(X, sensitive_features=sensitive)
    >>> model.embedding_.shape, model.leakage_ <= 0.55
    ((300, 2), True)
    """

    __metadata_request__transform: ClassVar[dict[str, bool]] = {"sensitive_features": True}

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
        """Map `X`, mixing the groups of `sensitive_features` inside each class of `y`.

        Several sensitive columns are each hidden, and so is their combination. A row whose value
        is missing is mapped, and counts for no group. Of a Dask table, a sample is mapped.
        """
        if is_dask(X):
            self._fit_sample(X, y, sensitive_features)
        else:
            space = self._read_space(X)
            self._fit(space, _labels(len(space), y, sensitive_features))
        return self

    def fit_transform(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> Any:
        """Fit, and return a position for each row of `X`: lazily, for a Dask table."""
        if not is_dask(X):
            return self.fit(X, y, sensitive_features=sensitive_features).embedding_.copy()
        parts = self._fit_sample(X, y, sensitive_features)
        if parts.n_rows == len(self.embedding_):
            return parts.map(self._fitted_chunk, self._n_features_out, float)
        return self._place_lazily(parts, tuple(map(_like, parts.labels.hidden, self._codings)))

    def transform(self, X: Any, sensitive_features: Any = None) -> Any:
        """Place new rows in the fitted map. A row's position does not depend on the other rows.

        New rows leak somewhat more than fitted ones, and more again without their groups. With
        `metric="precomputed"`, `X` holds their distances to the training rows.
        """
        check_is_fitted(self, "embedding_")
        if is_dask(X):
            check_columns(self, empty_like(X), fitting=False)
            parts = self._partitions(X)
            return self._place_lazily(parts, self._recoded(sensitive_features, parts.n_rows))
        X = as_rows(X)
        check_columns(self, X, fitting=False)
        return self._place(X, self._recoded(sensitive_features, X.shape[0]))

    @property
    def groups_(self) -> dict[str, tuple[str, ...]]:
        """For each hidden column, the names of its groups."""
        check_is_fitted(self, "embedding_")
        return {label.name: label.names for label in self._codings}

    def _fit_sample(self, X: Any, y: Any, sensitive_features: Any) -> Partitions:
        """Fit a sample of a Dask table, and return the whole table with its labels."""
        parts = self._partitions(X)
        parts = replace(parts, labels=_labels(parts.n_rows, y, sensitive_features))
        sample = parts.sample(SAMPLE_ROWS)
        self._fit(self._read_space(sample.X), sample.labels)
        check_columns(self, empty_like(X), fitting=True)
        return parts

    def _fit(self, space: Space, labels: Labels) -> None:
        max_leakage = check_number("max_leakage", self.max_leakage, 0.5, 1)
        hidden = [as_groups(label) for label in labels.hidden]
        kept = [as_classes(label) for label in labels.kept]
        with Workers(self.n_jobs) as workers:
            fitted = fit_map(
                space,
                hidden,
                combine(kept) if kept else None,
                n_components=self.n_components,
                perplexity=self.perplexity,
                max_leakage=max_leakage,
                rng=as_generator(self.random_state),
                workers=workers,
            )
        self.embedding_, self.leakage_ = fitted.Y.astype(space.dtype), fitted.leakage
        self._codings = tuple(replace(label, codes=np.zeros(0, int)) for label in hidden)
        self._atlas = Atlas(
            fitted.Y.astype(np.float64),
            space.coordinates.copy() if isinstance(space, Points) else None,
            np.column_stack([label.codes for label in hidden]),
            scatter_for(max_leakage),
        )
        _warn_of_leakage(fitted.leakage, max_leakage)

    def _partitions(self, X: Any) -> Partitions:
        if self.metric == "precomputed":
            raise InputError("A Dask table must hold features, not distances. Use another metric.")
        return Partitions.of(X)

    def _place(self, X: Any, groups: Sequence[Label]) -> Floats:
        is_precomputed = self.metric == "precomputed"
        matrix = as_distances(X) if is_precomputed else as_points(X, self.metric, self._basis)
        codes = np.column_stack([as_classes(one).codes for one in groups])
        if self._atlas.scatter and repeated_share(matrix) > _NOTABLE_REPEATS:
            warnings.warn(_REPEATS, UnseeWarning, stacklevel=4)
        with Workers(self.n_jobs) as workers:
            return self._atlas.place(matrix, codes, workers).astype(matrix.dtype)

    def _place_lazily(self, parts: Partitions, groups: tuple[Classes, ...]) -> Any:
        labelled = replace(parts, labels=Roles(groups))
        return labelled.map(self._place_chunk, self._n_features_out, float)

    def _fitted_chunk(self, chunk: Chunk) -> Floats:
        return self.embedding_[chunk.numbers]

    def _place_chunk(self, chunk: Chunk) -> Floats:
        return self._place(chunk.X, chunk.labels.hidden)

    def _recoded(self, sensitive_features: Any, n_rows: int) -> tuple[Classes, ...]:
        """The groups by the codes of the fit."""
        labels = read_labels(gather(sensitive_features), n_rows, "sensitive_features")
        if not labels:
            return tuple(replace(like, codes=np.full(n_rows, MISSING)) for like in self._codings)
        if len(labels) != len(self._codings):
            raise InputError(
                f"sensitive_features has {len(labels)} columns, but the map hid "
                f"{len(self._codings)}: {', '.join(self.groups_)}. Give the same ones, or none."
            )
        by_name = {label.name: label for label in labels}
        if len(by_name) == len(labels) and by_name.keys() == self.groups_.keys():
            labels = [by_name[name] for name in self.groups_]
        for label, coding in zip(labels, self._codings, strict=True):
            if label.name != coding.name and label.name in self.groups_:
                raise InputError(
                    f"sensitive_features has {label.name!r} where the map hid {coding.name!r}. "
                    f"Name its columns as in the fit: {', '.join(self.groups_)}."
                )
        return tuple(map(_like, labels, self._codings))


def _labels(n_rows: int, y: Any, sensitive_features: Any) -> Labels:
    hidden, kept = hidden_labels(sensitive_features, n_rows), varying_labels(y, n_rows, "y")
    return Roles(tuple(hidden), tuple(kept))


def _like(label: Label, coding: Classes) -> Classes:
    codes = recode(label, coding)
    if n_unseen := np.count_nonzero(label.known & (codes == MISSING)):
        warnings.warn(
            f"{label.name!r} has a group that the fit never saw in {n_unseen:,} of the rows, "
            "which are placed as if it were missing. Fit again to hide it.",
            UnseeWarning,
            stacklevel=5,
        )
    return replace(coding, codes=codes)


def _warn_of_leakage(leakage: float, max_leakage: float) -> None:
    if max_leakage < 1 and not leakage <= max_leakage:
        message = (
            "No group has enough rows to measure its leakage, so the map may not hide it. "
            "Use more rows or fewer groups."
            if np.isnan(leakage)
            else f"The map reached a leakage of {leakage:.3f}, which is above the limit of "
            f"{max_leakage:g}. Small groups are hard to mix finely: use more rows, merge rare "
            "groups, try another seed, or raise the limit."
        )
        warnings.warn(message, UnseeWarning, stacklevel=4)
