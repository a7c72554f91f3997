"""Detect that a map has merged real clusters in order to mix the groups."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial.distance import cdist

from unsee.arrays import Bools, Floats, Ints
from unsee.embedding.clusters.alignment import align_groups
from unsee.embedding.clusters.finding import find_clusters
from unsee.embedding.codes import combinations, members_of
from unsee.labels import Classes
from unsee.messages import listed, phrase
from unsee.neighbors import nearest_others
from unsee.parallel import Workers

_SAMPLE_ROWS = 600
_LEAST_ROWS = 8
_NEIGHBORS = 5
_APART = 1.5
"""Two clusters are apart if their means are this many times their radius from each other."""
_NOTABLE_SHARE = 0.12


def on_merged_clusters(
    X: Floats, Y: Floats, hidden: Sequence[Classes], workers: Workers
) -> Iterator[str]:
    """A warning, if many neighbours on the map `Y` are from clusters that are apart in `X`."""
    share = merged_share(X, Y, combinations([label.codes for label in hidden]), workers)
    if share > _NOTABLE_SHARE:
        remedy = phrase(command="--keep-clusters", python="keep_clusters=True")
        yield (
            "The map merges clusters that are apart inside one group of "
            f"{listed([repr(label.name) for label in hidden])}: {share:.0%} of its neighbours are "
            "from another cluster. Mixing does that if the groups hold different things. "
            f"To mix them only inside each cluster, use {remedy}."
        )


def merged_share(X: Floats, Y: Floats, groups: Ints, workers: Workers) -> float:
    """The share of neighbours in `Y` that mixing has brought from a cluster that is really apart.

    Clusters that are apart inside one group are real: no effect of the group can explain that gap.
    Any map makes some errors, so the rate among the neighbours of a row's own group is taken off.
    """
    rows = np.random.default_rng(0).permutation(len(X))[:_SAMPLE_ROWS]
    rows = rows[np.bincount(groups[rows])[groups[rows]] >= 2 * _LEAST_ROWS]
    if len(np.unique(groups := groups[rows])) < 2:
        return 0.0
    X = align_groups(X[rows].astype(np.float64), groups)
    clusters = find_clusters(X, groups, workers)
    neighbors = nearest_others(Y[rows], _NEIGHBORS, workers)[0]
    is_apart = _apart(X, groups, clusters)[clusters[:, None], clusters[neighbors]]
    is_own = groups[:, None] == groups[neighbors]
    return float(is_apart.mean() - is_apart[is_own].sum() / max(is_own.sum(), 1))


def _apart(X: Floats, groups: Ints, clusters: Ints) -> Bools:
    """For each two clusters, whether some group holds both, and holds them apart."""
    apart = np.zeros((clusters.max() + 1,) * 2, bool)
    for own in members_of(groups):
        parts = [own[rows] for rows in members_of(clusters[own]) if len(rows) >= _LEAST_ROWS]
        if len(parts) > 1:
            means = [X[rows].mean(axis=0) for rows in parts]
            variances = [X[rows].var(axis=0).sum() for rows in parts]
            held = clusters[[rows[0] for rows in parts]]
            reach = _APART * np.sqrt(np.add.outer(variances, variances) / 2)
            apart[np.ix_(held, held)] |= cdist(means, means) > reach
    return apart
