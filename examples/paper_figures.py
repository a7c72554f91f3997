"""Draw the figures of "Obstructing Classification via Projection" from unsee's generators.

python examples/paper_figures.py FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial import ConvexHull

from unsee import geometry

RED, BLUE, GREY = "#D55E00", "#0072B2", "#999999"


def panels(*titles):
    figure = Figure(figsize=(4.4 * len(titles), 4.4), layout="constrained")
    axes = figure.subplots(1, len(titles), squeeze=False)[0]
    for axis, title in zip(axes, titles, strict=True):
        axis.set(title=title, xticks=[], yticks=[])
        axis.set_aspect("equal", adjustable="datalim")
    return figure, axes


def draw_hull(axis, points, colour):
    corners = points[ConvexHull(points).vertices] if len(points) > 2 else points
    axis.fill(*corners.T, facecolor=(colour, 0.15), edgecolor=colour)


def draw_sets(axis, P, Q):
    axis.scatter(*P.T, color=RED, zorder=3)
    axis.scatter(*Q.T, color=BLUE, zorder=3)


def draw_pieces(axis, P, Q, pieces):
    draw_sets(axis, P, Q)
    for points, numbers, colour in [(P, pieces.p_pieces, RED), (Q, pieces.q_pieces, BLUE)]:
        for number in np.unique(numbers):
            draw_hull(axis, points[numbers == number], colour)


def draw_labelled(axis, points, labels):
    """Colour shows a₁ and shape a₂."""
    for point, (hidden, kept) in zip(points, labels[:, :2], strict=True):
        colour, marker = RED if hidden > 0 else BLUE, "o" if kept > 0 else "s"
        axis.scatter(*point, color=colour, marker=marker, edgecolor="white", s=50, zorder=3)


def figure_1():
    """Theorem 6: either of two properties can go while the other stays."""
    labels = np.repeat([[1, 1], [1, -1], [-1, 1], [-1, -1]], 5, axis=0)
    X = labels + np.random.default_rng(1).uniform(-0.6, 0.6, labels.shape)
    figure, axes = panels("Colour and shape are separable", "Colour hidden", "Shape hidden")
    draw_labelled(axes[0], X, labels)
    for axis, hidden, kept in zip(axes[1:], labels.T, labels.T[::-1], strict=True):
        normal = geometry.max_margin(X[kept > 0], X[kept < 0]).normal
        shadow = geometry.obstruct(X[hidden > 0], X[hidden < 0], normal).project(X)
        axis.plot(*np.stack([X, shadow]).transpose(2, 0, 1), color=GREY, linewidth=0.5)
        draw_labelled(axis, shadow, labels)
    return figure


def figure_3():
    data = geometry.figure_3_points()
    figure, (axis,) = panels("Directions that keep shape also keep colour")
    draw_labelled(axis, data.points, data.labels)
    for angle in np.linspace(0, np.pi, 91):
        w = np.array([np.cos(angle), np.sin(angle)])
        if geometry.separate_after(*data.split(1), w).separable:
            x, y = np.outer(w, [-0.7, 0.7])
            axis.plot(x, y + 0.5, color=GREY, linewidth=0.5)
    return figure


def figures_4_and_7():
    P, Q = np.random.default_rng(5).normal(size=(2, 12, 2)) + np.array([[[0, 0]], [[1, 0]]])
    witnesses = geometry.separate(P, Q).witness, geometry.cover_one_side(P, Q).witness
    figure, axes = panels("Theorem 5: d + 2 points", "Lemma 10: 2d + 2 points")
    for axis, witness in zip(axes, witnesses, strict=True):
        draw_sets(axis, P, Q)
        draw_hull(axis, P[witness.p_rows], RED)
        draw_hull(axis, Q[witness.q_rows], BLUE)
    return figure


def figure_5():
    blobs = np.random.default_rng(0).uniform(-0.4, 0.4, (4, 6, 2))
    figure, axes = panels("(1, 2)-separable", "(2, 2)-separable, but not (1, ∞)")
    for axis, b, centres in [
        (axes[0], 1, [[0, 0.5], [0, -0.5], [-1.2, 0], [1.2, 0]]),
        (axes[1], 2, [[0, 0], [2.4, 0], [1.2, 0], [3.6, 0]]),
    ]:
        P, Q = (blobs + np.array(centres)[:, None]).reshape(2, -1, 2)
        draw_pieces(axis, P, Q, geometry.cover(P, Q, b, 2).pieces)
    return figure


def figure_6():
    P, Q = geometry.lemma_9_points(5, epsilon=0.02).split()
    figure, axes = panels(
        "Not (1, 2)-separable", "Without an outer point", "Without an inner point"
    )
    draw_sets(axes[0], P, Q)
    draw_hull(axes[0], Q, BLUE)
    axes[0].fill(*P[np.arange(5) * 2 % 5].T, fill=False, edgecolor=GREY)
    for axis, sets in zip(axes[1:], [(P[1:], Q), (P, Q[1:])], strict=True):
        draw_pieces(axis, *sets, geometry.cover(*sets, 1, 2).pieces)
    return figure


def figure_8():
    """Theorem 12: f(x, y) where w ∝ (x, y, 1) keeps a₂ strictly separable and a₁ not."""
    P, Q = geometry.theorem_12_points().split()
    # The region is symmetric. Its upper half lies above the diagonal and the line y = 1 − x/9.
    x, share = np.meshgrid(np.linspace(0, 1, 41), np.linspace(0, 1, 4))
    y = 1 - share * (1 - np.maximum(x, 1 - x / 9))
    f = np.vectorize(lambda x, y: geometry.svm_overlap(P, Q, 10, [x, y, 1]).value)(x, y)
    figure = Figure(figsize=(5.4, 4.4), layout="constrained")
    axis = figure.add_subplot(title="SVM overlap has two maxima", xlabel="x", ylabel="y")
    for across, up in [(x, y), (y, x)]:
        mesh = axis.pcolormesh(across, up, f, shading="gouraud")
        axis.scatter(across.flat[f.argmax()], up.flat[f.argmax()], marker="x", color=RED, zorder=3)
    figure.colorbar(mesh, label="f(x, y)")
    return figure


def figure_10():
    data = geometry.lemma_4_points(3, 3, epsilon=0.4)
    figure = Figure(figsize=(5, 4.4), layout="constrained")
    axis = figure.add_subplot(projection="3d", title="Lemma 4: fill a₁, colour a₂, shape a₃")
    for point, (first, second, third) in zip(data.points, data.labels, strict=True):
        colour = RED if second > 0 else BLUE
        fill, marker = colour if first > 0 else "white", "o" if third > 0 else "s"
        axis.scatter(*point, facecolor=fill, edgecolor=colour, marker=marker, s=40)
    axis.plot([-1, 1 + 2**0.5], [1 + 2**0.5, -1], [0, 0], color=GREY, label="H")
    axis.legend()
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where the pictures go")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for draw in [figure_1, figure_3, figures_4_and_7, figure_5, figure_6, figure_8, figure_10]:
        path = folder / f"{draw.__name__}.png"
        draw().savefig(path, dpi=110)
        print(path)


if __name__ == "__main__":
    main()
