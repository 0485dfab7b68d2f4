"""Many metrics at once: reports, batches, clusters and comparisons."""
