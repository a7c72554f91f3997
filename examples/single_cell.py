"""Map cells from three batches so that the map shows their type and not their batch.

python examples/single_cell.py cell_lines.csv cells.png
"""

import argparse

from plotting import draw_maps, save

import unsee

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("data", help="a table with dataset, cell_type and components X1, X2, ...")
parser.add_argument("picture")
arguments = parser.parse_args()

cells = unsee.read_table(arguments.data)
X, batch, cell_type = cells.select(r"^X\d+$"), cells["dataset"], cells["cell_type"]

plain = unsee.FairMap(max_leakage=1, random_state=0)
# Two batches hold one type each, so mixing all batches would mix the types too.
# The map is not told the types: it finds clusters, and mixes the batches inside each.
fair = unsee.FairMap(keep_clusters=True, random_state=0)
maps = {
    "Plain map": plain.fit_transform(X),
    "Batch hidden, clusters kept": fair.fit_transform(X, sensitive_features=batch),
}

for title, points in maps.items():
    audit = unsee.audit(points, cell_type, sensitive_features=batch)
    print(f"{title}: {audit.verdict}")
    for subgroup in audit.to_dict()["subgroups"]:
        print(f"  batch among {subgroup['name']} cells: AUC {subgroup['after']:.3f}")
print(f"\n{audit}")

save(draw_maps(maps, ("Batch", batch), ("Cell type", cell_type)), arguments.picture)
