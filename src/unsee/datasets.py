"""Generated data to try the methods on."""

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.validation import as_generator, check_count

__all__ = ["make_syn"]

_SEPARATION = 7.0
"""Distance between cluster centres, in standard deviations: the clusters hardly touch."""


def make_syn(n_rows: int = 1000, random_state: int | None = 0) -> tuple[Floats, Ints, Ints]:
    """The Syn data of *Fair Neighbor Embedding*: features, sensitive group, and cluster.

    Columns 0 to 2 hold three Gaussian clusters, the sensitive groups. Columns 3 and 4 hold three
    more that are independent of them. A plain map shows nine islands; a fair one shows three.

    >>> X, sensitive, cluster = make_syn()
    >>> X.shape
    (1000, 5)
    """
    n_rows = check_count("n_rows", n_rows)
    rng = as_generator(random_state)
    sensitive, cluster = np.divmod(rng.permutation(n_rows) % 9, 3)
    angles = 2 * np.pi * np.arange(3) / 3
    corners_3d = np.eye(3) / np.sqrt(2)
    corners_2d = np.column_stack([np.cos(angles), np.sin(angles)]) / np.sqrt(3)
    centres = _SEPARATION * np.hstack([corners_3d[sensitive], corners_2d[cluster]])
    return centres + rng.standard_normal((n_rows, 5)), sensitive, cluster
