"""The probes find leaks of known size, and none where there is none."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from unsee.auditing import folds, probe_map, probe_table, probe_transformer
from unsee.auditing.scoring import noise_margin, two_sided_auc
from unsee.labels import MISSING, Classes, Quantity


def classes(codes):
    return Classes("z", np.asarray(codes, int), tuple(map(str, range(int(max(codes)) + 1))))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_auc_is_scikit_learns_from_either_side(rng):
    codes = rng.integers(3, size=300)
    scores = np.round(np.eye(3)[codes] + rng.normal(size=(300, 3)), 1)
    expected = np.mean([roc_auc_score(codes == code, scores[:, code]) for code in range(3)])
    for sign in (1, -1):
        found = two_sided_auc(classes(codes), [(np.arange(300), sign * scores)])
        assert found == pytest.approx(expected)


@pytest.mark.parametrize("n_classes", [2, 8])
def test_luck_rarely_passes_the_margin_but_comes_near(rng, n_classes):
    label, rows = classes(np.arange(120) % n_classes), np.arange(120)
    draws = rng.dirichlet(np.ones(n_classes), size=(100, 120))
    leads = np.array([two_sided_auc(label, [(rows, scores)]) - 0.5 for scores in draws])
    assert (leads > noise_margin(label, rows)).mean() <= 0.02
    assert leads.max() > noise_margin(label, rows) / 3


def test_a_shift_is_read_at_its_known_auc_whatever_the_units(rng):
    codes = np.repeat([0, 1], 1500)
    X = (rng.normal(size=(3000, 2)) + np.outer(codes, [1, 0])) * [1e-6, 1e6] + 5
    (reading,) = probe_table(X, [classes(codes)])
    assert reading.linear == pytest.approx(norm.cdf(1 / np.sqrt(2)), abs=0.02)
    assert reading.n_tested == 3000


def test_only_the_nonlinear_probe_reads_xor(rng):
    X = rng.normal(size=(900, 3))
    (reading,) = probe_table(X, [classes(X[:, 0] * X[:, 1] > 0)])
    assert reading.linear < 0.5 + reading.margin
    assert reading.nonlinear > 0.95


def test_a_quantity_is_read_at_its_known_concordance(rng):
    X = rng.normal(size=(2000, 2))
    values = X[:, 0] + rng.normal(size=2000)
    values[::10] = np.nan
    (reading,) = probe_map(X, [Quantity("q", values)])
    expected = 0.5 + np.arcsin(1 / np.sqrt(2)) / np.pi
    assert (reading.linear, reading.nonlinear) == pytest.approx((expected, expected), abs=0.025)
    assert reading.n_tested == 1800


def test_many_classes_with_rare_and_missing_ones(rng):
    codes = np.concatenate([np.arange(490) % 49, [49], [MISSING] * 20])
    (reading,) = probe_table(np.eye(50)[codes] + rng.normal(0, 0.01, (511, 50)), [classes(codes)])
    assert min(reading.linear, reading.nonlinear) > 0.95
    assert reading.unscored == ("49",)


@pytest.mark.parametrize("codes", [[0, 1], [0, 1, 0], [0] * 40 + [1]])
def test_too_few_rows_give_no_reading(rng, codes):
    X = rng.normal(size=(len(codes), 2))
    assert probe_table(X, [classes(codes)]) == probe_map(X, [classes(codes)]) == [None]


def test_small_clumps_show_even_when_rows_are_sampled(rng, monkeypatch):
    monkeypatch.setattr(folds, "_MIN_ROWS", 300)
    monkeypatch.setattr(folds, "_MAX_ROWS", 300)
    Y = np.repeat(rng.uniform(size=(4000, 2)), 5, axis=0)
    (reading,) = probe_map(Y, [classes(np.repeat(rng.integers(2, size=4000), 5))])
    assert reading.n_tested == 300
    assert reading.nonlinear > 0.95


def test_a_map_that_pairs_opposite_groups_leaks(rng):
    Y = np.repeat(rng.uniform(size=(600, 2)), 2, axis=0) + rng.normal(0, 1e-6, (1200, 2))
    (reading,) = probe_map(Y, [classes([0, 1] * 600)])
    assert reading.nonlinear > 0.9


def test_a_row_does_not_vote_for_itself_among_equal_points(rng):
    Y = np.repeat(rng.uniform(size=(300, 2)), 4, axis=0)
    (reading,) = probe_map(Y, [classes(rng.integers(2, size=1200))])
    assert reading.worst < 0.6  # With its own vote among five, it would pass 0.65.


def test_refitting_avoids_the_artefact_of_probing_the_fit_rows(rng):
    X, codes = rng.normal(size=(600, 20)), np.arange(600) % 2

    def equalise_means(rows):
        gap = X[rows][codes[rows] == 1].mean(axis=0) - X[rows][codes[rows] == 0].mean(axis=0)
        return X - np.outer(X @ gap, gap) / (gap @ gap)

    (naive,) = probe_table(equalise_means(np.arange(600)), [classes(codes)])
    (honest,) = probe_transformer(equalise_means, [classes(codes)])
    assert naive.linear > 0.6
    assert honest.worst < 0.5 + honest.margin


def test_a_transformer_that_only_cleans_its_fit_rows_is_caught(rng):
    X, codes = rng.normal(size=(300, 2)), np.arange(300) % 2

    def clean_fit_rows(rows):
        leak = codes.copy()
        leak[rows] = 0
        return np.column_stack([X, leak])

    (reading,) = probe_transformer(clean_fit_rows, [classes(codes)])
    assert reading.fresh_linear > 0.99
