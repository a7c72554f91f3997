"""Measures of a map: its fairness as the paper defines it, and its faithfulness to the input."""

from unsee.metrics.fairness import FairScale, fair_scale, soft_f1_curve
from unsee.metrics.structure import (
    RetrievalCosts,
    continuity,
    neighbor_recall,
    smoothed_precision_recall,
    trustworthiness,
)

__all__ = [
    "FairScale",
    "RetrievalCosts",
    "continuity",
    "fair_scale",
    "neighbor_recall",
    "smoothed_precision_recall",
    "soft_f1_curve",
    "trustworthiness",
]
