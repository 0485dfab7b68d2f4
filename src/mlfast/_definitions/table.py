"""The one table of metrics, which drives keys, help text, notes and "higher is better"."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial
from typing import NamedTuple

AVERAGES = ("micro", "macro", "weighted", "samples")
PER_LABEL = "labels"  # the internal name of average=None


class Parameter(NamedTuple):
    """A decimal number that a key holds where the name of its row has an X."""

    meaning: str
    example: str
    most: float = float("inf")  # the least is 0


class Definition(NamedTuple):
    """A row of the table."""

    family: str
    summary: str
    undefined_when: str  # said of a row or a label
    higher_is_better: bool | None = True
    averages: tuple[str, ...] = ()  # one of which ends each of its keys
    at_k: bool = False
    over_labels: bool = False  # a mean over labels, although its key names no average
    requires: str | None = None  # the option without which it cannot be computed
    parameter: Parameter | None = None
    title: str = ""  # its name in a paper, where the words of the key would not do
    share: bool = True  # whether it is on the scale of 0 to 1, and so can be shown as a percentage
    least: float = 0.0  # that it can be
    has_interval: bool = True  # false if its value depends on the number of rows

    @property
    def counts_predicted_labels(self) -> bool:
        """Whether a label that is never relevant has a value just when it is predicted."""
        return self.undefined_when in (_ABSENT, _UNPREDICTED)

    def lacks_value_when(self, undefined: str | float) -> str:
        """Say which rows or labels have no value. Under "skip", missing every label scores 0."""
        is_narrower = undefined == "skip" and self.counts_predicted_labels
        return _ABSENT if is_narrower else self.undefined_when

    @property
    def limits(self) -> tuple[float, float]:
        return self.least, 1.0 if self.share else float("inf")

    @property
    def averaged(self) -> bool:
        return bool(self.averages)


class FamilyEntry(NamedTuple):
    """A family's heading in reports, and where its class is in `mlfast._metrics`."""

    title: str
    module: str
    class_name: str


_EMPTY = "nothing is relevant"
_ONE_SIDED = "nothing or everything is relevant"
_UNKNOWN = "every cell is unknown"
_ABSENT = "nothing is relevant or predicted"
_UNPREDICTED = "nothing is predicted"
_FULL = "nothing is irrelevant"
_CONSTANT = "the truth or the prediction is constant"

_GAINS = "inverse_propensity"

_of_top_k = partial(Definition, "tail", at_k=True, over_labels=True)
_indicator = partial(Definition, "indicators", higher_is_better=None, share=False)

