"""Exact, fast evaluation for multi-label learning."""

import importlib as _importlib
import typing as _typing

# Each name is loaded when first used, so that a program pays only for what it calls.
_NAMES = {
    "_diagnosis.diagnose": "diagnose",
    "_diagnosis.result": "Diagnosis",
    "_evaluation.compare": "compare",
    "_evaluation.describe": "describe",
    "_evaluation.evaluate": "evaluate",
    "_evaluation.evaluator": "Evaluator",
    "_evaluation.optima": "fmax smin",
    "_folds": "IterativeKFold",
    "_hierarchy.graph": "Hierarchy",
    "_inputs.containers": "LabelSets TopK",
    "_metrics.auc": "d_prime pr_auc roc_auc",
    "_metrics.balanced": "balanced_accuracy mcc",
    "_metrics.confusion": "ConfusionCounts",
    "_metrics.hierarchy": "information_accretion",
    "_metrics.indicators": (
        "inverse_propensity label_cardinality label_density label_diversity label_diversity_density"
    ),
    "_metrics.operating_points": "recall_at_precision recall_at_specificity",
    "_metrics.probabilities": "brier ece log_loss miscalibration",
    "_metrics.ranking": "average_precision coverage lwlrap one_error ranking_loss",
    "_metrics.retrieval": (
        "hit_rate_at_k map_at_k ndcg_at_k precision_at_k r_precision r_precision_at_k "
        "recall_at_k reciprocal_rank"
    ),
    "_metrics.sets": (
        "confusion_counts f_score hamming_loss jaccard precision recall specificity subset_accuracy"
    ),
    "_reporting.comparison": "Comparison",
    "_reporting.gate": "Check check",
    "_reporting.report": "Report",
    "_studies.study": "Study summarize",
    "_thresholds.fit": "calibrate",
    "_thresholds.rule": "Rule load_rule",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}

if _typing.TYPE_CHECKING:
    from mlfast._diagnosis.diagnose import diagnose
    from mlfast._diagnosis.result import Diagnosis
    from mlfast._evaluation.compare import compare
    from mlfast._evaluation.describe import describe
    from mlfast._evaluation.evaluate import evaluate
    from mlfast._evaluation.evaluator import Evaluator
    from mlfast._evaluation.optima import fmax, smin
    from mlfast._folds import IterativeKFold
    from mlfast._hierarchy.graph import Hierarchy
    from mlfast._inputs.containers import LabelSets, TopK
    from mlfast._metrics.auc import d_prime, pr_auc, roc_auc
    from mlfast._metrics.balanced import balanced_accuracy, mcc
    from mlfast._metrics.confusion import ConfusionCounts
    from mlfast._metrics.hierarchy import information_accretion
    from mlfast._metrics.indicators import (
        inverse_propensity,
        label_cardinality,
        label_density,
        label_diversity,
        label_diversity_density,
    )
    from mlfast._metrics.operating_points import recall_at_precision, recall_at_specificity
    from mlfast._metrics.probabilities import brier, ece, log_loss, miscalibration
    from mlfast._metrics.ranking import average_precision, coverage, lwlrap, one_error, ranking_loss
    from mlfast._metrics.retrieval import (
        hit_rate_at_k,
        map_at_k,
        ndcg_at_k,
        precision_at_k,
        r_precision,
        r_precision_at_k,
        recall_at_k,
        reciprocal_rank,
    )
    from mlfast._metrics.sets import (
        confusion_counts,
        f_score,
        hamming_loss,
        jaccard,
        precision,
        recall,
        specificity,
        subset_accuracy,
    )
    from mlfast._reporting.comparison import Comparison
    from mlfast._reporting.gate import Check, check
    from mlfast._reporting.report import Report
    from mlfast._studies.study import Study, summarize
    from mlfast._thresholds.fit import calibrate
    from mlfast._thresholds.rule import Rule, load_rule
else:

    def __getattr__(name: str) -> object:
        if name in ("compat", "io", "plot"):
            return _importlib.import_module(f"mlfast.{name}")
        if name not in _MODULES:
            raise AttributeError(f"module 'mlfast' has no attribute {name!r}")
        globals()[name] = getattr(_importlib.import_module(f"mlfast.{_MODULES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES})


__version__ = "0.2.2"

__all__ = [
    "Check",
    "Comparison",
    "ConfusionCounts",
    "Diagnosis",
    "Evaluator",
    "Hierarchy",
    "IterativeKFold",
    "LabelSets",
    "Report",
    "Rule",
    "Study",
    "TopK",
    "average_precision",
    "balanced_accuracy",
    "brier",
    "calibrate",
    "check",
    "compare",
    "confusion_counts",
    "coverage",
    "d_prime",
    "describe",
    "diagnose",
    "ece",
    "evaluate",
    "f_score",
    "fmax",
    "hamming_loss",
    "hit_rate_at_k",
    "information_accretion",
    "inverse_propensity",
    "jaccard",
    "label_cardinality",
    "label_density",
    "label_diversity",
    "label_diversity_density",
    "load_rule",
    "log_loss",
    "lwlrap",
    "map_at_k",
    "mcc",
    "miscalibration",
    "ndcg_at_k",
    "one_error",
    "pr_auc",
    "precision",
    "precision_at_k",
    "r_precision",
    "r_precision_at_k",
    "ranking_loss",
    "recall",
    "recall_at_k",
    "recall_at_precision",
    "recall_at_specificity",
    "reciprocal_rank",
    "roc_auc",
    "smin",
    "specificity",
    "subset_accuracy",
    "summarize",
]
