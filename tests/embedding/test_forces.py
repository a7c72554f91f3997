"""The fair map's engines and forces against sums over all pairs, and finite differences."""

from functools import partial

import nerv_oracle as oracle
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nerv_oracle import relative_error
from scipy import sparse

from unsee.embedding.density import density
from unsee.embedding.density.grid import GridDensity
from unsee.embedding.density.pairs import PairDensity
from unsee.embedding.fair import contact, repulsion
from unsee.embedding.fair.attraction import attraction
from unsee.embedding.fair.leakage import Layout
from unsee.embedding.fair.strata import Grouping, make_strata
from unsee.labels import Classes, combine
from unsee.parallel import Workers

ENGINES = {"exact": partial(PairDensity, exact=True), "tree": PairDensity, "grid": GridDensity}


def student(Y):
    return 1 / (1 + oracle.squared_distances(Y.astype(float)))


def true_density(Y, charges):
    w = student(Y)
    pulls = (charges[:, None] + charges) * w**2
    return w.sum(axis=1), -2 * (pulls.sum(axis=1)[:, None] * Y - pulls @ Y)


def clumpy(n, n_axes, spread, seed=0):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(12, n_axes))[rng.integers(12, size=n)]
    return (spread * (centres + 0.2 * rng.normal(size=(n, n_axes)))).astype(np.float32)


@given(seed=st.integers(0, 1000), n=st.integers(2, 120), n_axes=st.integers(1, 5))
def test_exact_density_matches_all_pairs(seed, n, n_axes):
    Y = clumpy(n, n_axes, 5, seed)
    Y[: n // 2] = Y[0]
    charges = np.random.default_rng(seed).normal(size=n).astype(np.float32)
    field, (sums, gradient) = ENGINES["exact"](Y, Workers()), true_density(Y, charges)
    np.testing.assert_allclose(field.sums, sums, rtol=1e-5)
    np.testing.assert_allclose(field.gradient(charges), gradient, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("spread", [0.5, 5, 25])
@pytest.mark.parametrize(("engine", "n_axes"), [("grid", 2), ("tree", 1), ("tree", 2), ("tree", 3)])
def test_approximate_density_matches_all_pairs(engine, n_axes, spread):
    Y = clumpy(1500, n_axes, spread) + np.float32(100)
    charges = np.random.default_rng(0).uniform(0.5, 1.5, len(Y)).astype(np.float32)
    field, (sums, gradient) = ENGINES[engine](Y, Workers()), true_density(Y, charges)
    assert np.abs(field.sums / sums - 1).max() < 0.03
    assert relative_error(field.gradient(charges), gradient) < 0.05


def test_the_engine_suits_the_points():
    Y = clumpy(3000, 2, 10)
    assert isinstance(density(Y, Workers()), GridDensity)
    assert isinstance(density(Y / 1000, Workers()), PairDensity)
    Y[0] = 1e7  # A grid that reached this stray could not be allocated.
    sums = density(Y, Workers()).sums
    np.testing.assert_allclose(sums, student(Y).sum(axis=1), rtol=0.03)


def mixing_problem(n, spread):
    """Two hidden columns, one with missing values, inside two kept classes."""
    rng = np.random.default_rng(3)
    hidden = [
        Classes("a", rng.choice(2, n, p=[0.6, 0.4]), ("0", "1")),
        Classes("b", rng.choice([-1, 0, 1], n, p=[0.1, 0.45, 0.45]), ("0", "1")),
    ]
    strata = make_strata([*hidden, combine(hidden)], Classes("y", np.arange(n) % 2, ("0", "1")))
    sizes = [len(stratum.rows) for stratum in strata for _ in stratum.groupings]
    strengths = [rng.uniform(0, 2, (size, 2)).astype(np.float32) for size in sizes]
    Y = clumpy(n, 2, spread) + np.float32(0.1 * spread) * hidden[0].codes[:, None].astype(
        np.float32
    )
    return Y, strata, strengths


def repulsion_cost(Y, strata, strengths):
    w, kappa = student(Y), repulsion.STIFFNESS
    cost = len(Y) * np.log(w.sum())
    groupings = [
        (stratum.rows, grouping.codes) for stratum in strata for grouping in stratum.groupings
    ]
    for (rows, codes), weights in zip(groupings, strengths, strict=True):
        inside, same = w[np.ix_(rows, rows)], codes[:, None] == codes
        chance = (same.sum(axis=1) - 1) / (len(rows) - 1)
        x = np.log((inside * same).sum(axis=1) / inside.sum(axis=1) / chance)
        cost += weights[:, 0] @ np.maximum(0, 1 + kappa * x) ** 2 / (2 * kappa)
        cost += weights[:, 1] @ np.maximum(0, x) ** 2 / 2
    return cost


def test_the_repulsion_is_the_slope_of_its_cost():
    Y, strata, strengths = mixing_problem(100, 2)
    assert min(grouping.counts.min() for stratum in strata for grouping in stratum.groupings) >= 4
    gradient = repulsion.Repulsion(len(Y), strata, Workers()).gradient(Y, strengths)
    slopes = oracle.finite_differences(
        lambda Y: repulsion_cost(Y, strata, strengths), np.float64(Y)
    )
    assert relative_error(gradient, slopes) < 1e-4


@pytest.mark.parametrize("engine", ["grid", "tree"])
def test_the_repulsion_on_a_fast_engine_matches_the_exact_one(engine, monkeypatch):
    Y, strata, strengths = mixing_problem(4000, 8)

    def gradient(name):
        monkeypatch.setattr(repulsion, "density", ENGINES[name])
        return repulsion.Repulsion(len(Y), strata, Workers()).gradient(Y, strengths)

    assert relative_error(gradient(engine), gradient("exact")) < 0.05


def test_the_short_range_force_parts_a_group_however_it_is_cut_into_tasks(monkeypatch):
    Y = clumpy(300, 2, 3)
    grouping = Grouping("label", np.random.default_rng(0).integers(2, size=300))
    layout = Layout.of(Y, Workers())
    contacts = contact.Contacts.of(layout.neighbors, layout.distances)
    force = partial(contacts.gradient, Y, grouping, np.ones((300, 2), np.float32), Workers())
    whole = force()
    monkeypatch.setattr(contact, "_LEAST_ROWS_PER_TASK", 50)
    assert relative_error(force(), whole) < 1e-5

    def own_share(Y):
        return np.mean(grouping.codes[oracle.squared_distances(Y).argmin(axis=1)] == grouping.codes)

    assert own_share(Y - 0.05 * whole) < own_share(Y) < own_share(Y + 0.05 * whole)


@pytest.mark.parametrize("n_axes", [1, 2, 3])
def test_the_attraction_is_the_slope_of_its_cost(n_axes):
    p = sparse.random_array((30, 30), density=0.3, rng=0, dtype=np.float32)
    Y, dense = clumpy(30, n_axes, 2), p.toarray() * (1 - np.eye(30))
    slopes = oracle.finite_differences(
        lambda Y: -(dense * np.log(student(Y) + np.eye(30))).sum(), np.float64(Y)
    )
    assert relative_error(attraction((p + p.T).tocsr(), Y, Workers()), slopes) < 1e-5
