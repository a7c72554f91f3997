"""Draw the README's picture: a plain map of generated data beside the fair one.

python examples/before_after.py docs/images/before-after.png
"""

import argparse

import numpy as np
from plotting import draw_maps, save

import unsee

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("picture")
arguments = parser.parse_args()

X, group, cluster = unsee.datasets.make_syn(1500)
models = {
    "Before: a plain map": unsee.FairMap(max_leakage=1, random_state=0),
    "After: the group is hidden": unsee.FairMap(random_state=0),
}
maps = {title: model.fit_transform(X, sensitive_features=group) for title, model in models.items()}
for title, model in models.items():
    print(f"{title}. Leakage {model.leakage_:.3f}")

hidden = "Group,\nto hide", np.array(["A", "B", "C"])[group]
other = "Cluster,\nnot given\nto the map", cluster + 1
save(draw_maps(maps, hidden, other), arguments.picture)
