"""Threshold rules: fitting, applying and storing them."""
