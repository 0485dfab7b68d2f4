"""Exact ROC and precision-recall curves, without sorting the negatives.

A curve changes direction only at the score of a positive. So the distinct scores of the positives
are sorted into its thresholds, and every negative is merely counted between or at them. A curve's
thresholds end with a NaN, which gives the negatives above the last one a bin as well.
"""

cimport cython
from libc.math cimport NAN, frexp, ldexp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from mlfast._kernels.dispatch cimport (
    MLF_SLACK,
    first_or_null,
    mlf_curve,
    mlf_index_size,
    mlf_pages,
    mlf_score_primitives,
    real,
    simd_for,
)

import threading

import numpy as np

cdef enum:
    PLAIN_SUM = 64  # terms that are added without compensation


def distribute(const int64_t[::1] groups, const real[::1] scores, int64_t[::1] ends, real[::1] out):
    """Append each score to its group in `out`, moving that group's end along."""
    cdef int64_t first = 0, n, i
    cdef int64_t[256] places
    with nogil:
        while first < groups.shape[0]:
            n = min(256, groups.shape[0] - first)
            for i in range(n):
                places[i] = ends[groups[first + i]]
                ends[groups[first + i]] = places[i] + 1
            # Apart from the loop above, whose loads would wait for these scattered stores.
            for i in range(n):
                out[places[i]] = scores[first + i]
            first += n


def sort_groups(real[::1] scores, const int64_t[::1] starts, int64_t first, int64_t last):
    """Sort the groups from `first` up to `last` in place."""
    array = np.asarray(scores)
    cdef int64_t group, i, j
    cdef real score
    with nogil:
        for group in range(first, last):
            if starts[group + 1] - starts[group] > 48:
                with gil:
                    array[starts[group]:starts[group + 1]].sort()
                continue
            for i in range(starts[group] + 1, starts[group + 1]):
                score = scores[i]
                j = i
                while j > starts[group] and scores[j - 1] > score:
                    scores[j] = scores[j - 1]
                    j -= 1
                scores[j] = score


def distinct(const real[::1] scores, const int64_t[::1] starts):
    """Return the starts, thresholds (with slack) and their repeats, given sorted groups."""
    cdef int64_t n_groups = starts.shape[0] - 1, group, i, n = n_groups
    with nogil:
        for group in range(n_groups):
            n += starts[group + 1] > starts[group]
            for i in range(starts[group] + 1, starts[group + 1]):
                n += scores[i] != scores[i - 1]
    new_starts, new_counts = np.zeros(n_groups + 1, np.int64), np.zeros(n)
    new_thresholds = np.empty(n + MLF_SLACK, np.float32 if real is float else np.float64)
    new_thresholds[n:] = np.nan
    cdef int64_t[::1] ends = new_starts[1:]
    cdef real[::1] thresholds = new_thresholds
    cdef double[::1] counts = new_counts
    n = -1
    with nogil:
        for group in range(n_groups):
            for i in range(starts[group], starts[group + 1]):
                n += i == starts[group] or scores[i] != scores[i - 1]
                thresholds[n] = scores[i] + 0  # not -0.0
                counts[n] += 1
            n += 1
            thresholds[n] = NAN
            ends[group] = n + 1
    return new_starts, new_thresholds, new_counts


@cython.final
cdef class Counts:
    """The weight of the scores in each bin of some curves.

    Plain counts go through bytes, which stay in cache, and carry into the sums when they wrap.
    """

    cdef uint8_t[::1] recent
    cdef double[::1] sums
    cdef object unknown

    def __init__(self, starts):
        size = 2 * starts[len(starts) - 1]
        self.recent, self.sums = np.zeros(size, np.uint8), np.zeros(size)
        self.unknown = 2 * starts[1:] - 1  # the bins of NaN

    def close(self):
        """Return the weights. Nothing more can be counted."""
        cdef int64_t i
        with nogil:
            for i in range(self.sums.shape[0]):
                self.sums[i] += self.recent[i]
        sums = np.asarray(self.sums)
        sums[self.unknown] = 0
        return sums


