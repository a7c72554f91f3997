"""Time `separate` against one scipy `linprog` on the same data, in CPU time on one thread.

python benchmarks/separability.py [--lp-limit SECONDS]
"""

import argparse
import time

import numpy as np
from scipy.optimize import linprog
from threadpoolctl import threadpool_limits

from unsee.geometry import separate

SHAPES = [(100_000, 50), (20_000, 300)]
LABEL_NOISE = [0.0, 0.3]
REQUIRED_RATIO = 10
LP_VERDICTS = {0: "yes", 2: "no"}


def two_classes(n, d, noise):
    """Gaussian points, cut by a random hyperplane with no gap, after noise on their heights."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n, d))
    side = X @ random.normal(size=d) / np.sqrt(d) + noise * random.normal(size=n) > 0
    return X[side], X[~side]


def one_lp(P, Q, time_limit):
    """The verdict of the textbook program: find v and b with y(v·x + b) ≥ 1."""
    rows = np.block([[P, np.ones((len(P), 1))], [-Q, -np.ones((len(Q), 1))]])
    result = linprog(
        np.zeros(rows.shape[1]),
        A_ub=-rows,
        b_ub=-np.ones(len(rows)),
        bounds=(None, None),
        options={"time_limit": time_limit},
    )
    return LP_VERDICTS.get(result.status, "none")


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def compare(n, d, noise, lp_limit):
    """Print one row of the table, and return whether `separate` was right and fast enough."""
    P, Q = two_classes(n, d, noise)
    answer, ours = timed(separate, P, Q)
    verdict, theirs = timed(one_lp, P, Q, lp_limit)
    print(
        f"| {n:,} × {d} | {answer.verdict} | {ours:.2f} s | {verdict} | {theirs:.1f} s "
        f"| {theirs / ours:.0f} |",
        flush=True,
    )
    is_right = answer.verify(P, Q) and verdict in (answer.verdict, "none")
    return is_right and theirs >= REQUIRED_RATIO * ours


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--lp-limit", type=float, default=120, help="seconds for each linprog")
    lp_limit = parser.parse_args().lp_limit
    print("| Data | Separable | `separate` | `linprog` says | `linprog` | Ratio |")
    print("|---|---|---|---|---|---|")
    with threadpool_limits(1):
        passed = [compare(n, d, noise, lp_limit) for n, d in SHAPES for noise in LABEL_NOISE]
    if not all(passed):
        raise SystemExit(f"A row is wrong, or under {REQUIRED_RATIO} times as fast.")


if __name__ == "__main__":
    main()
