"""Validate with Lightning on two processes, which report the figures of all rows together."""

import lightning
import torch
from torch.utils.data import DataLoader

import mlfast
from mlfast.compat.torchmetrics import Metrics

torch.manual_seed(0)
FEATURES = torch.randn(400, 10)
LABELS = (FEATURES[:, :6] + torch.randn(400, 6) > 1).float()


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(10, 6)
        self.mean_ap = Metrics("pr_auc_macro", logits=True)
        self.others = Metrics(["f1_macro", "precision@1"], logits=True, prefix="val/")

    def training_step(self, batch, _):
        features, labels = batch
        return torch.nn.functional.binary_cross_entropy_with_logits(self.linear(features), labels)

    def validation_step(self, batch, _):
        features, labels = batch
        self.mean_ap.update(self.linear(features), labels)
        self.others.update(self.linear(features), labels)
        self.log("mAP", self.mean_ap)  # Lightning computes and resets a metric of one key

    def on_validation_epoch_end(self):
        self.log_dict(self.others.compute(), sync_dist=True)  # every process has the same values
        self.others.reset()

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 0.05)


if __name__ == "__main__":
    rows, model = DataLoader(list(zip(FEATURES, LABELS, strict=True)), batch_size=50), Model()
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = lightning.Trainer(accelerator="cpu", devices=2, strategy="ddp", max_epochs=2, **quiet)
    trainer.fit(model, rows, rows)
    if trainer.is_global_zero:
        at_once = mlfast.pr_auc(LABELS, model.linear(FEATURES), average="macro")
        print(f"mAP {trainer.callback_metrics['mAP']:.6f}; in one process {at_once:.6f}")
        print(model.others.report.settings["n_samples"], "rows in the last epoch")
