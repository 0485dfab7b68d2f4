"""scikit-learn's multi-label metrics on mlfast's kernels, and a scorer for its model selection.

The functions have the signatures, defaults, result types, and error and warning classes of their
namesakes in ``sklearn.metrics``. Multi-label input needs no scikit-learn; binary and multi-class
input is handed to it.
"""

from mlfast.compat.sklearn._rates import (
    f1_score,
    fbeta_score,
    jaccard_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)
from mlfast.compat.sklearn._scorer import scorer
from mlfast.compat.sklearn._scores import (
    average_precision_score,
    coverage_error,
    label_ranking_average_precision_score,
    label_ranking_loss,
    roc_auc_score,
)
from mlfast.compat.sklearn._sets import (
    accuracy_score,
    hamming_loss,
    multilabel_confusion_matrix,
    zero_one_loss,
)

__all__ = [
    "accuracy_score",
    "average_precision_score",
    "coverage_error",
    "f1_score",
    "fbeta_score",
    "hamming_loss",
    "jaccard_score",
    "label_ranking_average_precision_score",
    "label_ranking_loss",
    "multilabel_confusion_matrix",
    "precision_recall_fscore_support",
    "precision_score",
    "recall_score",
    "roc_auc_score",
    "scorer",
    "zero_one_loss",
]
