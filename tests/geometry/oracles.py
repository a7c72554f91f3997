"""Independent truth for small integer inputs, and ways to make those inputs awkward."""

import itertools
import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from hypothesis import strategies as st
from scipy.optimize import linprog


def lp_separable(P, Q, strict=True):
    """By one plain LP: all heights at least 1, or at least 0 with a sum of at least 1."""
    rows = np.block([[P, np.ones((len(P), 1))], [-Q, -np.ones((len(Q), 1))]])
    least = np.full(len(rows), float(strict))
    result = linprog(
        np.zeros(rows.shape[1]),
        A_ub=-np.vstack([rows, rows.sum(axis=0)]),
        b_ub=-np.append(least, 1),
        bounds=(None, None),
    )
    assert result.status in (0, 2)
    return result.status == 0


def brute_force_cover(P, Q, b, c):
    """Whether any way to cut the sets into pieces works, either way round."""

    @cache
    def apart(p_rows, q_rows):
        return lp_separable(P[list(p_rows)], Q[list(q_rows)])

    return any(
        all(apart(*pair) for pair in itertools.product(p_cut, q_cut))
        for p_limit, q_limit in {(b, c), (c, b)}
        for p_cut, q_cut in itertools.product(_cuts(len(P), p_limit), _cuts(len(Q), q_limit))
    )


def _cuts(n, limit):
    if limit == math.inf:
        return [[(row,) for row in range(n)]]
    return {
        frozenset(tuple(row for row in range(n) if pieces[row] == piece) for piece in pieces)
        for pieces in itertools.product(range(limit), repeat=n)
    }


def size(witness):
    return len(witness.p_rows) + len(witness.q_rows)


@dataclass
class Case:
    """Sets on a small grid, where ties abound, and the same sets in awkward columns."""

    plain: tuple
    awkward: tuple
    scales: np.ndarray


@st.composite
def cases(draw, max_points=7, max_width=5):
    """Repeated, collinear and touching points, one point a side and d > n all come up often."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    width = draw(st.integers(1, max_width))
    P, Q = (random.integers(-2, 3, (random.integers(1, max_points + 1), width)) for _ in "PQ")
    Q[:, 0] += random.integers(3)
    collinear = np.hstack([np.eye(width), random.integers(-1, 2, (width, random.integers(4)))])
    plain = P @ collinear, Q @ collinear
    scales = 10.0 ** (random.integers(-6, 7, collinear.shape[1]) * draw(st.booleans()))
    offsets = random.normal(size=len(scales)) * draw(st.sampled_from([0, 1e3, 1e6, 1e9]))
    return Case(plain, tuple((points + offsets) * scales for points in plain), scales)


@st.composite
def cases_with_normals(draw):
    """A case and up to three normals for its plain sets, which may be zero or dependent."""
    case = draw(cases())
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    return case, random.integers(-1, 2, (random.integers(4), len(case.scales)))


def all_labels(d, k, seed, n=200):
    """Sets with k separable properties and all 2^k labels, and normals for a₂, …, a_k."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, d))
    normals = np.linalg.qr(random.normal(size=(d, k))).Q.T
    labels = X @ normals.T > 0
    assert len(np.unique(labels, axis=0)) == 2**k
    return X[labels[:, 0]], X[~labels[:, 0]], normals[1:]


def flat_coordinates(P, Q, directions):
    """The projected sets, in d − r coordinates."""
    axes = np.linalg.svd(directions).Vh[len(directions) :]
    return P @ axes.T, Q @ axes.T
