"""Logistic regression, solved tightly enough for its optimality conditions to be relied on.

The first class has the logit 0. `weights` has a row for each other class.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from unsee.arrays import Floats

_CONVERGED = 1e-17
"""Stop at this squared Newton decrement per row. The gradient is about its root."""

_LOSS_ROUNDING = 1e-12
_BACKTRACK = 0.25


def log_probabilities(design: Floats, weights: Floats) -> Floats:
    """A column for each class."""
    # With the classes along the first axis, the sums over them run over long rows.
    logits = np.vstack([np.zeros(len(design)), weights @ design.T])
    return log_softmax(logits, axis=0).T


@dataclass(frozen=True)
class Derivatives:
    """The summed log loss of `n` rows, with its gradient and Hessian. Additive over chunks."""

    n: float
    loss: float
    gradient: Floats
    hessian: Floats

    @classmethod
    def at(cls, design: Floats, one_hot: Floats, logs: Floats) -> "Derivatives":
        """`one_hot` holds each row's weight at its class; `logs` are its `log_probabilities`."""
        counts, probabilities = one_hot.sum(axis=1, keepdims=True), np.exp(logs[:, 1:])
        gradient = (counts * probabilities - one_hot[:, 1:]).T @ design
        # Each row adds (diag p − p pᵀ) ⊗ x xᵀ.
        rooted = design * np.sqrt(counts)
        spread = (probabilities[:, :, None] * rooted[:, None]).reshape(len(design), -1)
        hessian, width = -spread.T @ spread, design.shape[1]
        for start in range(0, len(hessian), width):
            own = slice(start, start + width)
            hessian[own, own] += spread[:, own].T @ rooted
        return cls(counts.sum(), -(one_hot * logs).sum(), gradient, hessian)

    def __add__(self, other: "Derivatives") -> "Derivatives":
        gradient, hessian = self.gradient + other.gradient, self.hessian + other.hessian
        return Derivatives(self.n + other.n, self.loss + other.loss, gradient, hessian)


class Newton:
    """Damped Newton steps on the loss plus `ridge`/2 · ‖weights‖², one for each pass over the rows.

    The caller passes the derivatives at `weights` to `advance`, until `has_converged`.
    """

    def __init__(self, weights: Floats, ridge: float) -> None:
        self.weights, self.has_converged = weights, False
        self._ridge, self._best, self._least = ridge, weights, np.inf

    def advance(self, derivatives: Derivatives) -> None:
        loss = derivatives.loss + self._ridge / 2 * (self.weights**2).sum()
        if loss > self._least + _LOSS_ROUNDING * derivatives.n:
            self.weights = self._best + _BACKTRACK * (self.weights - self._best)
            return
        self._best, self._least = self.weights, loss
        gradient = (derivatives.gradient + self._ridge * self.weights).ravel()
        curvatures, axes = np.linalg.eigh(derivatives.hessian)
        floor = np.finfo(np.float64).eps * curvatures[-1]
        step = axes @ (gradient @ axes / (np.maximum(curvatures, floor) + self._ridge))
        self.has_converged = bool(step @ gradient <= _CONVERGED * derivatives.n)
        if not self.has_converged:
            self.weights = self.weights - step.reshape(self.weights.shape)
