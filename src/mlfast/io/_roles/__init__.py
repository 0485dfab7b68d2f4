"""Stage 3, columns to roles: which are keys, labels, lists or scores.

`choice` decides from the first rows and the other files. `tables` then builds the matrix.
"""
