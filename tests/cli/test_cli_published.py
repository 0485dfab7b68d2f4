"""The command line gives the figures that others recorded for real files."""

import csv
from pathlib import Path

import numpy as np
import pytest

from command import document, metrics, output

KEYS = ("n_samples", "n_labels", "cardinality", "density", "diversity", "mean_ir", "scumble")
YEAST = "libsvm/yeast_train.txt.gz", "libsvm/yeast_test.txt"
DELICIOUS = "xmc/delicious_train.txt.gz", "xmc/delicious_test.txt"
GO_EMOTIONS = "goemotions/test.tsv --column 1 --labels goemotions/labels.txt"
INDICATORS = {
    "mulan/emotions.arff": (593, 6, 1.868465, 0.311411, 27, 1.478068, 0.010952),
    "mulan/medical.arff": (978, 45, 1.245399, 0.027676, 94, 89.501361, 0.047056),
    "mulan/flags.arff": (194, 7, 3.391753, 0.484536, 54, 2.254709, 0.060586),
    "meka/Music.arff": (592, 6, 1.869932, 0.311655, 27, 1.479637, 0.011012),
    " ".join(YEAST): (2417, 14, 4.237071, 0.302648, 198, 7.196811, 0.104359),
    YEAST[0]: (1500, 14, 4.228000, 0.302000, 164, 7.273607, 0.105097),
    YEAST[1]: (917, 14, 4.251908, 0.303708, 140, 7.136357, 0.103077),
    " ".join(DELICIOUS): (16105, 983, 19.019994, 0.019349, 15806, 71.133810, 0.531973),
    DELICIOUS[0]: (12920, 983, 19.035372, 0.019365, 12704, 72.067395, 0.533358),
    DELICIOUS[1]: (3185, 983, 18.957614, 0.019285, 3160, 74.429155, 0.524636),
    GO_EMOTIONS: (5427, 28, 1.166206, 0.041650, 275, 34.167648, 0.021048),
    "ecg/gold_standard.csv": (827, 6, 0.191052, 0.031842, 14, 1.633609, 0.000304),
}
# In the same order: the sets seen once, SCUMBLE's variation, and the rows with no label.
LESSER = [
    (4, 1.264560, 0), (33, 3.043226, 0), (24, 1.103306, 0), (4, 1.263328, 0),
    (77, 1.064476, 0), (63, 1.067323, 0), (62, 1.062756, 0), (15642, 0.232405, 14),
    (12588, 0.232532, 13), (3145, 0.242399, 1), (113, 3.888729, 0), (5, 15.851205, 681),
]  # fmt: skip
ECG_CUTS = "0.124,0.07,0.05,0.278,0.390,0.174"


@pytest.fixture(autouse=True)
def _beside_the_data(data, monkeypatch):
    monkeypatch.chdir(data)


def rows(path):
    return list(csv.reader(Path(path).read_text(encoding="utf-8").splitlines()))


def recorded(path):
    names, values = rows(path)
    return {name.split(" (")[0]: value for name, value in zip(names, values, strict=True)}


@pytest.mark.parametrize("files", INDICATORS)
def test_indicators(files):
    report = document(f"describe {files}")
    found = report["metrics"]
    assert 0 not in report["per_label"]["support"]
    assert [found[key] for key in KEYS] == pytest.approx(INDICATORS[files], abs=5e-7, rel=0)
    assert found["diversity_density"] == found["diversity"] / found["n_samples"]
    once, variation, empty = LESSER[list(INDICATORS).index(files)]
    notes = " ".join(report["notes"])
    assert f"seen once: {once}." in notes
    assert f"variation of {variation:.6f}." in notes
    assert f"no label: {empty}." in notes


@pytest.mark.parametrize(
    ("name", "mean_ir", "scumble"),
    [
        ("emotions", 1.478068459752421, 0.010952381930699077),
        ("medical", 89.50136135813315, 0.04705599490203502),
        ("flags", 2.2547085986420625, 0.06058576106248724),
    ],
)
def test_every_digit_of_mldr(name, mean_ir, scumble):
    found = metrics(f"describe mulan/{name}.arff --labels mulan/{name}.xml")
    assert [found["mean_ir"], found["scumble"]] == pytest.approx([mean_ir, scumble], rel=1e-12)


@pytest.mark.parametrize(
    ("file", "count"), [(DELICIOUS[0], 13), (DELICIOUS[1], 1), ("ecg/gold_standard.csv", 681)]
)
def test_rows_without_a_label(file, count):
    notes = document(f"evaluate {file} --pred {file} --metrics recall_samples")["notes"]
    assert notes[0].startswith(f"{count} row") and "nothing is relevant" in notes[0]


