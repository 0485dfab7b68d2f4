"""Which labels are taken for which, and on which rows a model fails."""
