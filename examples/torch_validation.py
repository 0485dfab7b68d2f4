"""Validate a PyTorch model after each epoch, batch by batch."""

import torch
from torch.utils.data import DataLoader, TensorDataset

import mlfast

torch.manual_seed(0)
features = torch.randn(3000, 16)
labels = (features @ torch.randn(16, 10) + torch.randn(3000, 10) > 2).float()
train = DataLoader(TensorDataset(features[:2000], labels[:2000]), batch_size=100)
validation = DataLoader(TensorDataset(features[2000:], labels[2000:]), batch_size=256)

model = torch.nn.Linear(16, 10)
optimizer = torch.optim.Adam(model.parameters(), lr=0.03)
evaluator = mlfast.Evaluator(metrics=["f1_macro", "pr_auc_macro", "ndcg@3"], logits=True)

for epoch in range(3):
    for x, y in train:
        optimizer.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(model(x), y).backward()
        optimizer.step()

    evaluator.reset()
    with torch.no_grad():
        for x, y in validation:
            evaluator.update(y, model(x).bfloat16())
    print(f"epoch {epoch}:", *(f"{key} {value:.3f}" for key, value in evaluator.compute().items()))
