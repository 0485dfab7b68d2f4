"""The module that release 0.1.0 named in its pickles of reports."""

from mlfast._reporting.report import Report

__all__ = ["Report"]
