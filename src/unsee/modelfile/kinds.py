"""What is saved of each estimator, and how its parts must fit together.

The names here, and those of the records and their fields, are the file format. To change one is to
raise `archive.VERSION` and add a migration.
"""

from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np

from unsee.arrays import Floats
from unsee.embedding.fair.placement import Atlas
from unsee.embedding.spaces import METRICS
from unsee.errors import InputError
from unsee.estimators.fair_map import FairMap
from unsee.estimators.fair_projection import FairProjection
from unsee.estimators.neighbor_map import NeighborMap
from unsee.estimators.nerv import ConditionalNeRV, FairNeRV, NeRV
from unsee.estimators.table_encoder import TableEncoder
from unsee.labels import Classes
from unsee.modelfile.codec import Damage, Packer, Unpacker
from unsee.projection.certificate import Certificate
from unsee.projection.removal import Removal
from unsee.projection.targets import Subgroup
from unsee.tables import Recipe
from unsee.validation import as_matrix

_MAP = {"embedding_": Floats, "_basis": Floats | None}
_STATE: dict[type, dict[str, Any]] = {
    FairProjection: {
        "_removal": Removal,
        "directions_": Floats,
        "kept_normals_": Floats,
        "leakage_floor_": float,
        "subgroups_": tuple[Subgroup, ...],
        "certificate_": Certificate,
    },
    FairMap: {**_MAP, "leakage_": float, "_codings": tuple[Classes, ...], "_atlas": Atlas},
    FairNeRV: {**_MAP, "cost_": float},
    ConditionalNeRV: {**_MAP, "cost_": float},
    NeRV: {**_MAP, "cost_": float},
    TableEncoder: {"set_aside_": dict[str, str]},
}
_PARAMETER = None | bool | int | float | tuple[str, ...] | Floats | str


def pack_estimator(model: Any, packer: Packer) -> dict[str, Any]:
    """The class, parameters, columns and fitted state of `model`."""
    name = type(model).__name__
    if type(model) not in _STATE:
        kinds = ", ".join(kind.__name__ for kind in _STATE)
        raise InputError(f"A {name} cannot be saved. Give one of {kinds}.")
    if not all(hasattr(model, key) for key in _STATE[type(model)]):
        raise InputError(f"This {name} is not fitted. Call fit first.")
    columns = getattr(model, "feature_names_in_", None)
    state = {key.strip("_"): getattr(model, key) for key in _STATE[type(model)]}
    if isinstance(model, TableEncoder):
        state["recipe"] = model._recipe.to_data()
    document = {
        "kind": name,
        "parameters": {key: _plain(key, value) for key, value in model.get_params().items()},
        "n_columns": model.n_features_in_,
        "columns": None if columns is None else columns.tolist(),
        "output": getattr(model, "_sklearn_output_config", {}).get("transform"),
        "state": state,
    }
    return dict(packer.pack(document))


def unpack_estimator(data: dict[str, Any], unpacker: Unpacker) -> Any:
    """The reverse of `pack_estimator`."""
    kind = next((kind for kind in _STATE if kind.__name__ == data.get("kind")), None)
    if kind is None:
        raise Damage("the kind of model")
    model, state = kind(), unpacker.unpack(data.get("state"), dict)
    parameters = unpacker.unpack(data.get("parameters"), dict[str, _PARAMETER])
    if not parameters.keys() <= model.get_params().keys():
        raise Damage("the parameters")
    model.set_params(**parameters)
    for key, hint in _STATE[kind].items():
        setattr(model, key, unpacker.unpack(state.get(key.strip("_")), hint))
    if kind is TableEncoder:
        model._recipe = Recipe.from_data(state.get("recipe"))
    model.n_features_in_ = unpacker.unpack(data.get("n_columns"), int)
    if (columns := unpacker.unpack(data.get("columns"), None | tuple[str, ...])) is not None:
        model.feature_names_in_ = np.array(columns, dtype=object)
    if data.get("output") in ("pandas", "polars"):
        model.set_output(transform=data["output"])
    if not all(_agreements(model)):
        raise Damage("the sizes of its parts")
    return model


def _plain(name: str, value: Any) -> Any:
    if name == "kept_normals" and value is not None:
        return as_matrix(value, name)
    if name in ("numbers", "categories", "ignore") and value is not None:
        is_list = isinstance(value, Iterable) and not isinstance(value, str)
        return list(map(str, value)) if is_list else str(value)
    if name == "random_state" and not isinstance(value, Integral):
        return None  # The fit has used a generator up.
    return value


def _agreements(model: Any) -> Iterator[bool]:
    """Each may rest on those before it. Compiled code trusts these sizes, so none is skipped."""
    d = model.n_features_in_
    yield d > 0 and len(getattr(model, "feature_names_in_", range(d))) == d
    if isinstance(model, FairProjection):
        removal = model._removal
        yield removal.mean.shape == (d,) and model.kept_normals_.shape[1:] == (d,)
        yield removal.directions.shape == removal.readers.shape == model.directions_.shape
        yield removal.directions.shape[1:] == (d,)
    if isinstance(model, NeighborMap):
        yield isinstance(model.metric, str) and model.metric in METRICS
        yield model.embedding_.ndim == 2 and model.embedding_.size > 0
        yield model._basis is None or (model._basis.ndim == 2 and len(model._basis) == d)
    if isinstance(model, FairMap):
        atlas, n = model._atlas, len(model.embedding_)
        yield atlas.Y.shape == model.embedding_.shape and 0 <= atlas.scatter < np.inf
        yield len(model._codings) > 0 and atlas.groups.shape == (n, len(model._codings))
        width = d if model._basis is None else model._basis.shape[1]
        if model.metric == "precomputed":
            yield atlas.points is None and width == n
        else:
            yield atlas.points is not None and atlas.points.shape == (n, width)
