"""Loops that look into the errors: pairs of labels, extreme scores, and counts by threshold."""

cimport cython
from libc.math cimport isnan
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from mlfast._kernels.dispatch cimport first_or_null, real, simd
from mlfast._kernels.lists cimport scatter

import numpy as np

NO_FLOOR = INT64_MIN


@cython.final
cdef class PairSums:
    """The weight of the rows that have label a in one list and label b in another.

    Pair (a, b) has the key a * n_labels + b. The sums are a hash table until a full matrix would
    be no larger. Weights are positive, so a sum of 0 marks a free slot.
    """

    cdef int64_t n_labels, size, limit
    cdef int shift
    cdef int64_t[::1] keys  # None for the full matrix, where a key is its own slot
    cdef double[::1] sums

    def __init__(self, int64_t n_labels, int64_t limit):
        self.n_labels = n_labels
        self.limit = limit
        self.allocate(1 << 16)

    cdef allocate(self, int64_t capacity):
        if <double>self.n_labels * self.n_labels <= min(2 * capacity, self.limit):
            self.keys, self.sums = None, np.zeros(self.n_labels * self.n_labels)
        else:
            self.keys, self.sums = np.empty(capacity, np.int64), np.zeros(capacity)
            self.shift = 65 - (<object>capacity).bit_length()

    cdef inline int64_t slot(self, int64_t key) noexcept nogil:
        if self.keys is None:
            return key
        cdef uint64_t slot = scatter(key) >> self.shift
        while self.sums[slot] and self.keys[slot] != key:
            slot = (slot + 1) & (self.sums.shape[0] - 1)
        return slot

    cdef grow(self, int64_t room):
        cdef int64_t[::1] keys = self.keys
        cdef double[::1] sums = self.sums
        cdef int64_t old, new
        self.allocate(1 << (<object>(3 * (self.size + room) // 2)).bit_length())
        with nogil:
            for old in range(sums.shape[0]):
                if sums[old]:
                    new = self.slot(keys[old])
                    self.sums[new] = sums[old]
                    if self.keys is not None:
                        self.keys[new] = keys[old]

    cdef inline void add_line(
        self, int64_t first_key, const int64_t *columns, int64_t n, double weight
    ) noexcept nogil:
        cdef int64_t i, slot
        cdef double *line
        if self.keys is None:
            line = &self.sums[first_key]
            for i in range(n):
                line[columns[i]] += weight
            return
        for i in range(n):
            slot = self.slot(first_key + columns[i])
            self.size += not self.sums[slot]
            self.keys[slot] = first_key + columns[i]
            self.sums[slot] += weight

    def add(
        self,
        const int64_t[::1] a_starts,
        const int64_t[::1] a_columns,
        const int64_t[::1] b_starts,
        const int64_t[::1] b_columns,
        const double[::1] weights,
    ):
        """Add each row's pairs. Return False, having stopped, once there are more than `limit`."""
        cdef const double *row_weights = first_or_null(weights)
        cdef int64_t row, i, n
        with nogil:
            for row in range(a_starts.shape[0] - 1):
                n = b_starts[row + 1] - b_starts[row]
                for i in range(a_starts[row], a_starts[row + 1]):
                    if self.keys is not None and 3 * (self.size + n) > 2 * self.sums.shape[0]:
                        with gil:
                            self.grow(n)
                    self.add_line(
                        a_columns[i] * self.n_labels,
                        &b_columns[b_starts[row]],
                        n,
                        row_weights[row] if row_weights else 1,
                    )
                if self.size > self.limit:
                    break
        return self.size <= self.limit

    @property
    def is_matrix(self):
        return self.keys is None

    def add_bits(
        self,
        const int64_t[::1] a_starts,
        const int64_t[::1] a_columns,
        const uint64_t[:, ::1] b_bits,
        const double[::1] weights,
    ):
        """Add to a full matrix: copy out the rows of each label a, and sum their bits by column."""
        cdef int64_t n_words = b_bits.shape[1], total = a_columns.shape[0], a, row, i, at, word
        cdef int64_t[::1] ends = np.zeros(self.n_labels + 1, np.int64)
        cdef uint64_t[::1] words = np.empty(total * n_words, np.uint64)
        cdef double[::1] own_weights = np.empty(total), line = np.empty(64 * n_words)
        cdef bint weighted = weights is not None
        with nogil:
            for i in range(total):
                ends[a_columns[i] + 1] += 1
            for a in range(self.n_labels):
                ends[a + 1] += ends[a]
            for row in range(b_bits.shape[0]):
                for i in range(a_starts[row], a_starts[row + 1]):
                    at = ends[a_columns[i]]
                    ends[a_columns[i]] = at + 1
                    words[at * n_words] = b_bits[row, 0]
                    for word in range(1, n_words):
                        words[at * n_words + word] = b_bits[row, word]
                    if weighted:
                        own_weights[at] = weights[row]
            at = 0
            for a in range(self.n_labels):
                line[:] = 0
                simd().sum_columns(
                    &words[at * n_words], ends[a] - at, n_words,
                    &own_weights[at] if weighted else NULL, &line[0],
                )
                for i in range(self.n_labels):
                    self.sums[a * self.n_labels + i] += line[i]
                at = ends[a]

    def items(self):
        """Return the keys of the pairs that occur, in no order, and their sums."""
        sums = np.asarray(self.sums)
        slots = np.flatnonzero(sums)
        return slots if self.keys is None else np.asarray(self.keys)[slots], sums[slots]

    def get(self, const int64_t[::1] keys):
        """Return the sum of each of some pairs."""
        out = np.empty(keys.shape[0])
        cdef double[::1] found = out
        cdef int64_t i
        with nogil:
            for i in range(keys.shape[0]):
                found[i] = self.sums[self.slot(keys[i])]
        return out


cdef inline int64_t ordered(double score) noexcept nogil:
    """Return an integer that sorts as the score does, with NaN below all others."""
    cdef int64_t bits
    score += 0.0  # not -0.0
    memcpy(&bits, &score, 8)
    return INT64_MIN + 2 if isnan(score) else bits ^ ((bits >> 63) & INT64_MAX)


def above_floors(
    const real[::1] scores,
    const int64_t[::1] labels,
    const int64_t[::1] floors,
    int64_t sign,
    int64_t start,
    int64_t most,
):
    """Find, from `start` on, up to `most` cells whose sort key is above their label's floor.

    The keys ascend with `sign` times the score. Returns the cells, their keys, and where to go on.
    """
    out = np.empty((2, min(most, scores.shape[0] - start)), np.int64)
    cdef int64_t[:, ::1] found = out
    cdef int64_t key, n = 0
    with nogil:
        while start < scores.shape[0] and n < most:
            key = sign * ordered(scores[start])
            if key > floors[labels[start]]:
                found[0, n], found[1, n] = start, key
                n += 1
            start += 1
    return out[0, :n].copy(), out[1, :n].copy(), start


def bin_scores(
    const real[::1] scores,
    const int64_t[::1] lines,
    const uint8_t[::1] relevant,
    const double[::1] weights,
    const double[:, ::1] edges,
    double[:, :, ::1] bins,
):
    """Put each score in the bin numbered by how many of its line's ascending edges it reaches.

    A bin holds the weight of the irrelevant cells, that of the relevant ones, its lowest score
    and its highest. NaN scores and negative lines are passed over.
    """
    cdef const double *cell_weights = first_or_null(weights)
    cdef const double *line
    cdef double *found
    cdef int64_t i, low, n, half
    with nogil:
        for i in range(scores.shape[0]):
            if lines[i] < 0 or isnan(scores[i]):
                continue
            line, low, n = &edges[lines[i], 0], 0, edges.shape[1]
            while n > 1:
                half = n >> 1
                low += half * (line[low + half - 1] <= scores[i])
                n -= half
            found = &bins[lines[i], low + (line[low] <= scores[i]), 0]
            found[relevant[i]] += cell_weights[i] if cell_weights else 1
            found[2] = min(found[2], <double>scores[i])
            found[3] = max(found[3], <double>scores[i])
