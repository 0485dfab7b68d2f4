"""Fitting thresholds, and the rules that it yields."""
