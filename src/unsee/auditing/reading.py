"""Data in memory as the probes take it."""

from typing import Any

import numpy as np

from unsee.auditing.cells import table_features
from unsee.errors import InputError
from unsee.frames import column_names
from unsee.loading.files import scan_file
from unsee.probing.features import Result
from unsee.tables.formats.typed import categorical_columns, frame_table
from unsee.validation import as_matrix


def read_data(given: Any, argument: str, warnings: list[str], *, by_type: bool) -> Result:
    """A matrix; or the features of a table with text, gaps, or if `by_type` categorical columns."""
    categories = categorical_columns(given)
    if not (categories and by_type):
        try:
            return as_matrix(given, argument)
        except InputError:
            is_plain = type(given) is np.ndarray and given.ndim == 2 and given.dtype.kind in "fOU"
            if not (is_plain or column_names(given)) or not len(given):
                raise
    scan = scan_file(frame_table(given, argument), categories=categories, for_audit=True)
    features, unprobed = table_features(scan, with_cells=True)
    warnings += unprobed
    return features
