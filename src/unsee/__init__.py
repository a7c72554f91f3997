"""Hide one attribute of a data set, keep the rest, and see how well it worked.

The names in `__all__`, here and in the modules that it lists, are the public interface.
They load on first use, because scikit-learn and numba take seconds to import.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unsee.errors import ImpossibleError, InputError, UnseeError, UnseeWarning

if TYPE_CHECKING:
    from unsee import datasets, geometry, metrics, tuning
    from unsee.auditing.entry import audit
    from unsee.auditing.result import Audit
    from unsee.estimators.fair_map import FairMap
    from unsee.estimators.fair_projection import FairProjection
    from unsee.estimators.fair_repair import FairRepair
    from unsee.estimators.nerv import ConditionalNeRV, FairNeRV, NeRV
    from unsee.estimators.table_encoder import TableEncoder
    from unsee.modelfile import load, save
    from unsee.segmenting.finding import segments
    from unsee.segmenting.result import Segments
    from unsee.tables.frame import read_table

__all__ = [
    "Audit",
    "ConditionalNeRV",
    "FairMap",
    "FairNeRV",
    "FairProjection",
    "FairRepair",
    "ImpossibleError",
    "InputError",
    "NeRV",
    "Segments",
    "TableEncoder",
    "UnseeError",
    "UnseeWarning",
    "audit",
    "datasets",
    "geometry",
    "load",
    "metrics",
    "read_table",
    "save",
    "segments",
    "tuning",
]

_HOMES = {
    "auditing.entry": ["audit"],
    "auditing.result": ["Audit"],
    "estimators.fair_map": ["FairMap"],
    "estimators.fair_projection": ["FairProjection"],
    "estimators.fair_repair": ["FairRepair"],
    "estimators.nerv": ["ConditionalNeRV", "FairNeRV", "NeRV"],
    "estimators.table_encoder": ["TableEncoder"],
    "modelfile": ["load", "save"],
    "segmenting.finding": ["segments"],
    "segmenting.result": ["Segments"],
    "tables.frame": ["read_table"],
}


def __getattr__(name: str) -> Any:
    if home := next((module for module, names in _HOMES.items() if name in names), None):
        return getattr(import_module(f"unsee.{home}"), name)
    if name == "__version__":
        return import_module("importlib.metadata").version("unsee")
    if name in __all__:
        return import_module(f"unsee.{name}")
    raise AttributeError(f"module 'unsee' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
