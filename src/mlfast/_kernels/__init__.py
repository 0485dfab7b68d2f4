"""Typed Cython loops. They trust their arguments: `mlfast._inputs` has checked them."""
