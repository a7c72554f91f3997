"""One more attack on a map, of a kind that neither the audit nor the judge uses."""

import warnings

import numpy as np
from scipy import sparse
from scipy.spatial import Delaunay
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import QuantileTransformer

HOPS = (1, 2, 3, 5, 9, 17, 33, 65)
N_BLINDS = 8


def mesh_leakage(Y, groups):
    """Two-sided AUC of a network on the map's Delaunay mesh, for a third of the rows.

    It sees the lengths of a row's edges, the digits of its position, and the known rows' groups,
    spread over the mesh for up to 65 hops. A row's own group never reaches its features.
    """
    rng = np.random.default_rng(0)
    known, Y = rng.random(len(Y)) < 2 / 3, Y.astype(float)
    starts, others = Delaunay(Y, qhull_options="QJ").vertex_neighbor_vertices
    degrees = np.diff(starts)
    rows = np.repeat(np.arange(len(Y)), degrees)
    walk = sparse.csr_array((1 / degrees[rows], others, starts), shape=(len(Y), len(Y)))
    lengths = np.log(np.linalg.norm(Y[rows] - Y[others], axis=1) + 1e-9)
    shape = np.column_stack([f.reduceat(lengths, starts[:-1]) for f in (np.minimum, np.maximum)])
    members = groups[:, None] == np.unique(groups)
    surplus = (members - members[known].mean(axis=0)) * known[:, None]
    blinds, votes = rng.integers(N_BLINDS, size=len(Y)), np.empty((*members.shape, len(HOPS)))
    for blind in range(N_BLINDS):
        own = blinds == blind
        spread = surplus * ~own[:, None]
        for hop in range(1, HOPS[-1] + 1):
            spread = walk @ spread
            if hop in HOPS:
                votes[own, :, HOPS.index(hop)] = spread[own]
    parts = [Y, (Y * 1024) % 1, degrees, shape, shape - walk @ shape, votes.reshape(len(Y), -1)]
    X = QuantileTransformer(n_quantiles=100, random_state=0).fit_transform(np.column_stack(parts))
    network = MLPClassifier((64,), alpha=0.01, max_iter=40, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        scores = network.fit(4 * X[known] - 2, groups[known]).predict_proba(4 * X[~known] - 2)
    return 0.5 + abs(roc_auc_score(members[~known], scores) - 0.5)