# fmt: off
# What `metrics=None` stands for. Programs rely on these keys, so none is added here.
DEFAULT = {
    "coverage": Definition(
        "ranking", "steps down the ranking to the last relevant label", _EMPTY, False, share=False),
    "ranking_loss": Definition(
        "ranking", "share of label pairs in the wrong order", _ONE_SIDED, False),
    "average_precision": Definition(
        "ranking", "mean precision at a row's relevant labels", _ONE_SIDED),
    "one_error": Definition(
        "ranking", "share of rows whose top label is irrelevant", _ONE_SIDED, False,
        title="one-error"),
    "reciprocal_rank": Definition("retrieval", "1 / rank of the first relevant label", _EMPTY),
    "r_precision": Definition(
        "retrieval", "precision at the number of relevant labels", _EMPTY, title="R-precision"),
    "precision@": Definition("retrieval", "hits in the top k / k", _UNKNOWN, at_k=True),
    "recall@": Definition("retrieval", "hits in the top k / relevant labels", _EMPTY, at_k=True),
    "ndcg@": Definition(
        "retrieval", "discounted hits / the best possible", _EMPTY, at_k=True, title="nDCG"),
    "hit_rate@": Definition("retrieval", "share of rows with a hit", _EMPTY, at_k=True),
    "ps_precision@": Definition(
        "retrieval", "propensity-scored precision", _UNKNOWN, at_k=True, requires=_GAINS),
    "ps_recall@": Definition(
        "retrieval", "propensity-scored recall", _EMPTY, at_k=True, requires=_GAINS),
    "ps_ndcg@": Definition(
        "retrieval", "propensity-scored nDCG", _EMPTY, at_k=True, requires=_GAINS, title="PS nDCG"),
    "f1_macro@": _of_top_k("macro F1 of predicting the top k", _ABSENT),
    "labels_hit@": _of_top_k("share of labels ever hit in a top k", _EMPTY, has_interval=False),
    "hamming_loss": Definition("sets", "share of cells predicted wrongly", _UNKNOWN, False),
    "subset_accuracy": Definition("sets", "share of rows predicted exactly", _UNKNOWN),
    "precision": Definition("sets", "tp / (tp + fp)", _UNPREDICTED, averages=AVERAGES),
    "recall": Definition("sets", "tp / (tp + fn)", _EMPTY, averages=AVERAGES),
    "f1": Definition("sets", "2 tp / (2 tp + fp + fn)", _ABSENT, averages=AVERAGES),
    "jaccard": Definition(
        "sets", "tp / (tp + fp + fn)", _ABSENT, averages=AVERAGES, title="Jaccard"),
    "specificity": Definition("sets", "tn / (tn + fp)", _FULL, averages=AVERAGES),
    "roc_auc": Definition(
        "auc", "area under the ROC curve", _ONE_SIDED, averages=AVERAGES, title="ROC AUC"),
    "pr_auc": Definition(
        "auc", "area under the precision-recall steps", _EMPTY, averages=AVERAGES, title="PR AUC"),
}
ON_REQUEST = {
    "lwlrap": Definition(
        "ranking", "mean precision at all relevant cells", _EMPTY, over_labels=True,
        title="LWLRAP"),
    "map@": Definition(
        "retrieval", "precisions at the hits / min(k, relevant labels)", _EMPTY, at_k=True,
        title="MAP"),
    "r_precision@": Definition(
        "retrieval", "hits in the top k / min(k, relevant labels)", _EMPTY, at_k=True,
        title="R-precision"),
    "precision_micro@": _of_top_k("micro precision of predicting the top k", _UNPREDICTED),
    "precision_macro@": _of_top_k("macro precision of predicting the top k", _UNPREDICTED),
    "recall_micro@": _of_top_k("micro recall of predicting the top k", _EMPTY),
    "recall_macro@": _of_top_k("macro recall of predicting the top k", _EMPTY),
    "f1_micro@": _of_top_k("micro F1 of predicting the top k", _ABSENT),
    "fX": Definition(
        "sets", "F-beta, with beta = X", _ABSENT, averages=AVERAGES,
        parameter=Parameter("beta", "2")),
    "f1_macro_of_means": Definition(
        "sets", "F1 of macro precision and macro recall", _EMPTY, over_labels=True),
    "f1_samples_of_means": Definition("sets", "F1 of the rows' mean precision and recall", _EMPTY),
    "mcc": Definition(
        "sets", "Matthews correlation", _CONSTANT, averages=("micro", "macro"), least=-1),
    "balanced_accuracy": Definition(
        "sets", "mean of recall and specificity", _ONE_SIDED, averages=("micro", "macro")),
    "d_prime": Definition(
        "auc", "sqrt(2) x probit(macro ROC AUC)", _ONE_SIDED, over_labels=True, title="d-prime",
        share=False, least=float("-inf")),
    "recall_at_precision@X": Definition(
        "operating_points", "a label's best recall at precision X or more", _EMPTY,
        over_labels=True, parameter=Parameter("the precision", "0.9", 1)),
    "recall_at_specificity@X": Definition(
        "operating_points", "a label's best recall at specificity X or more", _ONE_SIDED,
        over_labels=True, parameter=Parameter("the specificity", "0.95", 1)),
    "log_loss": Definition(
        "probabilities", "binary cross-entropy of a cell", _UNKNOWN, False, over_labels=True,
        share=False),
    "brier": Definition(
        "probabilities", "squared error of a cell", _UNKNOWN, False, over_labels=True,
        title="Brier score"),
    "ece": Definition(
        "probabilities", "expected calibration error, in 15 bins", _UNKNOWN, False,
        averages=("micro", "macro"), title="ECE"),
    "miscalibration": Definition(
        "probabilities", "Brier score less that of an isotonic fit", _UNKNOWN, False,
        averages=("macro",)),
}
HIERARCHICAL = {
    "fmax": Definition("optima", "the best F of mean precision and recall", _EMPTY, title="Fmax"),
    "smin": Definition(
        "optima", "the least hypot(missed, wrong) per row", _EMPTY, False, title="Smin",
        share=False),
    "hierarchy_violations": Definition(
        "violations", "share of edges whose child outscores the parent",
        "no edge joins two known cells", False, requires="hierarchy"),
}
INDICATORS = {
    "n_samples": _indicator("rows, or their total weight", _UNKNOWN, title="rows"),
    "n_labels": _indicator("labels", _UNKNOWN, title="labels"),
    "cardinality": _indicator("relevant labels per row", _UNKNOWN),
    "density": _indicator("share of cells that are relevant", _UNKNOWN, share=True),
    "diversity": _indicator("distinct label sets", _UNKNOWN),
    "diversity_density": _indicator("distinct label sets per row", _UNKNOWN, share=True),
    "mean_ir": _indicator("mean imbalance ratio", _EMPTY, title="MeanIR"),
    "max_ir": _indicator("largest imbalance ratio", _EMPTY, title="MaxIR"),
    "cvir": _indicator("variation of the imbalance ratios", "under two labels occur", title="CVIR"),
    "scumble": _indicator(
        "how much rare labels occur beside common ones", _UNKNOWN, title="SCUMBLE"),
}
# fmt: on
DEFINITIONS = DEFAULT | ON_REQUEST | HIERARCHICAL | INDICATORS

