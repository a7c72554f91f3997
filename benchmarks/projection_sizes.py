"""Time FairProjection on many columns and on many classes, in CPU time on one thread.

python benchmarks/projection_sizes.py
"""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from unsee import FairProjection

MAX_WIDE_RATIO = 5
MAX_CLASSES_RATIO = 20


def wide(random):
    X, z = random.normal(size=(5000, 4096)), random.integers(2, size=5000)
    return lambda: FairProjection().fit(X, sensitive_features=z), lambda: X.T @ X


def with_classes(random, n_classes, shift):
    """10,000 × 100, where each group and each kept class moves every column by about `shift`."""
    z, y = random.integers(n_classes, size=(2, 10_000))
    centres = shift * random.normal(size=(2, n_classes, 100))
    X = random.normal(size=(10_000, 100)) + centres[0, z] + centres[1, y]
    return lambda: FairProjection().fit(X, y, sensitive_features=z)


def seconds(task):
    start = time.process_time()
    task()
    return time.process_time() - start


def main():
    random = np.random.default_rng(0)
    cases = {"5,000 × 4,096, beside `X.T @ X`": (*wide(random), MAX_WIDE_RATIO)}
    for shift in (0, 0.3):
        tasks = (with_classes(random, n_classes, shift) for n_classes in (50, 5))
        cases[f"50 and 50 classes, beside 5 and 5, shifted by {shift}"] = (
            *tasks,
            MAX_CLASSES_RATIO,
        )
    print("| Fit | Seconds | The other | Ratio |\n|---|---|---|---|")
    slow = []
    for name, (task, other, limit) in cases.items():
        with threadpool_limits(1):  # They take turns, so that a busy moment hurts neither alone.
            ours, theirs = np.min([(seconds(task), seconds(other)) for _ in range(3)], axis=0)
        print(f"| {name} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.1f} |")
        slow += [name] * bool(ours > limit * theirs)
    if slow:
        raise SystemExit(f"Too slow: {'; '.join(slow)}.")


if __name__ == "__main__":
    main()
