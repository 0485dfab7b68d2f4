"""From data sets through folds and three classifiers to a paper's table and diagram.

python examples/study.py   # needs scikit-learn and Matplotlib; writes study.tex and study.pdf
"""

from pathlib import Path

from sklearn.datasets import make_multilabel_classification
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier

import mlfast
from mlfast import plot

METRICS = ["f1_macro", "ranking_loss"]
MODELS = {
    "logistic": LogisticRegression(max_iter=1000),
    "naive Bayes": MultinomialNB(),
    "k-NN": KNeighborsClassifier(),
}


def data_sets():
    """Yield made-up data sets. The tests need several: folds of one are not independent."""
    for n_labels in range(4, 10):
        features, y_true = make_multilabel_classification(
            300, 40, n_classes=n_labels, allow_unlabeled=False, random_state=0
        )
        yield f"{n_labels} labels", features, y_true


def cross_validate(classifier, features, y_true):
    for train, test in mlfast.IterativeKFold(3).split(features, y_true):
        model = OneVsRestClassifier(classifier).fit(features[train], y_true[train])
        y_score = model.predict_proba(features[test])
        # k-NN has few distinct scores, and the default rule would count each tie against it.
        yield mlfast.evaluate(y_true[test], y_score, metrics=METRICS, ties="expected")


def main():
    results = {
        name: {model: list(cross_validate(MODELS[model], features, y_true)) for model in MODELS}
        for name, features, y_true in data_sets()
    }
    study = mlfast.summarize(results)
    print(study)
    Path("study.tex").write_text(study.to_latex(percent=True), encoding="utf-8")
    plot.critical_difference(study, "f1_macro").figure.savefig("study.pdf")


if __name__ == "__main__":
    main()
