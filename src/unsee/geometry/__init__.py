"""The results of "Obstructing Classification via Projection", each with a certificate.

Haghighatkhah, Meulemans, Speckmann, Urhausen and Verbeek, MFCS 2021. Every decision has a
`verdict` ("yes", "no" or "unknown") and a `verify(P, Q)` that needs no solver.
"""

from unsee.geometry.certificates import InteriorWitness, Separation, Witness
from unsee.geometry.constructions import (
    LabelledPoints,
    figure_3_points,
    lemma_4_points,
    lemma_9_points,
    theorem_12_points,
)
from unsee.geometry.covers import Cover, cover, cover_one_side, splitting_line
from unsee.geometry.helly import obstruct_greedily, obstruct_one_side, obstruct_predicate
from unsee.geometry.interval import IntervalOverlap, interval_overlap
from unsee.geometry.kirchberger import kirchberger_witness
from unsee.geometry.linear import separate, separate_after
from unsee.geometry.margin import MaxMargin, max_margin
from unsee.geometry.maximal import MaxOverlap, climb_overlap, max_overlap
from unsee.geometry.obstruction import Obstruction, obstruct, obstruct_with_overlap
from unsee.geometry.search import PreservingObstruction, obstruct_preserving
from unsee.geometry.svm import SvmOverlap, svm_overlap

__all__ = [
    "Cover",
    "InteriorWitness",
    "IntervalOverlap",
    "LabelledPoints",
    "MaxMargin",
    "MaxOverlap",
    "Obstruction",
    "PreservingObstruction",
    "Separation",
    "SvmOverlap",
    "Witness",
    "climb_overlap",
    "cover",
    "cover_one_side",
    "figure_3_points",
    "interval_overlap",
    "kirchberger_witness",
    "lemma_4_points",
    "lemma_9_points",
    "max_margin",
    "max_overlap",
    "obstruct",
    "obstruct_greedily",
    "obstruct_one_side",
    "obstruct_predicate",
    "obstruct_preserving",
    "obstruct_with_overlap",
    "separate",
    "separate_after",
    "splitting_line",
    "svm_overlap",
    "theorem_12_points",
]
