"""The projection that keeps given hyperplanes and leaves the largest SVM overlap (Appendix A)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize

from unsee.arrays import Floats
from unsee.errors import InputError
from unsee.geometry.frame import OPTIMALITY, RESOLUTION, Frame, complement, project_out, row_basis
from unsee.geometry.inputs import TIME_LIMIT, Deadline, as_sets, as_vectors
from unsee.geometry.obstruction import Obstruction, obstruct
from unsee.geometry.svm import SvmOverlap, fit_svm, svm_overlap

_PENALTY_PER_VARIANCE = 1e-4
_NUDGE = 1e-3


@dataclass(frozen=True)
class MaxOverlap(Obstruction):
    """An `Obstruction` whose "yes" says that no other direction leaves a larger SVM overlap.

    `overlap` is the SVM after the projection. `ceiling` is the SVM that sees only the scores: it
    is still there after any projection that keeps them, so no overlap exceeds its value.
    """

    overlap: SvmOverlap | None = None
    ceiling: SvmOverlap | None = None

    def verify(self, P: Any, Q: Any) -> bool:
        """Whether the overlap reaches the ceiling or, for "no", the separator parts the scores."""
        if self.verdict != "yes" or self.overlap is None or self.ceiling is None:
            return super().verify(P, Q)
        outside = project_out(self.ceiling.normal, row_basis(self.normals))
        return bool(
            self.keeps_scores()
            and np.array_equal(self.overlap.removed, self.directions)
            and self.overlap.penalty == self.ceiling.penalty
            and np.linalg.norm(outside) <= OPTIMALITY * np.linalg.norm(self.ceiling.normal)
            and _reaches(self.overlap, self.ceiling)
            and self.overlap.verify(P, Q)
            and self.ceiling.verify(P, Q)
        )


def max_overlap(P: Any, Q: Any, normals: Any = None, *, penalty: float | None = None) -> MaxOverlap:
    """The top of Theorem 14's hill, in closed form.

    Fit one SVM on the scores, and remove the part of its m = Σ αᵢ yᵢ xᵢ that is orthogonal to
    `normals`. That SVM then stays optimal, whatever else a classifier may look at. With no normals
    the direction is the difference of the means, and the overlap is 2·min(|P|, |Q|) / n.

    `penalty` is λ, by default 1e-4 of the scores' variance. The verdict is "no" if the scores
    separate the sets. "yes" is about the SVM's cost: under a large penalty the hulls may stay
    apart. Costs one SVM in m dimensions, for m normals.
    """
    P, Q = as_sets(P, Q)
    touching = obstruct(P, Q, normals)
    normals = touching.normals
    if touching.verdict == "no":
        return MaxOverlap("no", normals, touching.directions, separator=touching.separator)
    ceiling = _score_svm(P, Q, normals, penalty)
    free = complement(normals)
    part = free @ ceiling.pull(P, Q)
    directions = normals[:0]
    if np.linalg.norm(part) > RESOLUTION * np.linalg.norm(free * Frame.around(P, Q).extent):
        directions = row_basis((part @ free)[None])
    overlap = replace(ceiling, removed=directions)
    return MaxOverlap("yes", normals, directions, overlap=overlap, ceiling=ceiling)


def climb_overlap(
    P: Any,
    Q: Any,
    normals: Any = None,
    *,
    penalty: float | None = None,
    start: Any = None,
    time_limit: float | None = TIME_LIMIT,
) -> MaxOverlap:
    """Theorem 14: the SVM overlap f(w) has one local maximum, so climb to it from `start`.

    The gradient is (w·m)·v, for the SVM v after the projection and its m = Σ αᵢ yᵢ xᵢ. The default
    start is the difference of the means. The top can be a plateau, so the direction may differ
    from `max_overlap`'s, though the overlap does not. If time runs out, the verdict is "unknown",
    with the best direction so far. Costs one SVM in d dimensions for each step.
    """
    P, Q = as_sets(P, Q)
    deadline = Deadline.after(time_limit)
    starts = as_vectors(start, "start", P.shape[1])
    if len(starts) > 1:
        raise InputError(f"start must be one vector, but it has {len(starts)} rows.")
    top = max_overlap(P, Q, normals, penalty=penalty)
    if top.ceiling is None or not len(top.directions):
        return top
    hill = _Hill(P, Q, complement(top.normals), top.ceiling)
    best = hill.climb(starts[0] if len(starts) else P.mean(axis=0) - Q.mean(axis=0), deadline)
    result = replace(top, directions=best.removed, overlap=best)
    return result if result.verify(P, Q) else replace(result, verdict="unknown")


@dataclass(frozen=True)
class _Hill:
    """f(w) over the directions w that the orthonormal rows of `free` span."""

    P: Floats
    Q: Floats
    free: Floats
    ceiling: SvmOverlap

    def climb(self, start: Floats, deadline: Deadline) -> SvmOverlap:
        position = self.free @ start
        best = self.at(position if position.any() else np.ones(len(position)))
        random = np.random.default_rng(0)

        def descend(position: Floats) -> tuple[float, Floats]:
            nonlocal best
            if deadline.passed or _reaches(best, self.ceiling):
                raise StopIteration
            here = self.at(position)
            best = max(best, here, key=lambda overlap: overlap.value)
            slope = here.removed[0] @ here.pull(self.P, self.Q) * self.free @ here.normal
            return -here.value, -slope / np.linalg.norm(position)

        try:
            while True:
                # The gradient also vanishes at the bottom, so each climb starts with a nudge.
                nudge = _NUDGE * random.normal(size=len(self.free)) / np.sqrt(len(self.free))
                position = self.free @ best.removed[0] + nudge
                minimize(descend, position, jac=True, method="BFGS", options={"gtol": RESOLUTION})
        except StopIteration:
            return best

    def at(self, position: Floats) -> SvmOverlap:
        direction = position @ self.free / np.linalg.norm(position)
        return fit_svm(self.P, self.Q, self.ceiling.penalty, direction[None])


def _score_svm(P: Floats, Q: Floats, normals: Floats, penalty: float | None) -> SvmOverlap:
    if penalty is None:
        X, basis = np.vstack([P, Q]), row_basis(normals)
        overall = X.var(axis=0).mean()
        variance = (X @ basis.T).var(axis=0).mean() if len(basis) else overall
        penalty = _PENALTY_PER_VARIANCE * float(max(variance, RESOLUTION * overall) or 1)
    return svm_overlap(P, Q, penalty, complement(normals))


def _reaches(overlap: SvmOverlap, ceiling: SvmOverlap) -> bool:
    return overlap.value >= (1 - OPTIMALITY) * ceiling.value
