"""From a data set to sums. It runs any family of metrics, and knows none by name."""
