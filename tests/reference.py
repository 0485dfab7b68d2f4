"""Every metric written straight from its definition: slow, plain, and sharing no code with mlfast.

Truth is 1, 0 or UNKNOWN. A score of NaN is one that a sparse matrix does not store.
"""

import itertools
import math
from collections import Counter
from statistics import fmean, stdev

import numpy as np

UNKNOWN = -100
NAN = float("nan")


def height(score):
    """Order scores, with a missing one below them all."""
    return (0, 0) if score != score else (1, score)


def known_cells(truth, scores):
    return [
        (column, int(y), s)
        for column, (y, s) in enumerate(zip(truth.tolist(), scores.tolist(), strict=True))
        if y != UNKNOWN
    ]


def orders(cells, ties, gains=None):
    """Yield the rankings that a tie rule allows, all equally likely, as lists of cells."""
    groups = [
        list(group)
        for _, group in itertools.groupby(
            sorted(cells, key=lambda cell: height(cell[2]), reverse=True),
            key=lambda cell: height(cell[2]),
        )
    ]
    if ties == "expected":
        choices = [placings(group, gains is not None) for group in groups]
    elif ties in ("first", "last"):
        choices = [[sorted(group, reverse=ties == "last")] for group in groups]
    else:

        def worth(cell):
            return cell[1], 0 if gains is None else gains[cell[0]]

        choices = [[sorted(group, key=worth, reverse=ties == "best")] for group in groups]
    for choice in itertools.product(*choices):
        yield [cell for group in choice for cell in group]


def placings(group, tell_relevant_apart):
    relevant = [cell for cell in group if cell[1]]
    pick = itertools.permutations if tell_relevant_apart else itertools.combinations
    found = []
    for places in pick(range(len(group)), len(relevant)):
        at, others = dict(zip(places, relevant, strict=True)), (c for c in group if not c[1])
        found.append([at.get(place) or next(others) for place in range(len(group))])
    return found


def of_order(name, order, k, gains):
    ranks = [rank for rank, (_, y, _) in enumerate(order, 1) if y]
    n, irrelevant = len(ranks), len(order) - len(ranks)
    found = [
        (rank, 1 if gains is None else gains[column])
        for rank, (column, y, s) in enumerate(order, 1)
        if y and s == s
    ]
    hits = [(rank, gain) for rank, gain in found if rank <= (n if name == "r_precision" else k)]
    if name == "precision@":
        return sum(gain for _, gain in hits) / k if order else NAN
    if not n or (not irrelevant and name in ("ranking_loss", "average_precision", "one_error")):
        return NAN
    match name:
        case "coverage":
            return ranks[-1] - 1
        case "ranking_loss":
            return sum(not y for rank in ranks for _, y, _ in order[:rank]) / (n * irrelevant)
        case "average_precision":
            return fmean(place / rank for place, rank in enumerate(ranks, 1))
        case "one_error":
            return float(not found or found[0][0] != 1)
        case "reciprocal_rank":
            return 1 / found[0][0] if found else 0
        case "recall@" | "r_precision":
            return sum(gain for _, gain in hits) / n
        case "r_precision@":
            return len(hits) / min(k, n)
        case "map@":
            return sum(place / rank for place, (rank, _) in enumerate(hits, 1)) / min(k, n)
        case "hit_rate@":
            return float(bool(hits))
        case "ndcg@":
            ideal = sum(1 / math.log2(rank + 1) for rank in range(1, min(k, n) + 1))
            return sum(gain / math.log2(rank + 1) for rank, gain in hits) / ideal
    raise KeyError(name)


def rows(name, y_true, y_score, ties="grouped", k=0, gains=None):
    """Return a per-row ranking metric for each row."""
    values = []
    for truth, scores in zip(y_true, y_score, strict=True):
        cells = known_cells(truth, scores)
        value = fmean(of_order(name, order, k, gains) for order in orders(cells, ties, gains))
        if name == "average_precision" and ties == "grouped" and value == value:
            value = area("pr_auc", truth, scores)
        values.append(value)
    return np.array(values)


def cell_precisions(y_true, y_score, ties):
    """Return the precision at each relevant cell's rank, and 0 for the other cells."""
    values = np.zeros(y_true.shape)
    for row, truth, scores in zip(values, y_true, y_score, strict=True):
        cells = known_cells(truth, scores)
        every = list(orders(cells, ties))
        for order in every:
            for rank, (column, y, score) in enumerate(order, 1):
                ahead = order[:rank]
                if ties == "grouped":
                    ahead = [cell for cell in cells if height(cell[2]) >= height(score)]
                row[column] += y * fmean(cell[1] for cell in ahead) / len(every)
        if ties not in ("first", "last"):  # no other rule tells tied relevant cells apart
            for level in {height(s) for _, y, s in cells if y}:
                alike = [column for column, y, s in cells if y and height(s) == level]
                row[alike] = row[alike].mean()
    return values


