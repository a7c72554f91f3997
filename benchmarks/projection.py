"""Time FairProjection beside its peers, in CPU time on one thread.

python benchmarks/projection.py [--rows N] [--columns D] [--offset MEAN]
"""

import argparse
import time

import numpy as np
import torch
from concept_erasure import LeaceEraser
from fairlearn.preprocessing import CorrelationRemover
from threadpoolctl import threadpool_limits

from unsee import FairProjection

MAX_FIT_RATIO = 2
QUICK = ("X.T @ X", "fit")


def contenders(X, z, y):
    """Each gets its input in the form that it wants, made outside the timing."""
    joined = np.column_stack([z, X])
    tensor, attribute = torch.from_numpy(X), torch.from_numpy(z.astype(X.dtype))
    remover = CorrelationRemover(sensitive_feature_ids=[0])
    return {
        "X.T @ X": lambda: X.T @ X,
        "fit": lambda: FairProjection().fit(X, sensitive_features=z),
        "fit and transform": lambda: FairProjection().fit_transform(X, sensitive_features=z),
        "fit, with a label to keep": lambda: FairProjection().fit(X, y, sensitive_features=z),
        "CorrelationRemover": lambda: remover.fit_transform(joined),
        "concept-erasure": lambda: LeaceEraser.fit(tensor, attribute)(tensor),
    }


def best_times(tasks, rounds):
    """The tasks take turns, so that a busy moment hurts none of them alone."""
    times = dict.fromkeys(tasks, np.inf)
    for _ in range(rounds):
        for name, task in tasks.items():
            start = time.process_time()
            task()
            times[name] = min(times[name], time.process_time() - start)
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=100)
    parser.add_argument("--offset", type=float, default=0, help="added to every cell")
    size = parser.parse_args()
    random = np.random.default_rng(0)
    z = random.integers(2, size=size.rows)
    X = random.normal(size.offset, size=(size.rows, size.columns))
    X += np.outer(z, random.normal(size=size.columns))
    y = X[:, 0] + random.normal(size=size.rows) > size.offset
    torch.set_num_threads(1)
    with threadpool_limits(1):
        tasks = contenders(X, z, y)
        times = best_times({name: tasks.pop(name) for name in QUICK}, 7) | best_times(tasks, 2)
    print("| Task | Seconds | Times `X.T @ X` |\n|---|---|---|")
    for name, seconds in times.items():
        print(f"| {name} | {seconds:.2f} | {seconds / times['X.T @ X']:.2f} |")
    if times["fit"] > MAX_FIT_RATIO * times["X.T @ X"]:
        raise SystemExit(f"The fit took over {MAX_FIT_RATIO} times one X.T @ X.")
    if times["fit and transform"] >= min(times["CorrelationRemover"], times["concept-erasure"]):
        raise SystemExit("A peer was faster.")


if __name__ == "__main__":
    main()
