"""`Metrics`, under torchmetrics and Lightning themselves."""

import copy
import io
import re

import pytest

import mlfast
from awkward import close, plain
from command import example

torch = pytest.importorskip("torch")
torchmetrics = pytest.importorskip("torchmetrics")

from mlfast.compat.torchmetrics import Metrics  # noqa: E402

Y, S = map(torch.from_numpy, plain(60, 5))
KEYS = ["pr_auc_macro", "f1_micro", "ndcg@2"]


def check(values, rows=slice(None)):
    expected = mlfast.evaluate(Y[rows], S[rows], metrics=KEYS).flat()
    assert list(values) == list(expected)
    close([value.item() for value in values.values()], list(expected.values()))


def test_calling_it_gives_the_batch_and_adds_it():
    metrics = Metrics(KEYS)
    for rows in (slice(30), slice(30, 60)):
        check(metrics(S[rows], Y[rows]), rows)
    metrics.update(S[:0], Y[:0])
    check(metrics.compute())
    metrics.reset()
    metrics.update(S[:20], Y[:20])
    check(metrics.compute(), slice(20))


def test_it_agrees_with_its_neighbours_in_a_collection():
    theirs = torchmetrics.classification.MultilabelAveragePrecision(5)
    ours = {"ours": Metrics("pr_auc_macro"), "other": Metrics("f1_macro", threshold=0.3)}
    collection = torchmetrics.MetricCollection({"theirs": theirs, **ours}).clone()
    for rows in (slice(30), slice(30, 60)):
        collection.update(S[rows], Y[rows])
    values = collection.compute()
    close(values["ours"].item(), values["theirs"].item(), 1e-6)
    close(values["other"].item(), mlfast.f_score(Y, S > 0.3, average="macro"))


@pytest.mark.filterwarnings("ignore:The ``compute`` method")
@pytest.mark.parametrize("own", [0, 25])
def test_processes_merge_exactly_even_if_one_saw_no_rows(own):
    other, idle = Metrics(KEYS), Metrics(KEYS)
    other.update(S[own:], Y[own:])
    metrics = Metrics(
        KEYS,
        dist_sync_fn=lambda state, group: [state, other._packed(), idle._packed()],
        distributed_available_fn=lambda: True,
        compute_with_cache=False,
    )
    if own:
        metrics.update(S[:own], Y[:own])
    for _ in range(2):  # the first merge has left this process's rows as they were
        check(metrics.compute())


def test_it_survives_a_checkpoint():
    model, file = torch.nn.ModuleDict({"metrics": Metrics(KEYS)}), io.BytesIO()
    assert not model.state_dict()
    revived = copy.deepcopy(model)
    model["metrics"].update(S[:30], Y[:30])
    torch.save(model.state_dict(), file)
    file.seek(0)
    revived.load_state_dict(torch.load(file, weights_only=True))
    for one in (revived, copy.deepcopy(model)):
        one["metrics"].update(S[30:], Y[30:])
        check(one["metrics"].compute())
    model["metrics"].persistent(False)
    assert not model.state_dict()


def test_logits_are_not_guessed_but_pointed_out():
    with pytest.warns(UserWarning, match="logits"):
        Metrics("f1_micro")(S.logit(), Y)
    assert Metrics("f1_micro", logits=True)(S.logit(), Y) == Metrics("f1_micro")(S, Y)


def test_lightning_on_two_processes():
    pytest.importorskip("lightning")
    printed = example("lightning_validation.py")
    assert len(set(re.search(r"mAP (\S+); in one process (\S+)", printed).groups())) == 1
    assert "400 rows in the last epoch" in printed
