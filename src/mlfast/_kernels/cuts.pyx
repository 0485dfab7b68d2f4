"""Loops for choosing where to cut. A NaN score or merit is passed over."""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport int64_t

from mlfast._kernels.dispatch cimport real

import numpy as np


def descend(
    const int64_t[::1] starts,
    const real[::1] levels,
    const double[::1] positives,
    const double[::1] negatives,
):
    """Return tp and fp for a cut just below each level, and each ladder's positives.

    A ladder's closing NaN stands for predicting nothing. No cut is below -inf, so there tp is NaN.
    """
    counts, totals = np.empty((2, levels.shape[0])), np.empty(starts.shape[0] - 1)
    cdef double[::1] tp = counts[0], fp = counts[1], support = totals
    cdef int64_t curve, level
    cdef double true, false
    with nogil:
        for curve in range(support.shape[0]):
            true = false = 0
            for level in range(starts[curve + 1] - 1, starts[curve] - 1, -1):
                true += positives[level]
                false += negatives[2 * level + 1]
                tp[level] = NAN if levels[level] == -INFINITY else true
                fp[level] = false
                false += negatives[2 * level]
            support[curve] = true
    return counts[0], counts[1], totals


def best(const int64_t[::1] starts, const double[::1] merits, bint first):
    """Return the place of each group's first or last greatest merit, or -1 if it has none."""
    out = np.empty(starts.shape[0] - 1, np.int64)
    cdef int64_t[::1] places = out
    cdef int64_t group, i, place
    cdef double most
    with nogil:
        for group in range(places.shape[0]):
            place, most = -1, -INFINITY
            for i in range(starts[group], starts[group + 1]):
                if merits[i] > most or (merits[i] == most and not first):
                    place, most = i, merits[i]
            places[group] = place
    return out


def running(const int64_t[::1] starts, const double[::1] amounts):
    """Return the cumulative sums within each group."""
    out = np.empty(amounts.shape[0])
    cdef double[::1] sums = out
    cdef int64_t group, i
    cdef double total
    with nogil:
        for group in range(starts.shape[0] - 1):
            total = 0
            for i in range(starts[group], starts[group + 1]):
                total += amounts[i]
                sums[i] = total
    return out


cdef inline real raised(real highest, real score, real top) noexcept nogil:
    """Two selections and no branch, which the compiler can vectorise."""
    cdef real nothing = -INFINITY
    cdef real below = score if score < top else nothing
    return below if below > highest else highest


def next_lower_in_columns(const real[:, ::1] scores, const real[::1] tops):
    """Return each column's highest score below its top, or -inf."""
    out = np.full(scores.shape[1], -np.inf, np.float32 if real is float else np.float64)
    cdef real[::1] found = out
    cdef real *highest = &found[0]
    cdef const real *top = &tops[0]
    cdef const real *line
    cdef int64_t row, column, width = scores.shape[1]
    with nogil:
        for row in range(scores.shape[0]):
            line = &scores[row, 0]
            for column in range(width):
                highest[column] = raised(highest[column], line[column], top[column])
    return out


def next_lower_in_rows(
    const real[::1] scores, const int64_t[::1] starts, int64_t width, const real[::1] tops
):
    """Return each row's highest score below its top, or -inf. Without `starts`, rows are even."""
    out = np.empty(tops.shape[0], np.float32 if real is float else np.float64)
    cdef real[::1] found = out
    cdef bint ragged = starts is not None
    cdef int64_t row, i
    cdef real highest
    with nogil:
        for row in range(tops.shape[0]):
            highest = -INFINITY
            for i in range(
                starts[row] if ragged else row * width,
                starts[row + 1] if ragged else (row + 1) * width,
            ):
                highest = raised(highest, scores[i], tops[row])
            found[row] = highest
    return out
