import itertools
from dataclasses import replace

import numpy as np
import pytest
from geometry.oracles import all_labels, cases, cases_with_normals, flat_coordinates, lp_separable
from hypothesis import given
from scipy.optimize import minimize_scalar
from scipy.spatial import ConvexHull
from sklearn.svm import SVC

from unsee.geometry import (
    climb_overlap,
    interval_overlap,
    max_overlap,
    separate_after,
    svm_overlap,
    theorem_12_points,
)

SQUARE = np.array([[0.0, 0], [0, 2], [2, 0], [2, 2]])
CUBE = theorem_12_points()


def clouds(n, d, seed=0):
    """Sets of unequal size that overlap, and two normals whose scores say something about them."""
    random = np.random.default_rng(seed)
    X, normals = random.normal(size=(n, d)), random.normal(size=(2, d))
    side = X @ (normals[0] + random.normal(size=d)) + random.normal(size=n) > 1
    return X[side], X[~side], normals


def cube_overlap(x, y):
    return svm_overlap(*CUBE.split(), 10, [x, y, 1]).value


def keeps_second_property(x, y):
    return separate_after(*CUBE.split(1), [x, y, 1]).separable


@pytest.mark.parametrize("penalty", [1e-3, 0.1, 10])
def test_svm_overlap_matches_libsvm(penalty):
    P, Q, _ = clouds(150, 4)
    X, y = np.vstack([P, Q]), np.repeat([1, -1], [len(P), len(Q)])
    svc = SVC(kernel="linear", C=1 / (2 * penalty * len(X)), tol=1e-9).fit(X, y)
    cost = penalty * (svc.coef_**2).sum() + np.maximum(1 - y * svc.decision_function(X), 0).mean()
    result = svm_overlap(P, Q, penalty)
    assert result.value == pytest.approx(cost, rel=1e-5)
    assert result.verify(P, Q)
    assert not replace(result, normal=result.normal + 0.1).verify(P, Q)
    assert not replace(result, weights=result.weights / 2).verify(P, Q)


@given(cases())
def test_svm_overlap_is_certified_on_degenerate_sets(case):
    for penalty in (1e-6, 1):
        assert svm_overlap(*case.plain, penalty).verify(*case.plain)


def test_lemma_13_projecting_the_points_equals_restricting_the_classifier():
    P, Q, removed = clouds(80, 5)
    projected = flat_coordinates(P, Q, removed)
    svm, interval = svm_overlap(P, Q, 0.1, removed), interval_overlap(P, Q, removed)
    assert svm.value == pytest.approx(svm_overlap(*projected, 0.1).value)
    assert interval.value == pytest.approx(interval_overlap(*projected).value)
    assert svm.verify(P, Q)
    assert interval.verify(P, Q)


def test_the_gradient_matches_finite_differences():
    P, Q, _ = clouds(60, 4)
    w, step = np.random.default_rng(1).normal(size=(2, 4))
    w /= np.linalg.norm(w)
    here = svm_overlap(P, Q, 0.1, w)
    ahead, behind = (svm_overlap(P, Q, 0.1, w + sign * 1e-4 * step).value for sign in (1, -1))
    slope = (w @ here.dual_vector(P, Q)) * here.normal @ step
    assert abs(slope) > 1e-3
    assert slope == pytest.approx((ahead - behind) / 2e-4, rel=1e-2)


@pytest.mark.parametrize("mirror", [1, -1])
def test_theorem_12_has_two_maxima_on_the_open_boundary(mirror):
    def edge(x):
        """Beyond this line, the corner (−1, −1, −1) is projected outside a₂'s other class."""
        return (x, 1 - x / 9)[::mirror]

    peak = minimize_scalar(lambda x: -cube_overlap(*edge(x)), bounds=(0, 0.9), method="bounded")
    x, y = edge(peak.x)
    assert (x, y)[::mirror] == pytest.approx((0.425, 0.953), abs=5e-4)
    assert -peak.fun == pytest.approx(0.88337, abs=5e-6)
    assert not keeps_second_property(x, y)
    assert keeps_second_property(x + 1e-6, y + 1e-6)
    for near in np.array([x, y]) + np.random.default_rng(0).normal(size=(20, 2)) / 50:
        assert not keeps_second_property(*near) or cube_overlap(*near) < -peak.fun


def test_erratum_theorem_12s_maxima_are_not_at_the_corners():
    assert cube_overlap(0, 1) == pytest.approx(0.88296, abs=5e-6)
    assert cube_overlap(0.9, 0.9) == pytest.approx(0.88202, abs=5e-6)


