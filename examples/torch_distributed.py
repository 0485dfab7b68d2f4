"""Evaluate on two `torch.distributed` processes, and merge their evaluators."""

import math
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
import torch.multiprocessing as mp
from torch.utils.data import DataLoader, DistributedSampler

import mlfast

PROCESSES = 2
METRICS = ["ranking_loss", "f1_macro", "roc_auc_macro"]


def make_data():
    """Return an odd number of rows, so that the sampler has to pad."""
    torch.manual_seed(0)
    labels = torch.rand(1001, 8) < 0.3
    return labels, 2 * labels + torch.randn(labels.shape) - 1


def work(rank, meeting_point):
    dist.init_process_group("gloo", meeting_point, rank=rank, world_size=PROCESSES)
    labels, logits = make_data()
    sampler = DistributedSampler(labels, shuffle=False)
    rows = torch.tensor(list(sampler))
    # The sampler deals the rows out in turn, and repeats some to give every process as many.
    is_real = rank + PROCESSES * torch.arange(len(rows)) < len(labels)

    evaluator = mlfast.Evaluator(metrics=METRICS, logits=True)
    for batch, weight in DataLoader(list(zip(rows, is_real, strict=True)), batch_size=128):
        evaluator.update(labels[batch], logits[batch], sample_weight=weight)

    gathered = [None] * PROCESSES
    dist.all_gather_object(gathered, evaluator)
    dist.destroy_process_group()
    if rank == 0:
        for other in gathered[1:]:
            evaluator.merge(other)
        report = evaluator.compute()
        print(report)
        at_once = mlfast.evaluate(labels, logits, metrics=METRICS, logits=True)
        same = all(math.isclose(report[key], at_once[key], rel_tol=1e-12) for key in METRICS)
        print(f"\n{report.settings['n_samples']} rows; the same as in one process: {same}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        mp.spawn(work, ((Path(folder) / "meeting").as_uri(),), nprocs=PROCESSES)
