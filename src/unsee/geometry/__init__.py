"""The results of "Obstructing Classification via Projection", each with a certificate.

Haghighatkhah, Meulemans, Speckmann, Urhausen and Verbeek, MFCS 2021. Every decision has a
`verdict` ("yes", "no" or "unknown") and a `verify(P, Q)` that needs no solver.
"""

from unsee.geometry.certificates import InteriorWitness, Separation, Witness
from unsee.geometry.kirchberger import kirchberger_witness
from unsee.geometry.linear import separate, separate_after
from unsee.geometry.margin import MaxMargin, max_margin
from unsee.geometry.obstruction import Obstruction, obstruct, obstruct_with_overlap

__all__ = [
    "InteriorWitness",
    "MaxMargin",
    "Obstruction",
    "Separation",
    "Witness",
    "kirchberger_witness",
    "max_margin",
    "obstruct",
    "obstruct_with_overlap",
    "separate",
    "separate_after",
]