FAMILIES = {
    "ranking": FamilyEntry("Ranking", "ranking", "Ranking"),
    "retrieval": FamilyEntry("Top of the ranking", "retrieval", "Retrieval"),
    "tail": FamilyEntry("Labels in the top k", "tail", "Tail"),
    "sets": FamilyEntry("Label sets", "confusion", "Sets"),
    "auc": FamilyEntry("Area under the curve", "auc", "Areas"),
    "operating_points": FamilyEntry("Operating points", "operating_points", "RecallAtFloor"),
    "probabilities": FamilyEntry("Probabilities", "probabilities", "Probabilities"),
    "optima": FamilyEntry("At the best threshold", "optima", "Optima"),
    "violations": FamilyEntry("Hierarchy", "hierarchy", "Violations"),
    "indicators": FamilyEntry("Data set", "indicators", "Indicators"),
}
FAMILY_TITLES = {name: entry.title for name, entry in FAMILIES.items()}


class Metric(NamedTuple):
    """A row of the table, with its average, its k or its parameter."""

    name: str
    average: str | None = None
    k: int = 0
    parameter: str = ""  # as it was typed, so that a report has the key that was asked for

    @property
    def definition(self) -> Definition:
        return DEFINITIONS[self.name]

    @property
    def over_labels(self) -> bool:
        """Whether it averages or pools labels, and so has a value for a group of labels."""
        return self.average in ("micro", "macro", "weighted") or self.definition.over_labels

    @property
    def key(self) -> str:
        name = self.name.replace("X", self.parameter)
        return f"{name}_{self.average}" if self.average in AVERAGES else f"{name}{self.k or ''}"

    @property
    def title(self) -> str:
        """Its name in a paper: "Macro F1@5" for f1_macro@5."""
        stem, at, depth = self.key.partition("@")
        if title := self.definition.title:
            own = self.name.partition("@")[0].replace("X", self.parameter)
            stem = title.replace("X", self.parameter) + stem.removeprefix(own)
        # A word without a vowel is an abbreviation.
        words = [w.upper() if re.fullmatch("[^aeiouyA-Z]+", w) else w for w in stem.split("_")]
        first, *rest = sorted(words, key=lambda word: word not in AVERAGES)
        return " ".join([first.capitalize() if first.islower() else first, *rest]) + at + depth


def variants(name: str, ks: Iterable[int]) -> Iterator[Metric]:
    """Yield the metrics that one row of the table stands for, with an example of any parameter."""
    row = DEFINITIONS[name]
    example = row.parameter.example if row.parameter else ""
    for k in ks if row.at_k else [0]:
        yield from (Metric(name, average, k, example) for average in row.averages or [None])


@cache
def _pattern(name: str) -> re.Pattern[str]:
    row = DEFINITIONS[name]
    return re.compile(
        name.replace("X", r"(?P<parameter>[0-9]{1,18}(?:\.[0-9]{1,18})?)")
        + f"_(?P<average>{'|'.join(row.averages)})" * row.averaged
        + "(?P<k>[1-9][0-9]{0,17})" * row.at_k
    )


def _match(key: str) -> Metric | None:
    """Return the first row that fits, so "f1_macro" is F1 whatever rows with a parameter follow."""
    for name in DEFINITIONS:
        if key.startswith(name.partition("X")[0]) and (found := _pattern(name).fullmatch(key)):
            parts = found.groupdict()
            k, parameter = int(parts.get("k", 0)), parts.get("parameter", "")
            return Metric(name, parts.get("average"), k, parameter)
    return None


@lru_cache(1024)
def lookup(key: str) -> Metric | None:
    """Return the metric that a key stands for, if any."""
    if (metric := _match(key)) and (parameter := metric.definition.parameter):
        return metric if float(metric.parameter) <= parameter.most else None
    return metric


def parse(key: object) -> Metric:
    """Return the metric that `evaluate` knows by this key, or name the nearest keys."""
    if not isinstance(key, str):
        raise TypeError(f"A metric is named by a key such as 'f1_macro', not by {key!r}.")
    metric = lookup(key)
    if metric and metric.name in INDICATORS:
        raise ValueError(f"{key!r} describes the truth alone. Get it from describe.")
    if metric:
        return metric
    if (near := _match(key)) and (parameter := near.definition.parameter):
        raise ValueError(
            f"In {key!r}, {parameter.meaning} must be from 0 to {parameter.most:g}, "
            f"as in {near._replace(parameter=parameter.example).key}."
        )
    from mlfast._definitions.suggestions import nearest_keys

    names = [name for name in DEFINITIONS if name not in INDICATORS]
    nearest = nearest_keys(
        key,
        lambda k: [metric.key for name in names for metric in variants(name, [k])],
        lambda text: (found := lookup(text)) and found.name in names,
    )
    raise ValueError(f"There is no metric {key!r}. The nearest keys are {', '.join(nearest)}.")
