"""The search for the paper's weights, and the arguments of the trade-off curve."""

import pytest

import unsee


def test_tuning_returns_the_weights_of_its_best_trial():
    X, sensitive, cluster = unsee.datasets.make_syn(270)
    model = unsee.FairNeRV(max_iter=300)
    tuning = unsee.tuning.tune_fair_nerv(
        X, cluster, sensitive_features=sensitive, n_trials=10, model=model
    )
    best = dict(max(tuning.trials, key=lambda trial: trial["f1_avg"]))
    assert best.pop("f1_avg") > min(trial["f1_avg"] for trial in tuning.trials)
    assert tuning.best.get_params() == model.get_params() | best
    assert all(trial["tau_within"] <= trial["tau_between"] for trial in tuning.trials)
    assert sorted(int(10 * trial["beta"]) for trial in tuning.trials) == list(range(10))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"limits": 0.6}, "must be a list"),
        ({"limits": [0.6, 60]}, "Each of limits"),
        ({"model": unsee.NeRV()}, "must be a FairMap"),
    ],
)
def test_bad_arguments_are_named_before_any_fit(arguments, message):
    with pytest.raises(unsee.InputError, match=message):
        unsee.tuning.trade_off(None, sensitive_features=None, **arguments)
