"""ROC and precision-recall curves, shared by the metrics, the thresholds and the plots."""
