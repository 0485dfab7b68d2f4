"""Write truth.csv and scores.csv: made-up topics of 200 articles, and a model's guesses."""

import sys
from pathlib import Path

import numpy as np

# Each label's share of the rows, and how far its relevant rows stand out from the others.
LABELS = {
    "politics": (0.45, 2.4),
    "business": (0.35, 2.0),
    "science": (0.25, 2.6),
    "health": (0.20, 1.8),
    "sport": (0.15, 3.2),
    "travel": (0.06, 1.4),
}
N_ROWS = 200


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    share, separation = np.array(list(LABELS.values())).T
    shape = (N_ROWS, len(LABELS))
    truth = rng.random(shape) < share
    evidence = separation * (truth - 0.5) + rng.normal(size=shape)
    log_odds = np.log(share / (1 - share)) + 0.6 * separation * evidence
    scores = 1 / (1 + np.exp(-log_odds))
    for name, matrix, digits in ("truth.csv", truth, "%d"), ("scores.csv", scores, "%.4f"):
        np.savetxt(folder / name, matrix, digits, ",", header=",".join(LABELS), comments="")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
