"""The paper's two methods as estimators."""

import numpy as np
import pytest
from projection.samples import correlated
from scipy.optimize import linprog

from unsee import FairProjection, ImpossibleError, InputError, UnseeWarning, geometry

pytestmark = pytest.mark.filterwarnings("ignore:The method 'kirchberger'")


def is_separable(X, side):
    rows = np.where(side, 1, -1)[:, None] * np.c_[X, np.ones(len(X))]
    bounds = (-1e4, 1e4)
    return linprog(np.zeros(rows.shape[1]), -rows, -np.ones(len(X)), bounds=bounds).status == 0


def orthants(seed=0):
    X = np.random.default_rng(seed).normal(size=(200, 5))
    X[:, :3] += 0.3 * np.sign(X[:, :3])
    return X, X[:, :2] > 0, X[:, 2] > 0


@pytest.mark.parametrize("oblique", [True, False])
@pytest.mark.parametrize("given", [True, False])
@pytest.mark.parametrize("all_labels", [True, False])
def test_kirchberger_ends_separability_and_keeps_the_rest(oblique, given, all_labels):
    X, kept, z = orthants()
    rows = all_labels | ~(kept.all(axis=1) & z)
    X, kept, z = X[rows], kept[rows], z[rows]
    model = FairProjection("kirchberger", oblique, kept_normals=np.eye(5)[:2] if given else None)
    with pytest.warns(UnseeWarning, match="That is no hiding"):
        projected = model.fit_transform(X, None if given else kept, sensitive_features=z)
    assert is_separable(X, z)
    assert not is_separable(projected, z)
    assert not geometry.separate_after(X[z], X[~z], model.directions_, strict=False).separable
    assert all(is_separable(projected, side) for side in kept.T)
    np.testing.assert_allclose((projected - X) @ model.kept_normals_.T, 0, atol=1e-12)
    assert len(model.directions_) == 1


def test_kirchberger_settles_for_touching_hulls_when_the_scores_only_touch():
    X = np.array([[0.0, 0, 0], [1, 0, 1], [1, 1, 0], [2, 1, 2]])
    z = np.array([0, 0, 1, 1])
    model = FairProjection("kirchberger", kept_normals=[[1, 0, 0]]).fit(X, sensitive_features=z)
    projected = model.transform(X)
    np.testing.assert_allclose(projected[1], projected[2], atol=1e-9)


def tilted():
    """The widest margin of `y` also parts the groups. A tilted separator of `y` does not."""
    X = np.array([[-1.0, -1, 0], [-1, 1, 0], [1, -1, 0], [1, 1, 0], [2, -1, 1], [2, 1, -1]])
    return X, X[:, 0] > 0, X[:, 0] > 1.5


def test_kirchberger_moves_fitted_hyperplanes_but_not_given_ones():
    X, y, z = tilted()
    for method in ("balanced", "max_overlap"):
        with pytest.raises(ImpossibleError, match="keeping 'y'"):
            FairProjection(method).fit(X, y, sensitive_features=z)
    projected = FairProjection("kirchberger").fit_transform(X, y, sensitive_features=z)
    assert is_separable(projected, y)
    assert not is_separable(projected, z)
    with pytest.raises(ImpossibleError, match=r"kept_normals\[0\]"):
        FairProjection("kirchberger", kept_normals=[[1, 0, 0]]).fit(X, sensitive_features=z)


def test_kirchberger_tells_impossible_from_unknown():
    X = np.arange(6.0)[:, None]
    with pytest.raises(ImpossibleError, match="leave 'y' separable, by any hyperplane"):
        FairProjection("kirchberger").fit(X, X[:, 0] > 1, sensitive_features=X[:, 0] > 3)
    X, y, z = tilted()
    with pytest.raises(InputError, match="It is unknown whether"):
        FairProjection("kirchberger", time_limit=0).fit(X, y, sensitive_features=z)


def test_max_overlap_with_nothing_to_keep_removes_the_mean_difference():
    X, z, _ = correlated()
    (direction,) = FairProjection("max_overlap").fit(X, sensitive_features=z).directions_
    difference = X[z == 1].mean(axis=0) - X[z == 0].mean(axis=0)
    assert abs(direction @ difference) == pytest.approx(np.linalg.norm(difference))


def test_no_direction_that_keeps_the_scores_leaves_more_overlap():
    X, z, y = correlated(200)
    model = FairProjection("max_overlap").fit(X, y, sensitive_features=z)
    (normal,), penalty = model.kept_normals_, model.certificate_.claims[0].proof.penalty
    others = np.random.default_rng(0).normal(size=(5, X.shape[1]))
    others -= np.outer(others @ normal, normal)
    best, *rest = (
        geometry.svm_overlap(X[z == 1], X[z == 0], penalty, direction).value
        for direction in [*model.directions_, *others]
    )
    assert best > max(rest)
    assert abs(model.directions_ @ normal) < 1e-12


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("method", ["kirchberger", "max_overlap"])
def test_scores_stay_on_columns_of_very_unlike_scales(method, seed):
    X, z, y = correlated(200, seed=seed)
    X *= np.random.default_rng(seed).permutation(np.logspace(-6, 6, X.shape[1]))
    model = FairProjection(method).fit(X, y, sensitive_features=z)
    before, after = (table @ model.kept_normals_.T for table in (X, model.transform(X)))
    np.testing.assert_allclose(after, before, rtol=0, atol=1e-9 * before.std())


@pytest.mark.parametrize("method", ["kirchberger", "max_overlap"])
def test_what_the_paper_does_not_cover_is_refused(method):
    X, z, y = correlated(n_groups=3)
    for arguments, cause in [
        ({"sensitive_features": z}, "has 3 groups"),
        ({"sensitive_features": X[:, 0]}, "is a quantity"),
        ({"sensitive_features": np.c_[y, z]}, "there are 2 attributes"),
        ({"sensitive_features": y, "within": z}, "there are subgroups"),
    ]:
        with pytest.raises(InputError, match=f"{cause}.*'balanced'"):
            FairProjection(method).fit(X, **arguments)