@pytest.mark.parametrize("n_normals", [0, 1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_theorem_14_climbs_to_the_closed_form_from_any_start(n_normals, seed):
    P, Q, normals = clouds(80, 5)
    start = np.random.default_rng(seed).normal(size=5) if seed else None
    top = max_overlap(P, Q, normals[:n_normals], penalty=0.05)
    climbed = climb_overlap(P, Q, normals[:n_normals], penalty=0.05, start=start)
    assert climbed.overlap.value == pytest.approx(top.overlap.value, rel=1e-6)
    assert climbed.verify(P, Q)
    assert top.verify(P, Q)


def test_no_direction_beats_the_closed_form():
    P, Q, normals = clouds(80, 5)
    top = max_overlap(P, Q, normals)
    penalty = top.overlap.penalty
    assert top.project(P) @ normals.T == pytest.approx(P @ normals.T)
    assert svm_overlap(top.project(P), top.project(Q), penalty).value == pytest.approx(
        top.overlap.value
    )
    for w in np.random.default_rng(0).normal(size=(15, 3)) @ np.linalg.svd(normals).Vh[2:]:
        assert svm_overlap(P, Q, penalty, w).value < top.overlap.value


def test_with_nothing_kept_the_closed_form_is_the_difference_of_the_means():
    P, Q, _ = clouds(80, 5)
    top, difference = max_overlap(P, Q), P.mean(axis=0) - Q.mean(axis=0)
    assert abs(top.directions[0] @ difference) == pytest.approx(np.linalg.norm(difference))
    assert top.overlap.value == pytest.approx(2 * min(len(P), len(Q)) / 80)


@given(cases_with_normals())
def test_max_overlap_is_impossible_exactly_when_the_scores_separate(drawn):
    case, normals = drawn
    P, Q = case.plain
    result = max_overlap(P, Q, normals)
    assert result.verdict == ("no" if lp_separable(P @ normals.T, Q @ normals.T) else "yes")
    assert result.verify(P, Q)


@pytest.mark.parametrize("seed", range(5))
def test_max_overlap_is_proven_on_columns_of_unlike_scales(seed):
    rng = np.random.default_rng(seed)
    scales = np.logspace(-3, 3, 4)
    P, Q = (rng.normal(size=(2, 40, 4)) + rng.normal(size=(2, 1, 4)) / 2) * scales
    normals = rng.normal(size=(2, 4)) / scales
    found = max_overlap(P, Q, normals)
    assert found.verdict == "yes"
    assert found.verify(P, Q)
    np.testing.assert_allclose(found.project(P) @ normals.T, P @ normals.T, atol=1e-6)


def test_a_climb_without_time_is_unknown_and_cannot_pass_for_the_top():
    P, Q, normals = all_labels(5, 2, seed=0)
    result = climb_overlap(P, Q, normals, start=np.ones(5), time_limit=0)
    assert result.verdict == "unknown"
    assert result.overlap.verify(P, Q)
    assert not replace(result, verdict="yes").verify(P, Q)
    assert not replace(result, verdict="yes", ceiling=result.overlap).verify(P, Q)


@pytest.mark.parametrize(("d", "shrink"), list(itertools.product([2, 3, 5], [1, 0.2])))
def test_interval_overlap_matches_the_hulls_of_all_differences(d, shrink):
    P, Q = np.random.default_rng(d).normal(size=(2, 12, d))
    Q = shrink * Q + P.mean(axis=0)
    differences = ((A[:, None] - B).reshape(-1, d) for A, B in [(P, Q), (P, P), (Q, Q)])
    expected = min(
        -ConvexHull(points, qhull_options="QJ").equations[:, -1].max() for points in differences
    )
    result = interval_overlap(P, Q)
    assert result.exact
    assert result.value == pytest.approx(expected)
    assert result.verify(P, Q)
    assert not replace(result, value=result.value / 2).verify(P, Q)


@given(cases(max_width=3))
def test_no_direction_has_less_than_the_exact_interval_overlap(case):
    P, Q = case.plain
    result = interval_overlap(P, Q)
    directions = np.random.default_rng(0).normal(size=(P.shape[1], 500))
    p, q = (points @ (directions / np.linalg.norm(directions, axis=0)) for points in (P, Q))
    shared = np.minimum(p.max(0), q.max(0)) - np.maximum(p.min(0), q.min(0))
    assert result.exact
    assert result.value <= max(shared.min(), 0) + 1e-9
    assert result.verify(P, Q)


def test_above_five_dimensions_interval_overlap_is_an_upper_bound():
    box = np.array(list(itertools.product([0.0, 2], repeat=7)))
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(7, 7))).Q
    result = interval_overlap(box @ turn, (box + np.linspace(0.1, 1.5, 7)) @ turn)
    assert not result.exact
    assert result.value == pytest.approx(0.5)


def test_erratum_theorem_14_fails_for_the_interval_overlap():
    angles = np.linspace(0, np.pi, 36, endpoint=False)
    f = np.array(
        [interval_overlap(SQUARE, SQUARE + 1, [np.cos(a), np.sin(a)]).value for a in angles]
    )
    peaks = f[(f > np.roll(f, 1)) & (f > np.roll(f, -1))]
    assert sorted(peaks) == pytest.approx([np.sqrt(2), 2 * np.sqrt(2)])
