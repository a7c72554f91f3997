"""The Fair-NeRV objective in plain float64 NumPy, written straight from its formulas."""

import numpy as np
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, logsumexp

LOG_TINY = np.log(np.finfo(float).tiny)


def squared_distances(X):
    squared = cdist(X, X, "sqeuclidean")
    np.fill_diagonal(squared, np.inf)
    return squared


def widths(squared, perplexity):
    """Each row's σ², by root finding. Infinite distances are left out."""

    def surplus(log_width, row):
        log_p = log_softmax(-row / np.exp(log_width))
        return -np.exp(log_p) @ log_p - np.log(perplexity)

    rows = (row[np.isfinite(row)] for row in squared)
    return np.exp([brentq(surplus, -30, 30, args=(row,), xtol=1e-13) for row in rows])


def affinities(squared, sigma2, floor=LOG_TINY):
    """p and log p."""
    log_p = log_softmax(-squared / sigma2[:, None], axis=1)
    return np.exp(log_p), np.maximum(log_p, floor)


def cost_and_gradient(Y, p, log_p, sigma2, groups, weights):
    gaussian, tau_within, tau_between, beta, gamma, omega = weights
    squared, member = squared_distances(Y), np.eye(groups.max() + 1)[groups]
    log_w = -squared / sigma2[:, None] if gaussian else -np.log1p(squared)
    log_q = log_softmax(log_w, axis=1)
    q = np.exp(log_q)
    ratio = np.where(np.isfinite(log_q), log_q - log_p, 0)
    tau = np.where(member @ member.T, tau_within, tau_between)
    neighbors = tau * (q - p - p * ratio) + (1 - tau) * (q * ratio + p - q)

    share = member.mean(axis=0)
    rho = np.where(member, 1 - omega, omega * share / (1 - share[groups, None]))
    log_r = np.column_stack([logsumexp(log_q[:, inside > 0], axis=1) for inside in member.T])
    r, unfair = np.exp(log_r), log_r - np.log(rho)
    fairness = -gamma * rho * unfair + (1 - gamma) * r * unfair
    r_slope = -gamma * rho + (1 - gamma) * r * unfair

    g = beta * (tau * (q - p) + (1 - tau) * q * ratio)
    g += (1 - beta) * np.exp(log_q - log_r[:, groups]) * r_slope[:, groups]
    h = (g - q * g.sum(axis=1, keepdims=True)) * (
        1 / sigma2[:, None] if gaussian else np.exp(log_w)
    )
    h += h.T
    gradient = -2 * (h.sum(axis=1)[:, None] * Y - h @ Y)
    return beta * neighbors.sum() + (1 - beta) * fairness.sum(), gradient


def finite_differences(cost, Y, step=1e-6):
    gradient = np.zeros_like(Y)
    for index in np.ndindex(Y.shape):
        nudge = np.zeros_like(Y)
        nudge[index] = step
        gradient[index] = (cost(Y + nudge) - cost(Y - nudge)) / (2 * step)
    return gradient


def relative_error(found, true):
    return np.linalg.norm(found - true) / np.linalg.norm(true)
