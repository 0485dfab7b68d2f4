"""Other tools' names and conventions, on mlfast's kernels: `classic` and `sklearn`."""