def test_label_counts():
    table = document(f"describe {GO_EMOTIONS}")["per_label"]
    counts = "504 264 198 320 351 135 153 284 83 151 267 123 37 103 78 352 6 161 238 23 186 16 145"
    assert table["support"] == list(map(int, f"{counts} 11 56 156 141 1787".split()))
    assert table["label"] == Path("goemotions/labels.txt").read_text().split()
    support = document("describe", *DELICIOUS)["per_label"]["support"]
    assert sum(support) / len(support) == pytest.approx(311.614, abs=5e-4)


@pytest.mark.parametrize(
    ("reader", "model"),
    [
        ("DNN", f"ecg/model_1.npy --threshold {ECG_CUTS}"),
        ("DNN", "--pred ecg/dnn.csv"),
        ("cardio.", "--pred ecg/cardiology_residents.csv"),
    ],
)
def test_ecg_table(reader, model):
    text = output(f"evaluate ecg/gold_standard.csv {model} --per-label --format csv")
    found = {row["label"]: row for row in csv.DictReader(text.splitlines())}
    measures, readers, *published = rows("ecg/scores.csv")
    pairs = [
        (round(float(found[row[0]][measure.split()[0].lower()]), 3), float(cell))
        for row in published
        for measure, who, cell in zip(measures, readers, row, strict=True)
        if who == reader
    ]
    assert len(pairs) == 24
    assert [ours for ours, _ in pairs] == [theirs for _, theirs in pairs]


def test_ecg_areas():
    keys = "pr_auc_micro,pr_auc_macro,roc_auc_micro,roc_auc_macro"
    found = metrics(f"evaluate ecg/gold_standard.csv ecg/model_1.npy --metrics {keys}")
    assert list(found.values()) == pytest.approx([0.953809, 0.944134, 0.998473, 0.998188], abs=5e-7)


def test_boomer_rankings():
    line = "evaluate boomer-scores/truth.csv boomer-scores/scores.csv"
    printed = [row.split()[:2] for row in output(f"{line} --digits 6").splitlines()]
    assert ["coverage", "1.693878"] in printed
    assert ["average_precision", "0.831831"] in printed
    assert ["ranking_loss", "0.137132"] in printed

    theirs, found = recorded("boomer-scores/evaluation_test.csv"), metrics(line)
    ours = {
        "Coverage Error": found["coverage"] + 1,
        "Label Ranking Average Precision": found["average_precision"],
        "Ranking Loss": found["ranking_loss"],
    }
    gains = metrics(f"{line} --ties expected --metrics ndcg@k -k 1 2 3 5 8")
    ours |= {key.upper(): 100 * value for key, value in gains.items()} | {
        "NDCG": 100 * gains["ndcg@8"]
    }
    # DCG has no key, but it follows from the mean number of hits down to each rank.
    precisions = metrics(f"{line} --ties expected --metrics precision@k -k 1,2,3,4,5,6")
    hits = np.diff(np.arange(1, 7) * list(precisions.values()), prepend=0)
    dcg = np.cumsum(hits / np.log2(np.arange(2, 8)))
    ours |= {f"DCG@{k}": dcg[k - 1] for k in (1, 2, 3, 5)} | {"DCG": dcg[-1]}
    assert ours == pytest.approx({name: float(theirs[name]) for name in ours}, rel=1e-12)


def test_testbed_predictions():
    folder = "testbed-emotions"
    found = metrics(
        f"evaluate {folder}/ground_truth_test.arff --pred {folder}/predictions_test.arff "
        "--undefined 1"
    )
    ours = {
        f"{title} {name}": found[f"{name.lower()}_{average}"]
        for title, average in [("Example-wise", "samples"), ("Macro", "macro"), ("Micro", "micro")]
        for name in ("F1", "Jaccard", "Precision", "Recall")
    } | {"Hamming Loss": found["hamming_loss"], "Subset Accuracy": found["subset_accuracy"]}
    theirs = recorded(f"{folder}/evaluation_test.csv")
    assert ours == pytest.approx({name: float(theirs[name]) / 100 for name in ours}, rel=1e-12)

    found = metrics(f"describe {folder}/predictions_test.arff")
    ours = {
        "Distinct Label Vectors": found["diversity"],
        "Label Cardinality": found["cardinality"],
        "Label Imbalance Ratio": found["mean_ir"],
        "Output Density": 100 * found["density"],
        "Outputs": found["n_labels"],
    }
    theirs = recorded(f"{folder}/prediction_characteristics_test.csv")
    assert ours == pytest.approx({name: float(theirs[name]) for name in ours}, rel=1e-12)
