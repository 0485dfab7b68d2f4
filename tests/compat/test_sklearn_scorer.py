"""`scorer` with real estimators and scikit-learn's model selection."""

import pickle

import numpy as np
import pytest
import sklearn
from sklearn import metrics as sk
from sklearn.datasets import make_multilabel_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import mlfast
from awkward import close
from mlfast.compat.sklearn import f1_score, scorer

X, Y = make_multilabel_classification(120, n_classes=4, allow_unlabeled=False, random_state=0)
X = StandardScaler().fit_transform(X)
WEIGHTS = np.random.default_rng(0).random(120)
LINEAR = OneVsRestClassifier(LogisticRegression())
FOREST = RandomForestClassifier(5, max_depth=3, random_state=0)
SCORING = {"f1": scorer("f1_micro"), "loss": scorer("ranking_loss", undefined=0)}
EXPECTED = {
    "f1": sk.make_scorer(sk.f1_score, average="micro"),
    "loss": sk.make_scorer(
        sk.label_ranking_loss,
        greater_is_better=False,
        response_method=("predict_proba", "decision_function"),
    ),
}


@pytest.fixture(scope="module")
def model():
    return sklearn.clone(LINEAR).fit(X[:60], Y[:60])


def test_every_key_has_its_value_and_its_sign(model):
    gains = mlfast.inverse_propensity(Y)
    report = mlfast.evaluate(
        Y, model.predict_proba(X), y_pred=model.predict(X), k=2, inverse_propensity=gains
    )
    losses = {"coverage", "ranking_loss", "one_error", "hamming_loss"}
    assert losses < set(report)
    for key, value in report.items():
        score = pickle.loads(pickle.dumps(scorer(key, inverse_propensity=gains)))(model, X, Y)
        assert type(score) is float
        close(score, -value if key in losses else value)


