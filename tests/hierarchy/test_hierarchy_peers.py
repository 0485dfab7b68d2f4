"""Agreement with cafaeval and hiclass."""

from pathlib import Path

import numpy as np
import pytest

import mlfast
from awkward import close
from command import metrics

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")  # in cafaeval


def cafa(folder, obo, predictions, truth, **options):
    """Return cafaeval's table, with a line for each file, namespace and threshold."""
    evaluation = pytest.importorskip("cafaeval.evaluation")
    paths = (str(folder / name) for name in (obo, predictions, truth))
    return evaluation.cafa_eval(*paths, **options)[0]


def best(table, suffix=""):
    """Return its Fmax and Smin, allowing for the one threshold that predicts nothing."""
    f, s, tp, fn = (table[name + suffix] for name in ("f", "s", "tp", "fn"))
    return [f.max(), min(s.min(), (tp + fn).min())]


def ours(folder, obo, scores, truth, *flags):
    long = ["--input-format", "long", "--scores-format", "long", "--missing-rows", "empty"]
    more = ["--hierarchy", folder / obo, "--metrics", "fmax,smin", "--threshold-step", 0.01]
    return list(metrics("evaluate", folder / truth, folder / scores, *long, *more, *flags).values())


def write_contest(folder, seed):
    """Write two namespaces of 30 terms, with other ids, obsolete terms and rows that lack one."""
    rng = np.random.default_rng(seed)
    stanzas = ["format-version: 1.2", "[Term]\nid: T:old\nnamespace: even\nis_obsolete: true"]
    for term in range(60):
        stanzas.append(f"[Term]\nid: T:{term}\nname: t\nnamespace: {['even', 'odd'][term % 2]}")
        stanzas.append(f"alt_id: A:{term}")
        if term > 1:
            stanzas.append(f"is_a: T:{rng.choice(range(term % 2, term, 2))} ! a parent")
            stanzas.append(f"relationship: part_of T:{rng.integers(term)}")
    (folder / "go.obo").write_text("\n".join(stanzas) + "\n")
    (folder / "ia.tsv").write_text(
        "".join(f"T:{term}\t{rng.random() * (term % 7 > 1)}\n" for term in range(60))
    )
    names = [f"T:{term}" for term in range(2, 60)] + [f"A:{term}" for term in range(2, 60, 3)]
    truth, scores = [], []
    for row in range(40):
        relevant = rng.choice([*names, "T:old"], 3, replace=False)
        truth += [f"P{row}\t{name}\n" for name in relevant]
        for name in sorted({*relevant[:2], *rng.choice(names, 8)}) if row % 9 else ():
            hundredths = rng.integers(30, 99) if name in relevant else rng.integers(1, 70)
            scores.append(f"P{row}\t{name}\t0.{hundredths:02}5\n")  # off the grid
    (folder / "truth.tsv").write_text("".join(truth))
    (folder / "scores").mkdir()
    (folder / "scores" / "a.tsv").write_text("".join(scores))


@pytest.mark.parametrize("propagate", ["max", "fill"])
@pytest.mark.parametrize("seed", range(3))
def test_cafaeval_on_random_graphs(tmp_path, seed, propagate):
    write_contest(tmp_path, seed)
    options = {"ia": str(tmp_path / "ia.tsv"), "prop": propagate, "no_orphans": seed == 1}
    table = cafa(tmp_path, "go.obo", "scores", "truth.tsv", **options)
    for namespace in ("even", "odd"):
        theirs = table.loc["a.tsv", namespace]
        job = tmp_path, "go.obo", "scores/a.tsv", "truth.tsv", "--namespace", namespace
        job += "--propagate", propagate, *["--drop-roots"] * (seed == 1)
        close(ours(*job), best(theirs))
        weighted = ours(*job, "--label-weights", tmp_path / "ia.tsv")
        close(weighted, best(theirs, "_w"))


@pytest.mark.parametrize("propagate", ["max", "fill"])
def test_cafaeval_on_its_own_example(tmp_path, propagate):
    example = Path(pytest.importorskip("cafaeval").__file__).parent / "data" / "example"
    obo, truth = example / "IDPO_disorder_function.obo", example / "ground_truth.tsv"
    # Its grid misses some scores of two decimals by a rounding error, so it gets them raised.
    (tmp_path / "raised").mkdir()
    for path in (example / "predictions").iterdir():
        rows = [line.split() for line in path.read_text().splitlines()]
        lines = [
            f"{row} {term} {float(score) + 1e-9 * (float(score) > 0)}\n"
            for row, term, score in rows
        ]
        (tmp_path / "raised" / path.name).write_text("".join(lines))
    terms = mlfast.io.read_hierarchy(obo)
    (tmp_path / "ia.tsv").write_text("".join(f"{t}\t{at % 4}\n" for at, t in enumerate(terms)))
    table = cafa(tmp_path, obo, "raised", truth, prop=propagate, ia=str(tmp_path / "ia.tsv"))
    for name in (f"pred_{number}.tsv" for number in range(1, 6)):
        job = example, obo, f"predictions/{name}", truth, "--propagate", propagate
        theirs = table.loc[name]
        close(ours(*job), best(theirs))
        weighted = ours(*job, "--label-weights", tmp_path / "ia.tsv")
        close(weighted, best(theirs, "_w"))


def test_where_cafaeval_differs():
    example = Path(pytest.importorskip("cafaeval").__file__).parent / "data" / "example"
    obo, truth = "IDPO_disorder_function.obo", "ground_truth.tsv"
    theirs = cafa(example, obo, "predictions", truth).loc["pred_1.tsv"].f.max()
    found, _ = ours(example, obo, "predictions/pred_1.tsv", truth)
    assert (round(theirs, 6), round(found, 6)) == (0.517120, 0.540941)


@pytest.mark.filterwarnings("ignore:F-score is ill-defined")
def test_hiclass():
    hiclass = pytest.importorskip("hiclass.metrics")
    rng = np.random.default_rng(0)
    parents = {f"n{node}": f"n{rng.integers(node)}" if node > 2 else None for node in range(30)}
    names = list(parents)

    def path(label):
        return [*path(parents[label]), label] if label else []

    truth, pred = (rng.choice(names, (50, 3)).tolist() for _ in "ab")
    report = mlfast.evaluate(
        mlfast.LabelSets(truth, names), y_pred=mlfast.LabelSets(pred, names), hierarchy=parents
    )
    paths = [
        np.array([[(path(label) + [""] * 30)[:30] for label in row] for row in rows])
        for rows in (truth, pred)
    ]
    for name in ("precision", "recall", "f1"):
        close(report[f"{name}_micro"], getattr(hiclass, name)(*paths, average="micro"))
        close(report[f"{name}_samples"], getattr(hiclass, name)(*paths, average="macro"))
