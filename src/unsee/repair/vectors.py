"""The repair of vectors: transport in standardised units, and then perhaps noise."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.errors import InputError
from unsee.labels import MISSING
from unsee.progress import report
from unsee.repair.draws import Draws
from unsee.repair.groups import Groups, PseudoGroups
from unsee.repair.linear import Linear, directions
from unsee.repair.marginals import Marginal, fit_marginals
from unsee.repair.task import PREDICTABLE, Task
from unsee.repair.transport import Transport, fit_transport, with_local_means

_MAX_ENTRIES = 2**27
"""Of all groups' maps together."""
_RANK_TOLERANCE = 1e-8
_SPARED_NOISE = 0.3
"""The share of the noise that falls along the directions that predict a target."""
_WIDE = 32
_DENOISING = 0.25
"""The power of the Wiener filter. It adds no information, and wins back some neighbours."""


@dataclass(frozen=True)
class Frame:
    """Splits a standardised row into its context, which stays, and the rest, which may move.

    The context is 1, the scores along `kept`, and the likeliest of the `subgroups`. The rest is
    what the regression `trend` on it leaves, on the principal axes `basis` with their `variances`.
    """

    centre: Floats
    scale: Floats
    kept: Floats
    subgroups: Linear | None
    trend: Floats
    basis: Floats
    variances: Floats

    def standardise(self, X: Floats) -> Floats:
        return (X - self.centre) / self.scale

    def context(self, Z: Floats) -> Floats:
        parts = [np.ones(len(Z)), Z @ self.kept]
        if self.subgroups is not None:
            likeliest = self.subgroups.probabilities(Z).argmax(axis=1)
            parts.append(likeliest[:, None] == np.arange(1, len(self.subgroups.biases)))
        return np.column_stack(parts)

    def rest(self, Z: Floats, context: Floats) -> Floats:
        return (Z - context @ self.trend) @ self.basis

    def check(self, width: int) -> Iterator[bool]:
        yield self.centre.shape == self.scale.shape == (width,) and bool((self.scale > 0).all())
        yield self.kept.ndim == 2 and len(self.kept) == width
        n_subgroups = 1 if self.subgroups is None else self.subgroups.biases.size
        yield self.subgroups is None or self.subgroups.has_shape(width, n_subgroups)
        yield self.trend.shape == (self.kept.shape[1] + n_subgroups, width) and n_subgroups > 0
        yield self.basis.shape == (width, *self.variances.shape) and self.variances.ndim == 1
        yield bool((self.variances > 0).all())


@dataclass(frozen=True)
class VectorRepair:
    """A transport for rows that come with their group, if any may, and one for those that do not.

    `noise` is a standard deviation in standardised units, and smaller along the `spared` axes.
    """

    frame: Frame
    full: Linear
    base: Linear
    pseudo_groups: PseudoGroups
    aware: Transport | None
    blind: Transport
    spared: Floats
    marginals: tuple[Marginal, ...] = ()
    noise: float = 0.0

    @property
    def uses_groups(self) -> bool:
        return self.aware is not None

    def apply(self, X: Floats, groups: Ints, draws: Draws) -> Floats:
        """The repaired rows. Their `groups` may be `MISSING`."""
        frame, has_group = self.frame, (groups != MISSING) & self.uses_groups
        context = frame.context(Z := frame.standardise(X))
        moved = (rest := frame.rest(Z, context)).copy()
        if self.aware is not None:
            moved[has_group] = self.aware.apply(
                rest[has_group], context[has_group], groups[has_group]
            )
        if (rows := ~has_group).any():
            residuals = self.full.probabilities(Z[rows]) - self.base.probabilities(
                context[rows, 1:]
            )
            own = self.pseudo_groups.assign(residuals).codes
            moved[rows] = self.blind.apply(rest[rows], context[rows], own)
        if self.noise and moved.size:
            moved = self._blurred(moved, draws)
        result = X + (moved - rest) @ frame.basis.T * frame.scale
        for marginal in self.marginals:
            result[:, marginal.column] = marginal.apply(result[:, marginal.column])
        return result

    def with_noise(self, noise: float, X: Floats, groups: Ints, draws: Draws) -> "VectorRepair":
        """With that noise, and with `marginals` to suit it on the fit rows `X`."""
        plain = replace(self, noise=noise, marginals=())
        is_kept = self.frame.kept.size > 0  # Only a linear map leaves the kept scores as they are.
        found = () if is_kept else fit_marginals(X, lambda: plain.apply(X, groups, draws))
        return replace(plain, marginals=found)

    def context(self, X: Floats) -> Floats:
        """What the repair leaves as it is: the scores of kept labels, and the subgroups."""
        return self.frame.context(self.frame.standardise(X))[:, 1:]

    def group_probabilities(self, X: Floats) -> Floats:
        """Of each group, given the `context` alone."""
        return self.base.probabilities(self.context(X))

    def check(self, n_features: int, n_groups: int) -> Iterator[bool]:
        yield from self.frame.check(n_features)
        n_context, rank = len(self.frame.trend), len(self.frame.variances)
        yield from self.pseudo_groups.check(n_predicted := self.full.biases.size)
        yield self.full.has_shape(n_features, n_predicted) and n_predicted > 0
        yield self.base.has_shape(n_context - 1, n_predicted)
        yield from self.blind.check(len(self.pseudo_groups.directions), n_context, rank)
        yield from () if self.aware is None else self.aware.check(n_groups, n_context, rank)
        yield self.spared.ndim == 2 and len(self.spared) == rank and 0 <= self.noise < 1e6
        yield all(marginal.is_sound(n_features) for marginal in self.marginals)

    def _blurred(self, rest: Floats, draws: Draws) -> Floats:
        """With noise, and scaled back to the variance that it had."""
        noise, variances = draws.normal(rest.shape[1]), self.frame.variances
        noise -= (1 - _SPARED_NOISE) * (noise @ self.spared) @ self.spared.T
        gains = (variances / (variances + self.noise**2)) ** _DENOISING
        gains *= np.sqrt(variances.sum() / (gains**2 @ (variances + self.noise**2)))
        blurred = (rest + self.noise * noise) * gains
        if len(variances) < _WIDE:
            return blurred
        # Noise in a row's length only spoils its distances, so each gets its expected one.
        expected = ((rest * gains) ** 2).sum(axis=1) + self.noise**2 * gains @ gains
        return blurred * np.sqrt(expected / (blurred**2).sum(axis=1))[:, None]


