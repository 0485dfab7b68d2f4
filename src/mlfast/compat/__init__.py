"""Other tools' names and interfaces: `classic`, `sklearn`, `torchmetrics` and `transformers`."""
