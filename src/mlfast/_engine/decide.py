"""From scores to predicted cells, by a user's thresholds or a fitted rule."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from mlfast._inputs.adapt import as_vector
from mlfast._inputs.cells import Cells
from mlfast._inputs.dataset import Dataset
from mlfast._inputs.scores import ScoreReader, Scores
from mlfast._kernels import Floats
from mlfast._messages import Message, option

Decide: TypeAlias = Callable[[Scores], Cells]


class Above:
    """Predicts the cells above one cut, or above their label's."""

    def __init__(self, cuts: Floats) -> None:
        self.cuts = cuts

    def __call__(self, scores: Scores) -> Cells:
        return scores.above(self.cuts)


class Decider(ABC):
    """What evaluation needs of a fitted rule."""

    @property
    @abstractmethod
    def label_names(self) -> tuple[str, ...] | None:
        """The names of the labels that it was fitted on."""

    @abstractmethod
    def _bind(self, dataset: Dataset) -> Decide:
        """Check that the rule fits these labels, and return what predicts for a block.

        That may be handed NaN, for which the block is refused afterwards, and must not crash.
        """

    @abstractmethod
    def _document(self) -> dict[str, Any]:
        """Return the rule as strict JSON data."""


Threshold: TypeAlias = Floats | Decider
_NOT_NUMBERS = (str, bytes, dict, bool, os.PathLike)


def check_threshold(threshold: Any, logits: bool = False) -> Threshold:
    if isinstance(threshold, Decider):
        return threshold
    if threshold is None or callable(threshold) or isinstance(threshold, _NOT_NUMBERS):
        raise TypeError(
            f"threshold must be a number, one number per label, or a rule; got {threshold!r:.80}. "
            "A saved rule is read with mlfast.load_rule."
        )
    cuts = as_vector(threshold, "threshold")
    if cuts.ndim > 1:
        raise ValueError(f"threshold has shape {cuts.shape}. Give a number, or one per label.")
    if np.isnan(cuts).any():
        raise ValueError("threshold holds NaN. Use inf for a label that is never to be predicted.")
    if logits and (outside := cuts[np.isfinite(cuts) & ((cuts < 0) | (cuts > 1))]).size:
        raise ValueError(
            Message(
                f"With {option('logits', True)} a threshold is a probability, from 0 to 1; got "
                f"{outside[0]:g}. A logit of 0 is {option('threshold', 0.5)}."
            )
        )
    return cuts.copy()


def as_cuts(thresholds: Floats, scores: ScoreReader, logits: bool, inclusive: bool) -> Floats:
    """Return what the blocks' scores must be above, under a user's thresholds."""
    if logits:
        scores.require_floats("logits=True")
        probabilities = thresholds.clip(0, 1)
        with np.errstate(divide="ignore"):  # nobody typed these, so they are not rounded
            cuts = np.asarray(np.log(probabilities / (1 - probabilities)))
    else:
        cuts = scores.cuts(thresholds)
    if not inclusive:
        return cuts
    scores.require_floats("A threshold under this convention")
    with np.errstate(under="ignore"):
        return np.asarray(np.nextafter(cuts, -np.inf, dtype=np.float64))


def bind(
    threshold: Threshold, dataset: Dataset, logits: bool = False, inclusive: bool = False
) -> Decide:
    """Return what predicts for the blocks of a data set that has scores.

    With `inclusive`, a score equal to a user's threshold is predicted too.
    """
    if isinstance(threshold, Decider):
        return threshold._bind(dataset)
    if threshold.ndim and len(threshold) != dataset.n_labels:
        raise ValueError(
            f"threshold has {len(threshold)} numbers for {dataset.n_labels} labels. "
            "Give one number, or one per label."
        )
    assert dataset.scores is not None
    cuts = as_cuts(threshold, dataset.scores, logits, inclusive)
    return Above(cuts)