def area(name, truth, scores, weights=None):
    weights = np.ones(len(truth)) if weights is None else weights
    cells = [(y, height(s), weights[i]) for i, y, s in known_cells(truth, scores) if weights[i]]
    positives = [(s, w) for y, s, w in cells if y]
    negatives = [(s, w) for y, s, w in cells if not y]
    if not positives or (name == "roc_auc" and not negatives):
        return NAN

    def down_to(score, some):
        return sum(w for s, w in some if s >= score)

    if name == "roc_auc":
        wins = sum(w * v * ((s > t) + (s == t) / 2) for s, w in positives for t, v in negatives)
        return wins / sum(w for _, w in positives) / sum(w for _, w in negatives)
    steps = sum(w * down_to(s, positives) / down_to(s, positives + negatives) for s, w in positives)
    return steps / sum(w for _, w in positives)


def of_sets(name, truth, predicted, weights=None, undefined="skip", beta=1):
    weights = np.ones(len(truth)) if weights is None else weights
    tp, fp, fn, tn = (
        weights[(truth == y) & (predicted == p)].sum() for y, p in ((1, 1), (0, 1), (1, 0), (0, 0))
    )
    if name == "precision" and undefined == "skip" and fn and not tp + fp:
        return 0
    top, bottom = {
        "precision": (tp, tp + fp),
        "recall": (tp, tp + fn),
        "f1": ((1 + beta**2) * tp, (1 + beta**2) * tp + beta**2 * fn + fp),
        "jaccard": (tp, tp + fp + fn),
        "specificity": (tn, tn + fp),
        "mcc": (tp * tn - fp * fn, math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
        "balanced_accuracy": (tp * (tn + fp) + tn * (tp + fn), 2 * (tp + fn) * (tn + fp)),
        "hamming_loss": (fp + fn, tp + fp + fn + tn),
        "subset_accuracy": (float(fp + fn == 0), float(tp + fp + fn + tn > 0)),
    }[name]
    return top / bottom if bottom else NAN


def mean(values, weights=None, undefined="skip"):
    weights = np.ones(len(values)) if weights is None else weights
    values = fill(values, undefined)
    pairs = [(v, w) for v, w in zip(values, weights, strict=True) if v == v and w]
    if not pairs:
        return float(fill(NAN, undefined))
    return sum(v * w for v, w in pairs) / sum(w for _, w in pairs)


def fill(values, undefined):
    return np.asarray(values) if undefined == "skip" else np.nan_to_num(values, nan=undefined)


def averaged(formula, y_true, other, average, weights=None, undefined="skip"):
    """Average `formula(truth, other, weights)` over vectors of cells."""
    weights = np.ones(len(y_true)) if weights is None else weights
    if average == "micro":
        pooled = formula(y_true.ravel(), other.ravel(), np.repeat(weights, y_true.shape[1]))
        return float(fill(pooled, undefined))
    if average == "samples":
        by_row = [formula(y, s, None) for y, s in zip(y_true, other, strict=True)]
        return mean(by_row, weights, undefined)
    values = [formula(y, s, weights) for y, s in zip(y_true.T, other.T, strict=True)]
    if average is None:
        return fill(values, undefined)
    return mean(values, weights @ (y_true == 1) if average == "weighted" else None, undefined)


def top_k_chances(y_true, y_score, k, ties):
    """Return the chance of each cell to be in its row's top k, over all orders the rule allows."""
    chances = np.zeros(y_true.shape)
    for row, (truth, scores) in enumerate(zip(y_true, y_score, strict=True)):
        cells = [cell for cell in known_cells(truth, scores) if cell[2] == cell[2]]
        favour = {"best": -1, "expected": 0}.get(ties, 1)
        fixed = {"first": [cells], "last": [cells[::-1]]}.get(ties)
        shuffles = fixed or list(itertools.permutations(cells))
        for shuffle in shuffles:
            order = sorted(shuffle, key=lambda c: (-c[2], 0 if fixed else favour * c[1]))
            for column, _, _ in order[:k]:
                chances[row, column] += 1
        chances[row] /= len(shuffles)
    return chances


def indicators(y_true):
    sets = [frozenset(np.flatnonzero(row == 1)) for row in y_true]
    counts = Counter(label for labels in sets for label in labels)
    ratios = {label: max(counts.values()) / count for label, count in counts.items()}

    def scumble(labels):
        own = [ratios[label] for label in labels]
        return 1 - math.prod(own) ** (1 / len(own)) / fmean(own) if own else 0

    return {
        "n_samples": len(sets),
        "n_labels": y_true.shape[1],
        "cardinality": fmean(map(len, sets)),
        "density": fmean(map(len, sets)) / y_true.shape[1],
        "diversity": len(set(sets)),
        "diversity_density": len(set(sets)) / len(sets),
        "mean_ir": fmean(ratios.values()),
        "max_ir": max(ratios.values()),
        "cvir": stdev(ratios.values()) / fmean(ratios.values()),
        "scumble": fmean(map(scumble, sets)),
    }