def fit_vectors(
    X: Floats, task: Task, rng: np.random.Generator, *, local: bool = False
) -> tuple[VectorRepair, Task]:
    """A repair and the task it does. `with_noise` completes it. `local` matches local means too."""
    report("Fitting", 0, 3)
    frame, task = _fit_frame(X, task)
    context, groups = frame.context(Z := frame.standardise(X)), task.groups
    rest, known = frame.rest(Z, context), groups.codes != MISSING
    if groups.n_groups * rest.shape[1] ** 2 > _MAX_ENTRIES:
        raise InputError(
            f"Transporting {groups.n_groups} groups in {rest.shape[1]:,} dimensions takes too much "
            "memory. Merge groups, keep the first principal components, or use a projection."
        )
    full, base = (Linear.fit(each, groups.codes, groups.n_groups) for each in (Z, context[:, 1:]))
    residuals = full.probabilities(Z) - base.probabilities(context[:, 1:])
    shares = groups.indicators[known].mean(axis=0)
    pseudo_groups = PseudoGroups.fit(residuals, shares, groups.n_groups, rng)

    def fit(groups: Groups, done: int) -> Transport:
        report("Fitting", done, 3)
        rows = groups.codes != MISSING
        given = rest[rows], context[rows], groups.select(rows)
        transport = fit_transport(*given)
        return with_local_means(transport, *given, rng) if local else transport

    aware = None if task.blind else fit(groups, 1)
    blind = fit(pseudo_groups.assign(residuals), 2)
    spared = directions(rest, list(task.targets)) if rest.size else np.empty((0, 0))
    return VectorRepair(frame, full, base, pseudo_groups, aware, blind, spared), task


def _fit_frame(X: Floats, task: Task) -> tuple[Frame, Task]:
    """The frame, and the task as it can be done."""
    unit = np.abs(X).max(axis=0) + 1e-300  # Squares would overflow or vanish.
    centre, spread = (X / unit).mean(axis=0) * unit, (X / unit).std(axis=0) * unit
    scale = np.where(X.min(axis=0) < X.max(axis=0), spread, 1.0)
    Z, subgroups, empty = (X - centre) / scale, None, np.empty(0)
    if within := task.subgroups:
        subgroups = Linear.fit(Z, within.codes, len(within.names))
        is_right = subgroups.probabilities(Z).argmax(axis=1) == within.codes
        if is_right[within.known].mean() < PREDICTABLE:
            subgroups, task = None, task.hiding_subgroups()
    kept = directions(Z, list(task.kept))
    kept /= (Z @ kept).std(axis=0) + 1e-300
    context = (frame := Frame(centre, scale, kept, subgroups, empty, empty, empty)).context(Z)
    trend = np.linalg.lstsq(context, Z)[0]
    rest = Z - context @ trend
    if len(rest) < rest.shape[1]:
        _, lengths, axes = np.linalg.svd(rest, full_matrices=False)
        squares, basis = lengths**2, axes.T
    else:
        squares, basis = np.linalg.eigh(rest.T @ rest)
    varies = squares > _RANK_TOLERANCE * len(Z)
    return replace(
        frame, trend=trend, basis=basis[:, varies], variances=squares[varies] / len(Z)
    ), task
