"""Exact ROC and precision-recall curves, without sorting the negatives.

A curve changes direction only at the score of a positive. So the distinct scores of the positives
are sorted into a "ladder" of levels, and every negative is merely counted between or at them.
A ladder ends with a NaN level, which gives the negatives above the last level a slot as well.
"""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from mlfast._kernels.dispatch cimport (
    MLF_SLACK,
    first_or_null,
    mlf_index_size,
    mlf_ladder,
    mlf_score_primitives,
    real,
    simd_for,
)

import numpy as np

cdef enum:
    PIECE = 1024


def distribute(const int64_t[::1] groups, const real[::1] scores, int64_t[::1] ends, real[::1] out):
    """Append each score to its group in `out`, moving that group's end along."""
    cdef int64_t i
    with nogil:
        for i in range(groups.shape[0]):
            out[ends[groups[i]]] = scores[i]
            ends[groups[i]] += 1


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
    """Return the starts, levels (with slack) and repeat counts of the ladders of sorted groups."""
    cdef int64_t n_groups = starts.shape[0] - 1, group, i, n = n_groups
    with nogil:
        for group in range(n_groups):
            n += starts[group + 1] > starts[group]
            for i in range(starts[group] + 1, starts[group + 1]):
                n += scores[i] != scores[i - 1]
    new_starts, new_counts = np.zeros(n_groups + 1, np.int64), np.zeros(n)
    new_levels = np.empty(n + MLF_SLACK, np.float32 if real is float else np.float64)
    new_levels[n:] = np.nan
    cdef int64_t[::1] ends = new_starts[1:]
    cdef real[::1] levels = new_levels
    cdef double[::1] counts = new_counts
    n = -1
    with nogil:
        for group in range(n_groups):
            for i in range(starts[group], starts[group + 1]):
                n += i == starts[group] or scores[i] != scores[i - 1]
                levels[n] = scores[i] + 0  # not -0.0
                counts[n] += 1
            n += 1
            levels[n] = NAN
            ends[group] = n + 1
    return new_starts, new_levels, new_counts


cdef inline uint32_t prefix_of(real score) noexcept nogil:
    cdef float narrow = <float>score
    cdef uint32_t bits
    memcpy(&bits, &narrow, sizeof(bits))
    return bits >> 16


