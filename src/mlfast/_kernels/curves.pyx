"""Exact ROC and precision-recall curves, without sorting the negatives.

A curve changes direction only at the score of a positive. So the distinct scores of the positives
are sorted into its thresholds, and every negative is merely counted between or at them. A curve's
thresholds end with a NaN, which gives the negatives above the last one a bin as well.

Counts of negatives have two lines: just below each threshold, and at it. Ties are mostly rare, so
the first line alone has to stay in cache. Counts are uint32, and sums of weights float64.
"""

cimport cython
from libc.math cimport NAN, frexp, ldexp
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint32_t

from mlfast._kernels.dispatch cimport (
    MLF_SLACK,
    first_or_null,
    mlf_curve,
    mlf_index_size,
    mlf_pages,
    mlf_prefetch,
    mlf_score_primitives,
    real,
    simd_for,
)

import threading

import numpy as np

ctypedef fused label:
    int8_t
    int16_t
    int32_t
    int64_t

ctypedef fused amount:
    uint32_t
    double

ctypedef fused other_amount:
    uint32_t
    double

cdef enum:
    PLAIN_SUM = 64  # terms that are added without compensation


def count_groups(const label[::1] groups, int64_t[::1] sizes):
    """Add 1 to the size of each group that is named."""
    cdef int64_t i
    with nogil:
        for i in range(groups.shape[0]):
            sizes[groups[i]] += 1


def distribute(const label[::1] groups, const real[::1] values, int64_t[::1] ends, real[::1] out):
    """Append each value to its group in `out`, moving that group's end along."""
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
                out[places[i]] = values[first + i]
                mlf_prefetch(<size_t>&out[places[i]] + 64)
            first += n


def sort_groups(real[::1] scores, const int64_t[::1] starts, int64_t spare=0):
    """Sort each group in place, but for some `spare` places at its end."""
    array = np.asarray(scores)
    cdef int64_t group, start, stop, i, j
    cdef real score
    with nogil:
        for group in range(starts.shape[0] - 1):
            start, stop = starts[group], starts[group + 1] - spare
            if stop - start > 48:
                with gil:
                    array[start:stop].sort()
                continue
            for i in range(start + 1, stop):
                score = scores[i]
                j = i
                while j > start and scores[j - 1] > score:
                    scores[j] = scores[j - 1]
                    j -= 1
                scores[j] = score


def keep_distinct(real[::1] scores, int64_t[::1] starts, amount[::1] amounts):
    """Turn sorted groups, each with a spare place, into thresholds, with the amount at each.

    Integers count the scores. Floats start as the scores' weights, and add those up in order.
    """
    cdef int64_t group, i, start = 0, n = 0, is_last
    cdef real score
    cdef amount run
    with nogil:
        for group in range(1, starts.shape[0]):
            scores[starts[group] - 1], run = NAN, 0
            for i in range(start + 1, starts[group]):
                score = scores[i - 1]
                is_last = not scores[i] <= score
                run += amounts[i - 1] if amount is double else 1
                scores[n], amounts[n] = score + 0, run  # not -0.0
                n += is_last
                if amount is double:  # without a branch, which ties would mislead
                    run *= 1 - is_last
                else:
                    run &= is_last - 1
            scores[n], amounts[n] = NAN, 0
            n += 1
            start, starts[group] = starts[group], n


cdef void *start_of(counts, bint weighted) except NULL:
    """Return where counts start, if they have the dtype that goes with weights or with none."""
    cdef double[:, ::1] sums
    cdef uint32_t[:, ::1] plain
    if weighted:
        sums = counts
        return &sums[0, 0]
    plain = counts
    return &plain[0, 0]


