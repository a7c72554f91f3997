"""Certificates hold for what was fitted, and fail for anything else."""

import dataclasses
import pickle

import numpy as np
import pytest
from projection.samples import correlated

from unsee import FairProjection

pytestmark = pytest.mark.filterwarnings("ignore:The method 'kirchberger'")


@pytest.fixture(
    params=["two groups", "nothing kept", "subgroups", "quantity", "kirchberger", "max_overlap"]
)
def fitted(request):
    X, z, y = correlated(600, 16, n_groups=3 if request.param == "subgroups" else 2)
    method = request.param if request.param in ("kirchberger", "max_overlap") else "balanced"
    labels = {"sensitive_features": z}
    if request.param == "subgroups":
        labels = {"sensitive_features": np.c_[z, X[:, 1] ** 2], "within": np.arange(600) % 2}
    elif request.param == "quantity":
        labels = {"sensitive_features": np.where(np.arange(600) % 9, X[:, 1] ** 3, np.nan)}
    model = FairProjection(method).fit(X, None if request.param == "nothing kept" else y, **labels)
    return model, X, labels


def test_it_holds_after_the_projection_and_not_before(fitted):
    model, X, labels = fitted
    assert model.certificate_.verify(X, **labels, removed=model.directions_)
    assert model.certificate_.verify(model.transform(X), **labels)
    assert not model.certificate_.verify(X, **labels)


def test_it_fails_for_other_directions_rows_or_labels(fitted):
    model, X, labels = fitted
    verify, directions = model.certificate_.verify, model.directions_
    assert not verify(X, **labels, removed=directions + 0.01)
    assert not verify(X, **labels, removed=directions[1:])
    assert not verify(X[::-1], **labels, removed=directions)
    assert not verify(X[1:], **{name: cells[1:] for name, cells in labels.items()})
    assert not verify(X, sensitive_features=np.arange(len(X)) % 2, removed=directions)
    if len(model.kept_normals_):
        assert not verify(X, **labels, removed=np.eye(X.shape[1]))


def test_no_row_of_the_data_is_stored(fitted):
    model, X, _ = fitted
    stored = pickle.dumps(model)
    assert not any(cell.tobytes() in stored for cell in X[:, 0])


def test_a_wrong_model_proves_nothing():
    X, z, y = correlated()
    model = FairProjection().fit(X, y, sensitive_features=z)
    (claim,) = model.certificate_.claims
    claims = (dataclasses.replace(claim, weights=claim.weights * 1.01),)
    forged = dataclasses.replace(model.certificate_, claims=claims)
    assert not forged.verify(X, sensitive_features=z, removed=model.directions_)


def test_the_claim_gives_a_point_in_both_hulls():
    X, z, y = correlated()
    model = FairProjection().fit(X, y, sensitive_features=z)
    proof = model.certificate_
    ((level, slope),) = proof.claims[0].weights
    p = 1 / (1 + np.exp(-level - slope * (X - proof.mean) @ proof.normals[0]))
    second = z == int(proof.claims[0].classes[1])
    projected, weights = model.transform(X), np.abs(second - p)
    points = [np.average(projected[side], 0, weights[side]) for side in (second, ~second)]
    np.testing.assert_allclose(*points, atol=1e-7)
