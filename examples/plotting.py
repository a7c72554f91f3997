"""What the examples' pictures share: colours that colour-blind readers can tell apart, and maps."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

# From Okabe and Ito's palette and from Paul Tol's, so that the two labels share no colour.
HIDDEN_COLOURS = ("#56B4E9", "#E69F00", "#000000")
OTHER_COLOURS = ("#332288", "#44AA99", "#CC6677")


def side_by_side(n_panels):
    """A figure, and its row of axes."""
    figure = Figure(figsize=(9, 3.8), dpi=110, layout="constrained")
    axes = figure.subplots(1, n_panels)
    for axis in axes:
        axis.spines[["top", "right"]].set_visible(False)
    return figure, axes


def draw_maps(maps, hidden, other):
    """A column for each map, and a row for each label. A label is its title and its values."""
    figure = Figure(figsize=(9, 6.4), dpi=110, layout="constrained")
    grid = figure.subplots(2, len(maps))
    for axis, title in zip(grid[0], maps, strict=True):
        axis.set_title(title, fontsize=14)
    for axes, (title, values), colours in zip(
        grid, (hidden, other), (HIDDEN_COLOURS, OTHER_COLOURS), strict=True
    ):
        names, codes = np.unique(values, return_inverse=True)
        for axis, points in zip(axes, maps.values(), strict=True):
            _scatter(axis, points, np.array(colours)[codes])
        keys = [axes[-1].scatter([], [], color=colour) for colour in colours[: len(names)]]
        axes[-1].legend(
            keys, names, title=title, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False
        )
    return figure


def save(figure, path):
    """Write a PNG with a palette, which is a fraction of the size."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    image.quantize(method=Image.Quantize.MAXCOVERAGE).save(path, "PNG")


def _scatter(axis, points, colours):
    # In random order, or the last group would cover the others.
    order = np.random.default_rng(0).permutation(len(points))
    axis.scatter(*points[order].T, c=colours[order], s=7, linewidths=0)
    axis.set(xticks=[], yticks=[])
    axis.set_aspect("equal", adjustable="datalim")
    axis.spines[:].set_color("#CCCCCC")
