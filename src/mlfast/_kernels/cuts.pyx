"""Loops for choosing where to cut. A NaN is skipped."""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport int64_t, uint64_t

from mlfast._kernels.dispatch cimport real

import numpy as np

cdef extern from *:
    int count_trailing_zeros "__builtin_ctzll" (uint64_t) noexcept nogil


def cumulative_counts(
    const int64_t[::1] starts,
    const real[::1] thresholds,
    const double[::1] positives,
    const double[::1] negatives,
):
    """Return tp and fp at each threshold, and each curve's positives.

    A curve's closing NaN predicts nothing. A score of -inf is never predicted, so its tp is NaN.
    """
    counts, totals = np.empty((2, thresholds.shape[0])), np.empty(starts.shape[0] - 1)
    cdef double[::1] tp = counts[0], fp = counts[1], support = totals
    cdef int64_t curve, i
    cdef double true, false
    with nogil:
        for curve in range(support.shape[0]):
            true = false = 0
            for i in range(starts[curve + 1] - 1, starts[curve] - 1, -1):
                true += positives[i]
                false += negatives[2 * i + 1]
                tp[i] = NAN if thresholds[i] == -INFINITY else true
                fp[i] = false
                false += negatives[2 * i]
            support[curve] = true
    return counts[0], counts[1], totals


def argmax_by_group(const int64_t[::1] starts, const double[::1] values, bint first):
    """Return the position of each group's first or last greatest value, or -1 if it has none."""
    out = np.empty(starts.shape[0] - 1, np.int64)
    cdef int64_t[::1] positions = out
    cdef int64_t group, i, position
    cdef double most
    with nogil:
        for group in range(positions.shape[0]):
            position, most = -1, -INFINITY
            for i in range(starts[group], starts[group + 1]):
                if values[i] > most or (values[i] == most and not first):
                    position, most = i, values[i]
            positions[group] = position
    return out


def cumsum_by_group(const int64_t[::1] starts, const double[::1] amounts):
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


def distribute_columns(
    const uint64_t[:, ::1] words, const real[:, :] values, int64_t[::1] ends, real[::1] out
):
    """Append the value at each set bit to its column's group in `out`, moving that group's end."""
    cdef int64_t word, row, column
    cdef uint64_t left
    with nogil:
        for word in range(words.shape[1]):  # outermost, so that few groups are written at a time
            for row in range(words.shape[0]):
                left = words[row, word]
                while left:
                    column = 64 * word + count_trailing_zeros(left)
                    out[ends[column]] = values[row, column]
                    ends[column] += 1
                    left &= left - 1


cdef inline real max_below(real highest, real score, real limit) noexcept nogil:
    """Two selections and no branch, which the compiler can vectorise."""
    cdef real nothing = -INFINITY
    cdef real below = score if score < limit else nothing
    return below if below > highest else highest


def next_lower_in_columns(const real[:, ::1] scores, const real[::1] limits):
    """Return each column's highest score below its limit, or -inf."""
    out = np.full(scores.shape[1], -np.inf, np.float32 if real is float else np.float64)
    cdef real[::1] found = out
    cdef real *highest = &found[0]
    cdef const real *limit = &limits[0]
    cdef const real *row_scores
    cdef int64_t row, column, width = scores.shape[1]
    with nogil:
        for row in range(scores.shape[0]):
            row_scores = &scores[row, 0]
            for column in range(width):
                highest[column] = max_below(highest[column], row_scores[column], limit[column])
    return out


def next_lower_in_rows(
    const real[::1] scores, const int64_t[::1] starts, int64_t width, const real[::1] limits
):
    """Return each row's highest score below its limit, or -inf. Without `starts`, rows are even."""
    out = np.empty(limits.shape[0], np.float32 if real is float else np.float64)
    cdef real[::1] found = out
    cdef bint ragged = starts is not None
    cdef int64_t row, i
    cdef real highest
    with nogil:
        for row in range(limits.shape[0]):
            highest = -INFINITY
            for i in range(
                starts[row] if ragged else row * width,
                starts[row + 1] if ragged else (row + 1) * width,
            ):
                highest = max_below(highest, scores[i], limits[row])
            found[row] = highest
    return out
