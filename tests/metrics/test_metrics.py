"""The measures against the yardstick, scikit-learn and direct formulas."""

from dataclasses import astuple

import nerv_oracle as oracle
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.manifold import trustworthiness

import unsee
from unsee import metrics


def noisy_map(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    groups = (X[:, 2] + 0.2 * X[:, 0] > 0.3).astype(int)
    return X, X[:, :2] + 0.2 * rng.normal(size=(n, 2)), groups, np.digitize(X[:, 1], [-0.5, 0.5])


@given(seed=st.integers(0, 1000), n=st.integers(40, 150))
def test_the_papers_measures_match_the_yardstick(judge, seed, n):
    _, Y, groups, clusters = noisy_map(n, seed)
    k, f1 = metrics.soft_f1_curve(Y, clusters)
    np.testing.assert_array_equal(k, np.arange(1, n))
    np.testing.assert_allclose(f1, judge.soft_f1_curve(Y, clusters))
    assert metrics.fair_scale(Y, groups, clusters) == pytest.approx(
        judge.fair_scale(Y, groups, clusters)
    )


def test_soft_f1_of_two_far_pairs():
    k, f1 = metrics.soft_f1_curve([[0], [1], [10], [11], [5]], ["a", "a", "b", "b", None])
    assert k.tolist() == [1, 2, 3]
    assert f1 == pytest.approx([1, 1 / 2, 1 / 3])


def test_a_sampled_curve_is_close_to_the_whole(monkeypatch):
    _, Y, _, clusters = noisy_map(1500)
    _, whole = metrics.soft_f1_curve(Y, clusters)
    monkeypatch.setattr(metrics.fairness, "_MAX_ROWS", 1000)
    k, sampled = metrics.soft_f1_curve(Y, clusters, max_queries=500)
    assert (len(k), k[-1]) == (999, 1499)
    np.testing.assert_allclose(sampled[10:], whole[k - 1][10:], atol=0.03)


def test_rank_measures_match_scikit_learn_within_groups():
    X, Y, groups, _ = noisy_map(300)
    parts, sizes = [(X[groups == g], Y[groups == g]) for g in (0, 1)], np.bincount(groups)
    forth = [trustworthiness(a, b, n_neighbors=7) for a, b in parts]
    back = [trustworthiness(b, a, n_neighbors=7) for a, b in parts]
    assert metrics.trustworthiness(X, Y, groups, k=7) == pytest.approx(sizes @ forth / 300)
    assert metrics.continuity(X, Y, groups, k=7) == pytest.approx(sizes @ back / 300)
    assert metrics.trustworthiness(X, Y) == pytest.approx(trustworthiness(X, Y, n_neighbors=15))


def test_recall_matches_the_yardstick(judge):
    X, Y, groups, _ = noisy_map(1000)
    true = judge.neighbor_recall(X, Y, groups)
    assert metrics.neighbor_recall(X, Y, groups) == pytest.approx(true)
    assert metrics.neighbor_recall(X, Y, groups, max_queries=300) == pytest.approx(true, abs=0.02)


def test_smoothed_precision_and_recall_are_the_two_divergences():
    X, Y, _, _ = noisy_map(80)
    (p, log_p), (q, log_q) = (
        oracle.affinities(squared, oracle.widths(squared, 10), floor=-1e9)
        for squared in map(oracle.squared_distances, (X, Y))
    )
    true = (q * (log_q - log_p)).sum() / 80, (p * (log_p - log_q)).sum() / 80
    assert astuple(metrics.smoothed_precision_recall(X, Y, perplexity=10)) == pytest.approx(true)
    assert astuple(metrics.smoothed_precision_recall(X, 9 * X)) == pytest.approx((0, 0), abs=1e-9)


def test_bad_input_is_named():
    X, Y, groups, _ = noisy_map(20)
    with pytest.raises(unsee.InputError, match="X has 20 rows, but Y has 19"):
        metrics.continuity(X, Y[1:])
    with pytest.raises(unsee.InputError, match="a group of 31 rows"):
        metrics.trustworthiness(X, Y)
    with pytest.raises(unsee.InputError, match="one class only"):
        metrics.fair_scale(Y, groups, np.zeros(20))
    with pytest.raises(unsee.InputError, match=r"max_queries .* not -5"):
        metrics.soft_f1_curve(Y, groups, max_queries=-5)


def test_a_group_that_has_no_clusters_does_not_shift_the_level_of_chance():
    _, Y, _, clusters = noisy_map(200)
    groups = np.where(np.arange(200) < 190, np.arange(200) % 2, 2)
    partly = metrics.fair_scale(Y, groups, np.where(groups < 2, clusters, np.nan))
    assert partly == metrics.fair_scale(Y[:190], groups[:190], clusters[:190])
    assert partly.k_fair < 189