@pytest.mark.parametrize(
    "estimator",
    [
        LINEAR,
        FOREST,
        RidgeClassifier(),
        MultiOutputClassifier(LogisticRegression()),
        ClassifierChain(LogisticRegression()),
        make_pipeline(StandardScaler(), KNeighborsClassifier()),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
@pytest.mark.filterwarnings("ignore:Tied scores")
def test_cross_validate_in_two_processes(estimator):
    scoring = SCORING | {f"their_{name}": theirs for name, theirs in EXPECTED.items()}
    scoring["drop_in"] = sk.make_scorer(f1_score, average="micro")
    result = cross_validate(estimator, X, Y, scoring=scoring, cv=2, n_jobs=2, error_score="raise")
    for name in SCORING:
        close(result[f"test_{name}"], result[f"test_their_{name}"])
    close(result["test_drop_in"], result["test_f1"])


@pytest.mark.filterwarnings("ignore:Tied scores")
def test_grid_search_picks_the_smallest_loss_and_pickles():
    grid = {"n_neighbors": [1, 9, 80]}
    ours, theirs = (
        GridSearchCV(KNeighborsClassifier(), grid, scoring=scoring["loss"], cv=3, n_jobs=2).fit(
            X, Y
        )
        for scoring in (SCORING, EXPECTED)
    )
    assert ours.best_params_ == {"n_neighbors": 9}
    close(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    close(pickle.loads(pickle.dumps(ours)).score(X, Y), theirs.score(X, Y))


def test_a_search_passes_weights_as_to_its_own_scorers():
    ours, theirs = (
        GridSearchCV(FOREST, {}, scoring=scoring, refit=False, cv=2).fit(
            X, Y, sample_weight=WEIGHTS
        )
        for scoring in (SCORING, EXPECTED)
    )
    for name in SCORING:
        close(ours.cv_results_[f"mean_test_{name}"], theirs.cv_results_[f"mean_test_{name}"])


def test_metadata_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        forest = sklearn.clone(FOREST).set_fit_request(sample_weight=False)
        scoring = {
            "ours": scorer("f1_micro").set_score_request(sample_weight=True),
            "theirs": sk.get_scorer("f1_micro").set_score_request(sample_weight=True),
            "plain": scorer("f1_micro").set_score_request(sample_weight=False),
        }
        result = cross_validate(forest, X, Y, scoring=scoring, params={"sample_weight": WEIGHTS})
    close(result["test_ours"], result["test_theirs"])
    assert (result["test_ours"] != result["test_plain"]).all()


@pytest.mark.parametrize("irrelevant", [0, -1])
@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeClassifier(),
        make_pipeline(StandardScaler(), KNeighborsClassifier(1)),
        MultiOutputClassifier(DecisionTreeClassifier()),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_classes_settle_labels_that_training_saw_in_one_state(estimator, irrelevant):
    y_true = np.where([[0, 1, 0], [0, 1, 1]], 1, irrelevant)
    rows = [[0.0], [1.0]]
    fitted = estimator.fit(rows, y_true)
    assert [entry.shape[1] for entry in fitted.predict_proba(rows)] == [1, 1, 2]
    assert scorer("roc_auc_micro")(fitted, rows, y_true) == 1
    assert scorer("subset_accuracy", threshold=0.5)(fitted, rows, y_true) == 1


def test_thresholds_and_response_methods(model):
    for options, scores in [
        ({}, model.predict_proba(X)),
        ({"response_method": "decision_function"}, model.decision_function(X)),
    ]:
        expected = sk.f1_score(Y, scores > 0.2, average="macro")
        close(scorer("f1_macro", threshold=0.2, **options)(model, X, Y), expected)
    regressor = Ridge().fit(X, Y)
    close(
        scorer("roc_auc_macro", response_method="predict")(regressor, X, Y),
        sk.roc_auc_score(Y, regressor.predict(X)),
    )
    with pytest.raises(TypeError, match="predict_proba or decision_function, which Ridge lacks"):
        scorer("roc_auc_macro")(regressor, X, Y)


def test_options_reach_the_metric():
    fitted = KNeighborsClassifier(2).fit(X[:60], Y[:60])
    y_true = np.where(X[:, :4] > 1, -100, Y)
    options = {"ties": "best", "undefined": 1, "ignore": -100}
    expected = mlfast.one_error(y_true, fitted.predict_proba(X), **options)
    close(scorer("one_error", **options)(fitted, X, y_true), -expected)


@pytest.mark.parametrize(
    ("key", "options", "message"),
    [
        ("f1", {}, "nearest keys are f1_"),
        ("ps_ndcg@3", {}, "needs inverse_propensity"),
        ("coverage", {"ties": "random"}, "ties must be"),
        ("hierarchy_violations", {}, "needs a hierarchy"),
        ("log_loss", {"logits": True, "response_method": "predict_proba"}, "not logits"),
        ("coverage", {"workers": 0}, "workers"),
        ("coverage", {"threshold": 0.3}, "no threshold"),
        ("coverage", {"response_method": "transform"}, "response_method must be"),
        ("f1_macro", {"threshold": np.nan}, "holds NaN"),
        ("f1_macro", {"response_method": "predict_proba"}, "where to cut"),
    ],
)
def test_bad_options_are_refused_before_any_fitting(key, options, message):
    with pytest.raises(ValueError, match=message):
        scorer(key, **options)


def test_ties_that_decide_much_are_pointed_out_once():
    model, loss = KNeighborsClassifier(3).fit(X[:80], Y[:80]), scorer("ranking_loss")
    with pytest.warns(UserWarning, match="Tied scores decide much of ranking_loss") as caught:
        values = [loss(model, X[80:], Y[80:]) for _ in range(2)]
    assert len(caught) == 1
    assert scorer("ranking_loss", ties="expected")(model, X[80:], Y[80:]) > values[0] + 0.01
    assert scorer("ranking_loss", ties="worst")(model, X[80:], Y[80:]) == values[1]