def partition(
    const real[::1] scores,
    const double[::1] weights,
    int64_t width,
    const uint16_t[::1] groups,
    real[::1] out,
    double[::1] out_weights,
    int64_t[::1] ends,
):
    """Put the scores in groups, keeping their order, and fill in where each group ends.

    `groups` maps the high 16 bits of a score's float32 to its group. Rows are `width` long.
    """
    cdef int64_t n = scores.shape[0], piece, size, i, group, total = 0
    cdef int64_t[::1] next_place = np.zeros(ends.shape[0], np.int64)
    cdef const double *row_weights = first_or_null(weights)
    cdef int64_t[PIECE] places
    cdef const real *some
    with nogil:
        for i in range(n):
            next_place[groups[prefix_of(scores[i])]] += 1
        for i in range(ends.shape[0]):
            next_place[i], total = total, total + next_place[i]
            ends[i] = total
        for piece in range((n + PIECE - 1) // PIECE):
            some, size = &scores[piece * PIECE], min(<int64_t>PIECE, n - piece * PIECE)
            for i in range(size):
                group = groups[prefix_of(some[i])]
                places[i] = next_place[group]
                next_place[group] += 1
            # Apart from the loop above, whose loads would wait for these scattered stores.
            for i in range(size):
                out[places[i]] = some[i]
            if row_weights:
                for i in range(size):
                    out_weights[places[i]] = row_weights[(piece * PIECE + i) // width]


@cython.final
cdef class Counts:
    """The weight of the scores in each slot of some ladders.

    Plain counts go through the bytes of `near`, which stay in cache and carry when they wrap.
    """

    cdef uint8_t[::1] near
    cdef double[::1] far
    cdef object spare

    def __init__(self, starts):
        size = 2 * starts[len(starts) - 1]
        self.near, self.far = np.zeros(size, np.uint8), np.zeros(size)
        self.spare = 2 * starts[1:] - 1  # nothing is at a ladder's last level, so NaN goes there

    def close(self):
        """Return the weights. Nothing more can be counted."""
        far = np.asarray(self.far)
        far += self.near
        far[self.spare] = 0
        return far


@cython.final
cdef class ThresholdIndex:
    """ThresholdIndex with an index for finding scores in them.

    A score's slot is 2 * i if it lies just below level i, 2 * i + 1 if at it, and -1 if NaN.
    """

    cdef readonly object starts, thresholds
    cdef object memory
    cdef int64_t itemsize
    cdef const mlf_ladder *ladders
    cdef const void *data
    cdef const uint32_t *tables
    cdef const mlf_score_primitives *simd

    def __init__(self, starts, levels):
        padded = levels  # `distinct` leaves the slack that searches need
        if len(levels) < starts[len(starts) - 1] + MLF_SLACK:
            padded = np.concatenate((levels, np.full(MLF_SLACK, np.nan, levels.dtype)))
        self.starts, self.thresholds = starts, padded[:starts[len(starts) - 1]]
        cdef const int64_t[::1] first = starts
        cdef const unsigned char[::1] data = padded.view(np.uint8)
        cdef int64_t n = first.shape[0] - 1, i, size = 0
        cdef unsigned char[::1] memory = np.empty(n * sizeof(mlf_ladder), np.uint8)
        cdef mlf_ladder *ladders = <mlf_ladder *>&memory[0]
        cdef int32_t bits
        for i in range(n):
            ladders[i].start, ladders[i].size = first[i], first[i + 1] - first[i] - 1
            if ladders[i].size >> 32:
                raise MemoryError("An exact AUC cannot hold 2**32 distinct relevant scores.")
            ladders[i].table = size
            size += mlf_index_size(ladders[i].size, &bits)
            ladders[i].bits = bits
        cdef uint32_t[::1] tables = np.zeros(size, np.uint32)
        self.memory = (memory, data, tables)
        self.ladders, self.data, self.tables = ladders, &data[0], &tables[0]
        self.itemsize = levels.itemsize
        self.simd = simd_for(self.itemsize)
        with nogil:
            for i in range(n):
                self.simd.index(ladders + i, self.data, &tables[0])

    def __reduce__(self):
        return ThresholdIndex, (self.starts, self.thresholds)

    def locate(self, const real[::1] scores, const int64_t[::1] which):
        """Return each score's slot in ladder `which[i]`, or in the first if `which` is None."""
        self.check(sizeof(real))
        out = np.empty(scores.shape[0], np.int64)
        cdef int64_t[::1] slots = out
        cdef const int64_t *ladder_of = first_or_null(which)
        with nogil:
            self.simd.locate(
                self.ladders, ladder_of, self.data, self.tables, &scores[0], scores.shape[0],
                &slots[0],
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
        """Count lines `first` up to `last` of `columns`, each contiguous, in their own ladders."""
        self.check(sizeof(real))
        cdef int64_t label, n = columns.shape[1]
        cdef const double *row_weights = first_or_null(weights)
        with nogil:
            for label in range(first, last):
                self.fetch(label, 0, self.ladders[label].size + 1, n)
                self.tally(label, <const char *>&columns[label, 0], row_weights, n, counts)

    def count_range(
        self,
        const real[:, ::1] scores,
        const double[:, ::1] weights,
        const int64_t[:, :] spans,
        int64_t first,
        int64_t last,
        Counts counts,
    ):
        """Count the span of each line of `scores` in the first ladder.

        All those scores have their slots at the levels from `first` up to `last`.
        """
        self.check(sizeof(real))
        cdef int64_t line, start, stop, n = 0
        cdef const double *own_weights = NULL
        cdef bint weighted = weights is not None
        with nogil:
            for line in range(spans.shape[0]):
                n += spans[line, 1] - spans[line, 0]
            self.fetch(0, first, last, n)
            for line in range(spans.shape[0]):
                start, stop = spans[line, 0], spans[line, 1]
                if weighted:
                    own_weights = &weights[line, start]
                self.tally(0, <const char *>&scores[line, start], own_weights, stop - start, counts)

    cdef void fetch(self, int64_t ladder, int64_t first, int64_t last, int64_t n) noexcept nogil:
        """Read some levels in order, which saves a miss on each if n scores will meet most."""
        cdef int64_t start = self.ladders[ladder].start + first
        if last - first <= 8 * n:
            self.simd.inspect(<const char *>self.data + start * self.itemsize, last - first)

    cdef void tally(
        self, int64_t ladder, const char *scores, const double *weights, int64_t n, Counts counts
    ) noexcept nogil:
        cdef int64_t[PIECE] slots
        cdef int64_t piece, start, size, i
        cdef const mlf_ladder *own = self.ladders + ladder
        cdef uint64_t at, spare = 2 * (own.start + own.size) + 1
        cdef uint8_t *near = &counts.near[0]
        cdef double *far = &counts.far[0]
        for piece in range((n + PIECE - 1) // PIECE):
            start = piece * PIECE
            size = min(<int64_t>PIECE, n - start)
            self.simd.locate(
                own, NULL, self.data, self.tables, scores + start * self.itemsize, size, slots
            )
            if weights:
                for i in range(size):
                    far[min(<uint64_t>slots[i], spare)] += weights[start + i]
                continue
            for i in range(size):
                at = min(<uint64_t>slots[i], spare)
                near[at] += 1
                if near[at] == 0:
                    far[at] += 256

    cdef check(self, int64_t itemsize):
        if itemsize != self.itemsize:
            raise TypeError("The scores must have the dtype of the levels.")


cdef struct Sum:  # Kahan's, since a pooled curve has millions of steps
    double total
    double lost


cdef inline void add(Sum *sum, double term) noexcept nogil:
    cdef double fixed = term - sum.lost, total = sum.total + fixed
    sum.lost = (total - sum.total) - fixed
    sum.total = total


def areas(
    const int64_t[::1] starts,
    const double[::1] positives,
    const double[::1] negatives,
    const double[:, ::1] unstored,
):
    """Return the ROC and PR areas of each ladder, NaN where undefined, and its positives' weight.

    `unstored` holds each ladder's positives and negatives that rank below every score.
    """
    out = np.empty((3, starts.shape[0] - 1))
    cdef double[:, ::1] found = out
    cdef int64_t curve, level
    cdef double scale, true, false, here, tied
    cdef Sum roc, pr, all_true
    with nogil:
        for curve in range(found.shape[1]):
            # Scaling by the negatives keeps products of weights in range.
            scale = unstored[1, curve]
            for level in range(2 * starts[curve], 2 * starts[curve + 1]):
                scale += negatives[level]
            roc = pr = all_true = Sum(0, 0)
            false = 0
            for level in range(starts[curve + 1] - 1, starts[curve] - 2, -1):
                if level >= starts[curve]:
                    here, tied = positives[level], negatives[2 * level + 1]
                else:
                    here, tied = unstored[0, curve], unstored[1, curve]
                add(&all_true, here)
                add(&roc, roc_step(here, false / scale, tied / scale))
                false += tied
                add(&pr, pr_step(here, all_true.total, false))
                false += negatives[2 * level] if level >= starts[curve] else 0
            true = all_true.total
            found[0, curve] = max(1 - roc.total / true, 0.0) if true and scale else NAN
            found[1, curve] = pr.total / true if true else NAN
            found[2, curve] = true
    return out
