"""Decide and word what `unsee separable` prints."""

import warnings
from collections.abc import Sequence

import numpy as np

from unsee.arrays import Bools, Floats
from unsee.cli.terminal import print_result, showing_progress
from unsee.errors import ImpossibleError, InputError, UnseeWarning
from unsee.estimators.fair_projection import FairProjection
from unsee.geometry import Separation, Witness, separate
from unsee.labels import Classes
from unsee.loading import Scan
from unsee.messages import counted, listed
from unsee.progress import report
from unsee.projection.paper import UndecidedError
from unsee.streaming.chunks import Chunk

_SHOWN_TERMS = 8


def print_separability(scan: Scan, *, full: bool) -> None:
    """For each hidden group against the rest, the answer and its proof."""
    data = scan.whole
    answers = [
        _print_group(scan, label, code, full)
        for label in _hidden_classes(data)
        for code in range(1 if len(label.names) == 2 else len(label.names))
    ]
    if not all(answers):
        print_result(
            "Not separable does not mean hidden: a model can still be right about nearly every "
            "row. `unsee audit` measures that."
        )
    if any(answers) and len(data.X) <= 2 * (data.X.shape[1] + 1):
        print_result(
            "With so few rows for so many features, even random groups tend to be separable."
        )


def print_hiding(data: Chunk, time_limit: float) -> None:
    """Whether a projection can hide the columns. Raises `ImpossibleError` if provably none can."""
    hidden = listed([label.name for label in data.labels.hidden])
    kept = listed([label.name for label in data.labels.kept])
    print_result()
    if not kept:
        print_result(f"With nothing to keep, `unsee project` can hide {hidden} from linear models.")
        return
    try:
        floor = _floor(data, FairProjection())
    except ImpossibleError:
        if [len(label.names) for label in _hidden_classes(data)] != [2]:
            raise
        _print_search(data, hidden, kept, time_limit)
    else:
        print_result(
            f"While keeping {kept}, `unsee project` can hide {hidden} from linear models down to "
            f"an AUC of {floor:.2f}, where 0.50 is chance. The kept scores reveal that much."
        )


def _print_search(data: Chunk, hidden: str, kept: str, time_limit: float) -> None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UnseeWarning)  # The text below says as much.
            floor = _floor(data, FairProjection("kirchberger", time_limit=time_limit))
    except UndecidedError as error:
        print_result(str(error))
    else:
        print_result(
            f"The widest-margin hyperplanes for {kept} give {hidden} away. With others, `unsee "
            f"project --method kirchberger` makes {hidden} inseparable and leaves {kept} "
            f"separable. That is no hiding: their scores reveal {hidden} at an AUC of {floor:.2f}."
        )


def _floor(data: Chunk, model: FairProjection) -> float:
    with showing_progress():
        return model.fit(
            data.X, data.labels.kept, sensitive_features=data.labels.hidden
        ).leakage_floor_


def _hidden_classes(data: Chunk) -> list[Classes]:
    for label in data.labels.hidden:
        if not isinstance(label, Classes):
            raise InputError(
                f"{label.name!r} is a quantity, and only groups can be separable. "
                "Name it with --categories, or measure it with `unsee audit`."
            )
    return [label for label in data.labels.hidden if isinstance(label, Classes)]


def _print_group(scan: Scan, label: Classes, code: int, full: bool) -> bool:
    inside = label.codes == code
    outside = label.known & ~inside
    with showing_progress():
        report("Separating", 0, 1)
        answer = separate(scan.whole.X[inside], scan.whole.X[outside])
    group = repr(label.names[code])
    rest = repr(label.names[1]) if len(label.names) == 2 else "the rest"
    if answer.witness is None:
        print_result(f"{label.name}: {group} is separable from {rest}.")
        _print_hyperplane(scan, answer, group, full)
    else:
        print_result(f"{label.name}: {group} is not separable from {rest}.")
        _print_witness(scan, answer.witness, {group: inside, rest: outside}, full)
    print_result()
    return answer.separable


def _print_hyperplane(scan: Scan, plane: Separation, group: str, full: bool) -> None:
    assert plane.normal is not None
    assert plane.offset is not None
    width = len(plane.normal)
    centre, end = scan.recipe.encoding.to_own_units(np.outer([0, 1], np.ones(width))).astype(
        np.float64
    )
    weights = plane.normal / (end - centre)
    threshold = _number(plane.offset + weights @ centre, full)
    print_result(
        f"This weighted sum of the features is above {threshold} for {group} and for no other row:"
    )
    _print_terms(scan.recipe.encoding.feature_names, weights, np.abs(plane.normal), "feature", full)


def _print_witness(scan: Scan, witness: Witness, sides: dict[str, Bools], full: bool) -> None:
    print_result(
        "These two weighted means of rows are equal in every feature, so no hyperplane parts them."
    )
    halves = [(witness.p_rows, witness.p_weights), (witness.q_rows, witness.q_weights)]
    for (name, side), (rows, weights) in zip(sides.items(), halves, strict=True):
        print_result(f"From {name}:")
        ids = scan.ids(np.flatnonzero(side)[rows])
        _print_terms([f"{ids.name} {each}" for each in ids], weights, weights, "row", full)


def _print_terms(
    names: Sequence[str], weights: Floats, sizes: Floats, noun: str, full: bool
) -> None:
    order = np.argsort(-sizes, kind="stable")
    shown = order if full else order[:_SHOWN_TERMS]
    for index in shown:
        print_result(f"  {_number(weights[index], full):>10}  {names[index]}", wrap=False)
    if len(shown) < len(order):
        print_result(
            f"  and {counted(len(order) - len(shown), f'more {noun}')}; --full prints them."
        )


def _number(value: float, full: bool) -> str:
    return repr(float(value)) if full else f"{value:.4g}"
