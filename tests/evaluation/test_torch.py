"""PyTorch tensors, and the examples that use them."""

import io

import numpy as np
import pytest

import mlfast
from awkward import plain, same_report, sparse
from command import example
from mlfast._inputs.adapt import as_source
from mlfast._inputs.dense import DeviceTensor

torch = pytest.importorskip("torch")

Y, S = map(torch.from_numpy, plain(50, 9))
DTYPES = [torch.bfloat16, torch.float16, torch.float32, torch.float64]


@pytest.mark.parametrize("dtype", DTYPES)
def test_tensors_with_gradients_are_read_in_place(dtype):
    y_score = S.to(dtype, copy=True).requires_grad_()
    weights = torch.arange(50).to(dtype).requires_grad_()
    expected = mlfast.evaluate(
        Y.numpy(), y_score.detach().double().numpy(), sample_weight=range(50)
    )
    for scores in (y_score, y_score.T.contiguous().T, list(y_score)):
        same_report(mlfast.evaluate(Y.to(dtype), scores, sample_weight=weights), expected)
    assert as_source(y_score, "y_score").array.ctypes.data == y_score.data_ptr()


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_path_for_devices_fetches_blocks(small_blocks, dtype):
    y_score = S.to(dtype)
    same_report(
        mlfast.evaluate(DeviceTensor(Y), DeviceTensor(y_score)), mlfast.evaluate(Y, y_score)
    )


def test_every_bfloat16_is_widened_exactly():
    values = torch.arange(-(2**15), 2**15).short().view(torch.bfloat16)[:, None]
    source = as_source(values, "y_score")
    np.testing.assert_array_equal(source.widen(source.array), values.float().numpy())


@pytest.mark.filterwarnings("ignore:Sparse")
def test_sparse_tensors_and_top_k():
    top = S.bfloat16().topk(3)
    stored = torch.full(S.shape, torch.nan, dtype=torch.bfloat16).scatter(
        1, top.indices, top.values
    )
    expected = mlfast.evaluate(Y, sparse(stored.float().numpy()))
    zeroed = stored.nan_to_num()
    for y_score in (
        mlfast.TopK(top.indices, top.values, n_labels=9),
        zeroed.to_sparse(),
        zeroed.to_sparse_csr(),
    ):
        same_report(mlfast.evaluate(Y.to_sparse(), y_score), expected)


def test_a_state_goes_into_a_checkpoint():
    evaluator, file = mlfast.Evaluator(), io.BytesIO()
    evaluator.update(Y, S)
    torch.save(evaluator.state_dict(), file)
    file.seek(0)
    revived = mlfast.Evaluator.from_state_dict(torch.load(file, weights_only=True))
    same_report(revived.compute(), evaluator.compute(), rtol=0)


def test_the_validation_loop_shows_the_model_learning():
    f1 = [float(line.split()[3]) for line in example("torch_validation.py").splitlines()]
    assert f1[0] < f1[1] < f1[2]


def test_two_processes_give_the_numbers_of_one():
    assert "1001 rows; the same as in one process: True" in example("torch_distributed.py")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_list_of_rows_keeps_its_float_type(dtype):
    rows = list(torch.tensor([[0.9, 0.3], [0.3, 0.9]], dtype=dtype, requires_grad=True))
    assert mlfast.evaluate([[1, 0], [0, 1]], rows, threshold=0.3)["hamming_loss"] == 0


def test_a_list_of_class_probabilities_may_carry_gradients():
    per_label = list(torch.tensor([[[0.1, 0.9]], [[0.8, 0.2]]], requires_grad=True))
    assert mlfast.one_error([[1, 0]], per_label) == 0


def test_tiny_scores_stay_distinct_where_denormals_are_flushed(simd, path):
    steps = np.random.default_rng(0).permutation(200).reshape(2, 100)
    y_score = (2.0**-120 + steps * 2.0**-140).astype(np.float32)
    y_true = steps % 7 == 0
    expected = mlfast.ranking_loss(y_true, steps)
    torch.set_flush_denormal(True)
    try:
        assert mlfast.ranking_loss(y_true, y_score, workers=1) == expected
    finally:
        torch.set_flush_denormal(False)
