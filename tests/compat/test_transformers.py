"""`compute_metrics`, under a real Trainer."""

from types import SimpleNamespace

import numpy as np
import pytest

import mlfast
from awkward import plain
from mlfast.compat.transformers import compute_metrics

KEYS = ["f1_macro", "pr_auc_macro", "precision@1", "log_loss"]
Y, S = plain(40, 4, density=0.5)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("in_batches", [False, True])
def test_a_trainer_whose_model_returns_a_tuple(tmp_path, in_batches):
    torch = pytest.importorskip("torch")
    pytest.importorskip("accelerate")
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "vocab_size": 20}
    config = transformers.BertConfig(
        **sizes,
        num_attention_heads=1,
        num_labels=4,
        output_hidden_states=True,
        initializer_range=1.0,
    )
    model = transformers.BertForSequenceClassification(config).eval()
    tokens, labels = torch.randint(20, (40, 5)), torch.from_numpy(Y).float()
    arguments = transformers.TrainingArguments(
        tmp_path, batch_eval_metrics=in_batches, per_device_eval_batch_size=16, report_to=[]
    )
    trainer = transformers.Trainer(model, arguments, compute_metrics=compute_metrics(KEYS))
    rows = [{"input_ids": own, "labels": label} for own, label in zip(tokens, labels, strict=True)]
    expected = mlfast.evaluate(Y, model(tokens).logits.double().sigmoid(), metrics=KEYS)
    for _ in range(2):
        found = trainer.evaluate(rows)
        for key, value in expected.flat("eval_").items():
            assert found[key] == pytest.approx(value, rel=1e-5)
        assert trainer.compute_metrics.report.settings["n_samples"] == 40


def test_each_kind_of_note_is_a_warning_once():
    compute = compute_metrics(["coverage"], logits=False)
    with pytest.warns(UserWarning, match="where nothing is relevant") as caught:
        for n_empty in (10, 20):
            compute(
                SimpleNamespace(predictions=S, label_ids=Y * (np.arange(40) >= n_empty)[:, None])
            )
    assert len(caught) == 1


def test_a_refused_batch_leaves_no_rows_for_the_next_evaluation():
    compute = compute_metrics(["hamming_loss"])
    compute(SimpleNamespace(predictions=S, label_ids=Y), compute_result=False)
    with pytest.raises(ValueError, match="None of the model's outputs"):
        compute(SimpleNamespace(predictions=(S[:, :2], S.T), label_ids=Y))
    with pytest.raises(ValueError, match="2 sets of labels"):
        compute(SimpleNamespace(predictions=S, label_ids=(Y, Y)))
    outputs = {"loss": 0.3, "logits": Y - 0.5}
    assert compute(SimpleNamespace(predictions=outputs, label_ids=(Y,))) == {"hamming_loss": 0}
