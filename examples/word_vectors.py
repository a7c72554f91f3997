"""Learn gender from two hundred labelled words, and remove it from a whole vocabulary.

python examples/word_vectors.py word2vec-26k.bin gender-words.json wordsim.tsv words.png
"""

import argparse
import json
from pathlib import Path

import numpy as np
import polars as pl
from plotting import HIDDEN_COLOURS, save, side_by_side
from scipy.stats import spearmanr
from sklearn.preprocessing import normalize

import unsee

NAMED = ("nurse", "architect", "carpenter")

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("vectors", help="a word2vec or GloVe file")
parser.add_argument("professions", help="JSON: [word, gender by definition, by stereotype], ...")
parser.add_argument("wordsim", help="two words and their rated similarity on each line")
parser.add_argument("picture")
arguments = parser.parse_args()

table = unsee.read_table(arguments.vectors)
before = table.drop("word").to_numpy()
row_of = {word: row for row, word in enumerate(table["word"])}


def rows(words):
    return [row_of[word] for word in words]


labelled = pl.read_csv(Path(__file__).with_name("gendered_words.csv"))
labelled = labelled.filter(pl.col("word").is_in(list(row_of)))
# The oblique default needs the covariance, which fewer words than columns cannot tell.
projection = unsee.FairProjection(oblique=False)
projection.fit(before[rows(labelled["word"])], sensitive_features=labelled["gender"])
after = projection.transform(before)
print(f"Fitted on {len(labelled)} words, without 'he', 'she' or any profession.")

rated = json.loads(Path(arguments.professions).read_text())["gender"]["professions"]
# Leave out those that are gendered by definition, such as "actress".
stereotype = {word: score for word, given, score in rated if word in row_of and abs(given) < 0.5}
professions, scores = list(stereotype), list(stereotype.values())
pairs = pl.read_csv(arguments.wordsim, separator="\t", comment_prefix="#", has_header=False)
first, second, similarity = zip(
    *(pair for pair in pairs.rows() if pair[0] in row_of and pair[1] in row_of), strict=True
)

figure, axes = side_by_side(2)
for axis, (title, vectors) in zip(axes, {"Before": before, "After": after}.items(), strict=True):
    unit = normalize(vectors)
    bias = unit[rows(professions)] @ (unit[row_of["he"]] - unit[row_of["she"]])
    cosines = (unit[rows(first)] * unit[rows(second)]).sum(axis=1)
    print(
        f"{title}: mean bias of {len(bias)} professions {np.abs(bias).mean():.3f}, "
        f"its correlation with stereotypes {spearmanr(bias, scores).statistic:.2f}, "
        f"WordSim on {len(cosines)} pairs {spearmanr(cosines, similarity).statistic:.3f}"
    )

    axis.axhline(0, color="#999999", linewidth=0.8)
    axis.scatter(scores, bias, s=14, color=HIDDEN_COLOURS[0], alpha=0.7, linewidths=0)
    for word, score, lean in zip(professions, scores, bias, strict=True):
        if word in NAMED:
            axis.scatter(score, lean, s=24, color=HIDDEN_COLOURS[1], edgecolors="black")
            axis.annotate(word, (score, lean), (5, -11), textcoords="offset points", size=9)
    axis.set(title=title, xlabel="Rated stereotype, from female to male", ylim=(-0.3, 0.25))
    axis.set(xticks=[-1, -0.5, 0, 0.5, 1], xlim=(-1, 1.2))
axes[0].set_ylabel("Cosine with 'he' minus cosine with 'she'")
save(figure, arguments.picture)

audit = unsee.audit(
    before[rows(professions)],
    sensitive_features=pl.Series("stereotype", scores),
    result=after[rows(professions)],
)
print(f"\nWhat a probe still reads from the professions:\n{audit}")
