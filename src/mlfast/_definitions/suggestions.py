"""From what people type to the keys that they probably mean."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from difflib import get_close_matches

_DEPTH = re.compile(r"_?(?:@|(?<=[a-z0-9])_?at)_?([1-9][0-9]{0,17}|k)$")
_AVERAGE = re.compile(r"(?<![a-z])(micro|macro|weighted|samples)(?![a-z])")

# What papers and other tools call our keys, in lower case and without separators. A key that ends
# in _ stands for each average, and one that ends in @ takes the depth that was typed.
# fmt: off
_KNOWN_AS = {
    "map cmap meanaverageprecision": "pr_auc_macro average_precision map@",
    "ap avgprec averageprecisionscore": "average_precision pr_auc_macro",
    "lrap labelrankingaverageprecision labelrankingaverageprecisionscore": "average_precision",
    "auc": "roc_auc_macro roc_auc_micro pr_auc_macro",
    "auroc aucroc roc rocaucscore": "roc_auc_macro roc_auc_micro roc_auc_weighted",
    "auprc aupr aucpr": "pr_auc_macro pr_auc_micro pr_auc_weighted",
    "mrr": "reciprocal_rank",
    "exactmatch em emr": "subset_accuracy",
    "accuracy acc accuracyscore": "subset_accuracy jaccard_samples hamming_loss",
    "hl hammingdistance": "hamming_loss",
    "rl rankloss labelrankingloss": "ranking_loss",
    "coverageerror": "coverage",
    "cp": "precision_macro", "cr": "recall_macro", "cf1": "f1_macro_of_means f1_macro",
    "op": "precision_micro", "or": "recall_micro", "of1 mif1": "f1_micro",
    "maf1": "f1_macro", "ebf1": "f1_samples f1_samples_of_means",
    "f f1 f1score fscore fmeasure dice": "f1_", "fbeta fbetascore f2score": "f2_",
    "p precisionscore ppv": "precision_", "r recallscore sensitivity tpr": "recall_",
    "tnr": "specificity_", "iou jaccardindex jaccardscore": "jaccard_",
    "matthews matthewscorrcoef": "mcc_",
    "bce crossentropy nll": "log_loss", "brierscore brierscoreloss": "brier",
    "p@ prec@": "precision@", "r@ rec@": "recall@", "rp@ rprec@": "r_precision@",
    "ap@ apk@ mapk@ meanaverageprecision@": "map@", "n@": "ndcg@",
    "hr@ hit@ hits@ success@": "hit_rate@", "c@ coverage@": "labels_hit@",
    "psp@": "ps_precision@", "psr@": "ps_recall@", "psn@": "ps_ndcg@",
    "f1@": "f1_micro@ f1_macro@", "cp@": "precision_macro@", "cr@": "recall_macro@",
    "op@": "precision_micro@", "or@": "recall_micro@", "of1@": "f1_micro@",
    "cf1@": "f1_macro@",
}
# fmt: on
_MEANINGS = {name: keys.split() for names, keys in _KNOWN_AS.items() for name in names.split()}


def nearest_keys(
    typed: str, keys_at: Callable[[int], Sequence[str]], is_key: Callable[[str], object]
) -> list[str]:
    """Return the likeliest keys first. `keys_at` lists all of them at a depth."""
    text = re.sub(r"[\s_-]+", "_", typed.strip().lower())[:100]
    depth, average = _DEPTH.search(text), _AVERAGE.search(text)
    k = int(depth[1]) if depth and depth[1] != "k" else 5
    name = _AVERAGE.sub("", _DEPTH.sub("", text)).strip("_")
    ending, at = f"_{average[1]}" if average else "", f"@{k}" if depth else ""
    if is_key(reordered := name + ending + at):
        return [reordered]

    keys, squeezed = keys_at(k), name.replace("_", "") + at[:1]
    known = _MEANINGS.get(squeezed, [])
    if average:  # such as "micro AP"
        known = [*(_AVERAGE.sub(average[1], one) for one in known), *known]
    found = [key for one in known for key in keys if _stands_for(one, key)]
    if depth and average:  # such as "macro P@5"
        found += [key for one in known if (key := one.replace("@", ending + at)) in keys]
    found = found or [key for key in keys if key.replace("_", "").startswith(squeezed)]
    found = [key for key in found if ending in key] or found
    if is_key(with_average := f"{name}_macro") and not (found or depth):  # such as "F0.5"
        found = [with_average]
    return list(dict.fromkeys(found))[:5] or get_close_matches(text, keys, n=3, cutoff=0)


def _stands_for(entry: str, key: str) -> bool:
    if entry.endswith("_"):
        return _AVERAGE.fullmatch(key.removeprefix(entry)) is not None
    return key.startswith(entry) if entry.endswith("@") else key == entry
