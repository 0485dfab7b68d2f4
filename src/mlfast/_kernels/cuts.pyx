"""Loops for choosing where to cut. A NaN is skipped."""

cimport cython
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from mlfast._kernels.dispatch cimport real

import numpy as np

cdef extern from *:
    int count_trailing_zeros "__builtin_ctzll" (uint64_t) noexcept nogil
    void prefetch "__builtin_prefetch" (const void *) noexcept nogil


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


cdef inline int32_t ordered_bits(real score) noexcept nogil:
    """Return an integer that never falls as the score rises. NaN counts as -inf."""
    cdef float narrow = <float>score + 0, lowest = -INFINITY  # not -0.0
    cdef int32_t bits
    narrow = narrow if narrow > lowest else lowest
    memcpy(&bits, &narrow, sizeof(bits))
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


cdef struct Span:  # of ordered bits, cut into equal parts
    int32_t lowest
    int32_t highest
    int32_t shift


cdef inline uint32_t part_of(Span span, real score) noexcept nogil:
    cdef int32_t bits = min(max(ordered_bits(score), span.lowest), span.highest)
    return (<uint32_t>bits - <uint32_t>span.lowest) >> span.shift


ctypedef fused total:
    float
    double

cdef enum:
    TILE = 16  # columns, whose histograms stay in cache together


@cython.final
cdef class QuantileBins:
    """Bins of scores that hold about equal numbers of some ascending thresholds.

    A higher score never has a lower bin. Bin 0 lies below the thresholds and takes -inf and NaN.
    The bin is looked up by the leading bits of the score, which is far quicker than a search.
    """

    cdef readonly int64_t size
    cdef Span span
    cdef uint16_t[::1] table  # the bin of each part of the span

    def __init__(self, const double[::1] thresholds, int64_t n_bins):
        cdef int64_t n = thresholds.shape[0], part, n_below = 0
        lowest = max(ordered_bits(thresholds[0]) - 1, ordered_bits(<float>-INFINITY))
        highest = ordered_bits(thresholds[n - 1]) + 1
        self.span = Span(lowest, highest, max((<object>highest - lowest).bit_length() - 17, 0))
        self.table = np.zeros(part_of(self.span, <float>INFINITY) + 1, np.uint16)
        self.size = min(n_bins, 60_000) + 2
        for part in range(1, self.table.shape[0]):
            while n_below < n and part_of(self.span, thresholds[n_below]) < part:
                n_below += 1
            self.table[part] = 1 + n_below * (self.size - 2) // n

    def locate(self, const real[::1] scores):
        """Return the bin of each score."""
        out = np.empty(scores.shape[0], np.int64)
        cdef int64_t[::1] bins = out
        cdef int64_t i
        with nogil:
            for i in range(scores.shape[0]):
                bins[i] = self.table[part_of(self.span, scores[i])]
        return out

    def count(self, const real[:, ::1] scores, const double[::1] weights, total[:, ::1] out):
        """Add the weight of each score's row to `out[column, bin]`."""
        cdef Span span = self.span
        cdef uint32_t[TILE] parts
        cdef const uint16_t *table = &self.table[0]
        cdef const real *some
        cdef total *sums
        cdef total weight
        cdef int64_t n_rows = scores.shape[0], size = out.shape[1], tile, first, n, row, i
        with nogil:
            for tile in range((scores.shape[1] + TILE - 1) // TILE):
                first, n = tile * TILE, min(<int64_t>TILE, scores.shape[1] - tile * TILE)
                for row in range(n_rows):
                    prefetch(&scores[min(row + 8, n_rows - 1), first + n - 1])
                    some, sums, weight = &scores[row, first], &out[first, 0], <total>weights[row]
                    for i in range(n):
                        parts[i] = part_of(span, some[i])
                    for i in range(n):
                        sums[i * size + table[parts[i]]] += weight


def f_changes(
    const int64_t[::1] starts,
    const real[::1] scores,
    const double[::1] weights,
    const int64_t[::1] curve_starts,
    const real[::1] thresholds,
    const double[::1] tp,
    const double[:, :] before,
    double beta,
):
    """Return how predicting each of a label's descending scores changes its F score.

    The labels' curves give `tp` at their `thresholds`. `before` holds each label's support, the
    weight that it has predicted so far, and its F score so far.
    """
    out = np.empty(scores.shape[0])
    cdef double[::1] changes = out
    cdef double of_fp = 1 / (1 + beta * beta)
    cdef double of_fn = 1 - of_fp if beta >= 1 else beta * beta * of_fp
    cdef double predicted, true, missed, f, last_f
    cdef int64_t label, point, i
    with nogil:
        for label in range(starts.shape[0] - 1):
            predicted, last_f, true, missed = before[1, label], before[2, label], 0, 1
            point = curve_starts[label + 1] - 1
            for i in range(starts[label], starts[label + 1]):
                while point > curve_starts[label] and thresholds[point - 1] >= scores[i]:
                    point -= 1
                    true, missed = tp[point], of_fn * max(before[0, label] - tp[point], 0.0)
                predicted += weights[i]
                f = true / (true + missed + of_fp * max(predicted - true, 0.0))
                changes[i], last_f = f - last_f, f
    return out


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