@cython.final
cdef class ThresholdIndex:
    """The thresholds of some curves, with an index for finding scores among them.

    A score's bin is 2 * i if it lies just below threshold i, 2 * i + 1 if at it, and -1 if NaN.
    """

    cdef readonly object starts, thresholds
    cdef object padded, memory, lock
    cdef int64_t itemsize
    cdef const mlf_curve *curves
    cdef const char *data
    cdef const uint32_t *tables
    cdef const mlf_score_primitives *simd

    def __init__(self, starts, thresholds):
        self.padded = thresholds  # `distinct` leaves the slack that searches need
        if len(thresholds) < starts[len(starts) - 1] + MLF_SLACK:
            slack = np.full(MLF_SLACK, np.nan, thresholds.dtype)
            self.padded = np.concatenate((thresholds, slack))
        self.starts, self.thresholds = starts, self.padded[:starts[len(starts) - 1]]
        self.itemsize = thresholds.itemsize
        self.simd = simd_for(self.itemsize)
        self.lock = threading.Lock()

    def __reduce__(self):
        return ThresholdIndex, (self.starts, self.thresholds)

    cdef prepare(self, int64_t itemsize):
        """Build the index at the first search, since some curves are counted without it."""
        if itemsize != self.itemsize:
            raise TypeError("The scores must have the dtype of the thresholds.")
        with self.lock:
            if self.memory is None:
                self.build()

    cdef build(self):
        cdef const int64_t[::1] starts = self.starts
        cdef const unsigned char[::1] data = self.padded.view(np.uint8)
        cdef int64_t n = starts.shape[0] - 1, i, size = 0
        cdef unsigned char[::1] memory = np.empty(n * sizeof(mlf_curve), np.uint8)
        cdef mlf_curve *curves = <mlf_curve *>&memory[0]
        cdef int32_t bits
        for i in range(n):
            curves[i].start, curves[i].size = starts[i], starts[i + 1] - starts[i] - 1
            if (curves[i].size + 1) >> 31:
                raise MemoryError("An exact curve cannot hold 2**31 distinct relevant scores.")
            curves[i].table = size
            size += mlf_index_size(curves[i].size, &bits)
            curves[i].bits = bits
        cdef uint32_t[::1] tables = np.zeros(size, np.uint32)
        self.curves, self.data, self.tables = curves, <const char *>&data[0], &tables[0]
        with nogil:
            for i in range(n):
                self.simd.index(curves + i, self.data, &tables[0])
        self.memory = (memory, tables)

    def locate(self, const real[::1] scores, const int64_t[::1] which):
        """Return each score's bin in curve `which[i]`, or in the first if `which` is None."""
        self.prepare(sizeof(real))
        out = np.empty(scores.shape[0], np.int64)
        cdef int64_t[::1] bins = out
        cdef const int64_t *curve_of = first_or_null(which)
        with nogil:
            self.simd.locate(
                self.curves, curve_of, self.data, self.tables, &scores[0], scores.shape[0], &bins[0]
            )
        return out

    def count(
        self,
        const real[:, :] columns,
        const double[::1] weights,
        int64_t first,
        int64_t last,
        Counts counts,
    ):
        """Count lines `first` up to `last` of `columns`, each contiguous, in their own curves."""
        self.prepare(sizeof(real))
        cdef int64_t curve, n = columns.shape[1], only = 0
        cdef mlf_pages line = mlf_pages(NULL, first_or_null(weights), &n, &only, 1)
        with nogil:
            for curve in range(first, last):
                line.items = &columns[curve, 0]
                self.simd.count_bins(
                    self.curves + curve, self.data, self.tables, &line, 0, self.curves[curve].size,
                    &counts.recent[0], &counts.sums[0],
                )

    def count_pages(
        self,
        const real[:, ::1] scores,
        const double[:, ::1] weights,
        const int64_t[::1] sizes,
        const int64_t[::1] pages,
        int64_t first,
        int64_t last,
        Counts counts,
    ):
        """Count in the first curve the `sizes[page]` leading scores of each of some pages.

        They lie among the thresholds from `first` up to `last`.
        """
        self.prepare(sizeof(real))
        cdef mlf_pages some = mlf_pages(&scores[0, 0], NULL, &sizes[0], &pages[0], pages.shape[0])
        if weights is not None:
            some.weights = &weights[0, 0]
        with nogil:
            self.simd.count_bins(
                self.curves, self.data, self.tables, &some, first, last, &counts.recent[0],
                &counts.sums[0],
            )


cdef struct Sum:  # Kahan's, since a pooled curve has millions of steps
    double total
    double lost


cdef inline void add(Sum *sum, double term) noexcept nogil:
    cdef double fixed = term - sum.lost, total = sum.total + fixed
    sum.lost = (total - sum.total) - fixed
    sum.total = total


cdef double scale_for(const double *weights, int64_t n, double most) noexcept nogil:
    """Return a power of two that brings the greatest of the weights, and `most`, below 1."""
    cdef double other = 0
    cdef int64_t i
    cdef int exponent
    for i in range((n + 1) // 2):  # from both ends, so that the two comparisons overlap
        most, other = max(most, weights[i]), max(other, weights[n - 1 - i])
    frexp(max(most, other), &exponent)
    return ldexp(1, -max(exponent, -1000))


def areas(
    const int64_t[::1] starts,
    const double[::1] positives,
    const double[::1] negatives,
    const double[:, ::1] unstored,
):
    """Return the ROC and PR areas of each curve, NaN where undefined, and its positives' weight.

    `unstored` holds each curve's positives and negatives that rank below every score.
    """
    out = np.empty((3, starts.shape[0] - 1))
    cdef double[:, ::1] found = out
    cdef int64_t curve, first, top, i
    cdef double scale, true, false, here, tied, some_true, some_roc, some_pr
    cdef Sum roc, pr, all_true
    with nogil:
        for curve in range(found.shape[1]):
            first, top = starts[curve], starts[curve + 1]
            # Scaling the positives keeps their products with the negatives in range.
            scale = scale_for(&positives[first], top - first, unstored[0, curve])
            roc = pr = all_true = Sum(0, 0)
            false = 0
            while top > first:
                some_true = some_roc = some_pr = 0
                for i in range(top - 1, max(top - PLAIN_SUM, first) - 1, -1):
                    here, tied = positives[i], negatives[2 * i + 1]
                    some_true += here
                    some_roc += roc_step(here * scale, false, tied)
                    some_pr += pr_step(here, all_true.total + some_true, false + tied)
                    false += tied + negatives[2 * i]
                add(&all_true, some_true)
                add(&roc, some_roc)
                add(&pr, some_pr)
                top -= PLAIN_SUM
            here, tied = unstored[0, curve], unstored[1, curve]
            add(&all_true, here)
            add(&roc, roc_step(here * scale, false, tied))
            true, false = all_true.total, false + tied
            add(&pr, pr_step(here, true, false))
            found[0, curve] = NAN
            if true and false:
                found[0, curve] = max(1 - roc.total / (true * scale * false), 0.0)
            found[1, curve] = pr.total / true if true else NAN
            found[2, curve] = true
    return out