@cython.final
cdef class ThresholdIndex:
    """The thresholds of some curves, with an index for finding scores among them.

    A score's bin is 2 * i if it lies just below threshold i, 2 * i + 1 if at it, and -1 if NaN.
    """

    cdef readonly object starts, thresholds
    cdef object padded, memory, lock
    cdef int64_t itemsize
    cdef mlf_curve *curves
    cdef const char *data
    cdef uint32_t *tables
    cdef const mlf_score_primitives *simd

    def __init__(self, starts, thresholds):
        self.padded = thresholds  # which may already have the slack that searches need
        if len(thresholds) < starts[len(starts) - 1] + MLF_SLACK:
            slack = np.full(MLF_SLACK, np.nan, thresholds.dtype)
            self.padded = np.concatenate((thresholds, slack))
        self.starts, self.thresholds = starts, self.padded[:starts[len(starts) - 1]]
        self.itemsize = thresholds.itemsize
        self.simd = simd_for(self.itemsize)
        self.lock = threading.Lock()

    def __reduce__(self):
        return ThresholdIndex, (self.starts, self.thresholds)

    def prepare(self, run=None):
        """Build the index, or leave that to the first search: some curves need none.

        `run(build)` must call `build(first, last)` for ranges that hold each curve once.
        """
        with self.lock:
            if self.memory is None:
                self.build(run)

    cdef prepare_for(self, int64_t itemsize):
        if itemsize != self.itemsize:
            raise TypeError("The scores must have the dtype of the thresholds.")
        self.prepare()

    cdef build(self, run):
        cdef const int64_t[::1] starts = self.starts
        cdef const unsigned char[::1] data = self.padded.view(np.uint8)
        cdef int64_t n = starts.shape[0] - 1, i, size = 0
        cdef unsigned char[::1] memory = np.empty(n * sizeof(mlf_curve), np.uint8)
        cdef mlf_curve *curves = <mlf_curve *>&memory[0]
        cdef int32_t bits
        for i in range(n):
            curves[i].start, curves[i].size = starts[i], starts[i + 1] - starts[i] - 1
            curves[i].table, curves[i].ties = size, starts[n]
            if (curves[i].size + curves[i].ties) >> 32:
                raise MemoryError(
                    f"Exact curves cannot hold {starts[n] - n:,} distinct relevant scores."
                )
            size += mlf_index_size(curves[i].size, &bits)
            curves[i].bits = bits
        cdef uint32_t[::1] tables = np.zeros(size, np.uint32)
        self.curves, self.data, self.tables = curves, <const char *>&data[0], &tables[0]
        if run is None:
            self._index(0, n)
        else:
            run(self._index)
        self.memory = (memory, tables)

    def _index(self, int64_t first, int64_t last):
        cdef int64_t curve
        with nogil:
            for curve in range(first, last):
                self.simd.index(self.curves + curve, self.data, self.tables)

    def locate(self, const real[::1] scores, const int64_t[::1] which):
        """Return each score's bin in curve `which[i]`, or in the first if `which` is None."""
        self.prepare_for(sizeof(real))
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
        counts,
    ):
        """Count lines `first` up to `last` of `columns`, each contiguous, in their own curves."""
        self.prepare_for(sizeof(real))
        cdef int64_t curve, n = columns.shape[1], only = 0
        cdef void *out = start_of(counts, weights is not None)
        cdef mlf_pages line = mlf_pages(NULL, first_or_null(weights), &n, &only, 1)
        with nogil:
            for curve in range(first, last):
                line.items = &columns[curve, 0]
                self.simd.count_bins(
                    self.curves + curve, self.data, self.tables, &line, 0, self.curves[curve].size,
                    out,
                )

    def count_pages(
        self,
        const real[:, ::1] scores,
        const double[:, ::1] weights,
        const int64_t[::1] sizes,
        const int64_t[::1] pages,
        int64_t first,
        int64_t last,
        counts,
    ):
        """Count in the first curve the `sizes[page]` leading scores of each of some pages.

        They lie among the thresholds from `first` up to `last`.
        """
        self.prepare_for(sizeof(real))
        cdef mlf_pages some = mlf_pages(&scores[0, 0], NULL, &sizes[0], &pages[0], pages.shape[0])
        if weights is not None:
            some.weights = &weights[0, 0]
        cdef void *out = start_of(counts, weights is not None)
        with nogil:
            self.simd.count_bins(self.curves, self.data, self.tables, &some, first, last, out)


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


cdef struct Steps:  # of a curve, down to some score
    Sum roc
    Sum pr
    Sum true
    double false


cdef Steps sum_steps(
    const amount[::1] positives,
    const other_amount[:, :] negatives,
    int64_t first,
    int64_t top,
    weight scale,
) noexcept nogil:
    """Go down the thresholds of one curve."""
    cdef Steps steps = Steps(Sum(0, 0), Sum(0, 0), Sum(0, 0), 0)
    cdef weight here, tied, true, some_true, false = 0
    cdef double some_roc, some_pr
    cdef int64_t i
    while top > first:
        true, some_true, some_roc, some_pr = <weight>steps.true.total, 0, 0, 0
        for i in range(top - 1, max(top - PLAIN_SUM, first) - 1, -1):
            here, tied = <weight>positives[i], <weight>negatives[1, i]
            some_true += here
            some_roc += roc_step(here * scale if weight is double else here, false, tied)
            some_pr += pr_step(here, true + some_true, false + tied)
            false += tied + <weight>negatives[0, i]
        add(&steps.true, some_true)
        add(&steps.roc, some_roc)
        add(&steps.pr, some_pr)
        top -= PLAIN_SUM
    steps.false = false
    return steps


def areas(
    const int64_t[::1] starts,
    const amount[::1] positives,
    const other_amount[:, :] negatives,
    const double[:, ::1] unstored,
):
    """Return the ROC and PR areas of each curve, NaN where undefined, and its positives' weight.

    `unstored` holds each curve's positives and negatives that rank below every score.
    """
    out = np.empty((3, starts.shape[0] - 1))
    cdef double[:, ::1] found = out
    cdef int64_t curve, first, top
    cdef double scale = 1, true, false, here, tied
    cdef Steps steps
    with nogil:
        for curve in range(found.shape[1]):
            first, top = starts[curve], starts[curve + 1]
            # Scaling the positives keeps their products with the negatives in range.
            if amount is double:
                scale = scale_for(&positives[first], top - first, unstored[0, curve])
            if amount is double or other_amount is double:
                steps = sum_steps(positives, negatives, first, top, scale)
            else:
                steps = sum_steps(positives, negatives, first, top, <int64_t>1)
            here, tied = unstored[0, curve], unstored[1, curve]
            add(&steps.true, here)
            add(&steps.roc, roc_step(here * scale, steps.false, tied))
            true, false = steps.true.total, steps.false + tied
            add(&steps.pr, pr_step(here, true, false))
            found[0, curve] = NAN
            if true and false:
                found[0, curve] = max(1 - steps.roc.total / (true * scale * false), 0.0)
            found[1, curve] = steps.pr.total / true if true else NAN
            found[2, curve] = true
    return out
