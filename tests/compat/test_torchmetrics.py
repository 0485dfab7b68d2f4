"""`Metrics`, under torchmetrics and Lightning themselves."""

import copy
import io
import re
import sys
from datetime import timedelta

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
    close(list(map(float, values.values())), list(expected.values()))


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


def one_of_two_processes(rank, meeting_point):
    dist = torch.distributed
    dist.init_process_group("gloo", meeting_point, timedelta(seconds=60), world_size=2, rank=rank)
    metrics = Metrics(KEYS, compute_with_cache=False)
    for split in (0, 60, 25):
        rows, evaluator = slice(split, 60) if rank else slice(split), mlfast.Evaluator(metrics=KEYS)
        metrics.reset()
        if len(Y[rows]):
            metrics.update(S[rows], Y[rows])
            evaluator.update(Y[rows], S[rows])
        for _ in range(2):  # the first merge has left this process's rows as they were
            check(metrics.compute())
        gathered = [None, None]
        dist.all_gather_object(gathered, evaluator)
        check(gathered[0].merge(gathered[1]).compute().flat())
    dist.destroy_process_group()


@pytest.mark.skipif(sys.platform != "linux", reason="forks, to spare importing PyTorch again")
@pytest.mark.filterwarnings("ignore:The ``compute`` method", "ignore:.*use of fork")
def test_processes_merge_exactly_even_if_one_saw_no_rows(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    arguments = ((tmp_path / "meeting").as_uri(),)
    torch.multiprocessing.start_processes(one_of_two_processes, arguments, 2, start_method="fork")


def test_a_call_with_no_rows_adds_nothing():
    metrics, expected = Metrics(KEYS), Metrics(KEYS)(S, Y)
    assert metrics(S[:0], Y[:0]) is None
    metrics.update(S, Y)
    assert metrics.compute() == expected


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
