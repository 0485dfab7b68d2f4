"""The metrics: one file per family, and the road from blocks to numbers that they share."""
