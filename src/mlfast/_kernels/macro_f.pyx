"""Loops of the search for one threshold with the best macro F score."""

cimport cython
from libc.math cimport INFINITY, nextafterf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from mlfast._kernels.dispatch cimport real
from mlfast._kernels.rates cimport FFactors, f_factors, f_score

import numpy as np


cdef union Float:
    float value
    int32_t bits


cdef inline int32_t flip_negative(int32_t bits) noexcept nogil:
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


cdef inline int32_t ordered_bits(float score) noexcept nogil:
    """Return an integer that rises with the score."""
    return flip_negative(Float(value=score + <float>0).bits)  # not -0.0


cdef struct Span:  # of scores, cut into parts that hold equally many float32 values
    float lowest
    float highest
    uint32_t start
    int32_t shift


cdef inline uint32_t part_of(Span span, real score) noexcept nogil:
    cdef float narrow = <float>score
    narrow = narrow if narrow > span.lowest else span.lowest  # also for NaN
    narrow = narrow if narrow < span.highest else span.highest
    return (<uint32_t>ordered_bits(narrow) - span.start) >> span.shift


cdef enum:
    TILE = 8  # columns, whose histograms stay in cache together

TILE_COLUMNS = TILE


@cython.final
cdef class BinnedScores:
    """Each dense score's bin, where the bins hold about equal numbers of some ascending thresholds.

    A higher score never has a lower bin. Bin 0 takes -inf and NaN, and no threshold that is above
    -inf as a float32. A bin is looked up by the score's leading bits, far quicker than a search.
    """

    cdef readonly int64_t n_bins
    cdef Span span
    cdef uint16_t[::1] table  # the bin of each part of the span
    cdef uint16_t[:, :, ::1] bins  # by tile, row, and column in the tile

    def __init__(
        self, const double[::1] thresholds, uint16_t n_bins, int64_t n_rows, int64_t n_labels
    ):
        cdef int64_t n = thresholds.shape[0], part, n_below = 0
        cdef float lowest = nextafterf(<float>thresholds[0], -INFINITY)
        first, last = <object>ordered_bits(lowest), <object>ordered_bits(<float>thresholds[n - 1])
        shift = max((last - first).bit_length() - 16, 0)
        # What lies below the thresholds has a part of its own, and so has what lies above.
        top = flip_negative(min(last + (1 << shift), ordered_bits(INFINITY)))
        self.span = Span(lowest, Float(bits=top).value, (first + 1 - (1 << shift)) % 2**32, shift)
        self.table = np.zeros(part_of(self.span, <float>INFINITY) + 1, np.uint16)
        for part in range(1, self.table.shape[0]):
            while n_below < n and part_of(self.span, thresholds[n_below]) < part:
                n_below += 1
            self.table[part] = 1 + n_below * (n_bins - 2) // n
        self.n_bins = n_bins
        self.bins = np.empty(((n_labels + TILE - 1) // TILE, n_rows, TILE), np.uint16)

    def locate(self, const real[::1] scores):
        """Return the bins of any scores."""
        out = np.empty(scores.shape[0], np.int64)
        cdef int64_t[::1] bins = out
        cdef int64_t i
        with nogil:
            for i in range(scores.shape[0]):
                bins[i] = self.table[part_of(self.span, scores[i])]
        return out

    def set_rows(self, int64_t first, const real[:, ::1] scores):
        """Store the bins of the rows from `first` on."""
        cdef Span span = self.span
        cdef uint32_t[::1] parts = np.zeros(TILE * self.bins.shape[0], np.uint32)
        cdef const uint16_t *table = &self.table[0]
        cdef uint16_t[TILE] found
        cdef int64_t row, tile, i
        with nogil:
            for row in range(scores.shape[0]):
                for i in range(scores.shape[1]):
                    parts[i] = part_of(span, scores[row, i])
                for tile in range(self.bins.shape[0]):
                    for i in range(TILE):
                        found[i] = table[parts[TILE * tile + i]]
                    memcpy(&self.bins[tile, first + row, 0], found, sizeof(found))

    def histograms(self, int64_t tile, const double[::1] weights):
        """Return the rows' weight in each bin, for each column of a tile."""
        out = np.zeros((TILE, self.n_bins))
        cdef double[:, ::1] counts = out
        cdef const uint16_t *bins = &self.bins[tile, 0, 0]
        cdef uint16_t[TILE] some
        cdef int64_t row, i
        cdef double weight
        with nogil:
            for row in range(weights.shape[0]):
                weight = weights[row]
                memcpy(some, bins + TILE * row, sizeof(some))  # before any store holds them up
                for i in range(TILE):
                    counts[i, some[i]] += weight
        return out

    def cells_in(self, const uint8_t[::1] wanted, int64_t first, int64_t n_rows):
        """Return as bits the cells of some rows whose bins are flagged. Bin 0 must not be."""
        out = np.zeros((n_rows, (TILE * self.bins.shape[0] + 63) // 64), np.uint64)
        cdef uint64_t[:, ::1] words = out
        cdef const uint16_t *bins
        cdef uint64_t found
        cdef int64_t tile, row, i
        with nogil:
            for tile in range(self.bins.shape[0]):
                for row in range(n_rows):
                    bins, found = &self.bins[tile, first + row, 0], 0
                    for i in range(TILE):
                        found |= <uint64_t>wanted[bins[i]] << i
                    words[row, TILE * tile // 64] |= found << TILE * tile % 64
        return out


cdef inline double f_or_zero(
    double tp, double predicted, double support, FFactors factors
) noexcept nogil:
    return f_score(tp, max(predicted - tp, 0.0), max(support - tp, 0.0), factors) if tp > 0 else 0


def sums_above(
    const double[:, ::1] histograms,
    const int64_t[::1] curve_starts,
    const int64_t[::1] point_bins,
    const double[::1] tp,
    const double[::1] support,
    double beta,
    double[:, ::1] above,
):
    """Return the sum of some labels' F scores, and their false alarms, above each bin.

    Their curves give `tp` at points in `point_bins`. `above` gets the weight that each predicts.
    """
    out = np.zeros((2, above.shape[1]))
    cdef double[:, ::1] sums = out
    cdef FFactors factors = f_factors(beta)
    cdef double predicted
    cdef int64_t label, point, i
    with nogil:
        for label in range(above.shape[0]):
            predicted, point = 0, curve_starts[label + 1] - 1
            for i in range(above.shape[1] - 1, -1, -1):
                while point > curve_starts[label] and point_bins[point - 1] > i:
                    point -= 1
                above[label, i] = predicted
                sums[0, i] += f_or_zero(tp[point], predicted, support[label], factors)
                sums[1, i] += support[label] == 0 and predicted > 0
                predicted += histograms[label, i]
    return out


def changes_in_bins(
    const int64_t[::1] bins,
    const int64_t[::1] starts,
    const real[::1] scores,
    const double[::1] weights,
    const int64_t[::1] curve_starts,
    const real[::1] thresholds,
    const double[::1] tp,
    const double[::1] support,
    double beta,
    const double[:, ::1] above,
):
    """Return what predicting each of a label's descending scores adds to those two sums.

    The scores are all that the label has in their `bins`.
    """
    out = np.empty((2, scores.shape[0]))
    cdef double[:, ::1] changes = out
    cdef FFactors factors = f_factors(beta)
    cdef double predicted = 0, f = 0, before
    cdef int64_t label, point, i
    with nogil:
        for label in range(starts.shape[0] - 1):
            point = curve_starts[label + 1] - 1
            for i in range(starts[label], starts[label + 1]):
                if i == starts[label] or bins[i] != bins[i - 1]:
                    while point > curve_starts[label] and thresholds[point - 1] > scores[i]:
                        point -= 1
                    predicted = above[label, bins[i]]
                    f = f_or_zero(tp[point], predicted, support[label], factors)
                point -= point > curve_starts[label] and thresholds[point - 1] == scores[i]
                changes[1, i] = support[label] == 0 and predicted == 0
                predicted += weights[i]
                before, f = f, f_or_zero(tp[point], predicted, support[label], factors)
                changes[0, i] = f - before
    return out
