"""A stable radix sort of float32 scores, each with a label of up to 16 bits and perhaps a weight.

A score's key is an unsigned integer that rises with it. The scores are first distributed by the
high half of their keys. Each becomes an item: the low half, and below that its label.
"""

from libc.stdint cimport int8_t, int16_t, int64_t, uint32_t
from libc.string cimport memcpy, memset

from mlfast._kernels.dispatch cimport mlf_prefetch

import numpy as np

ctypedef fused label:
    int8_t
    int16_t

cdef enum:
    BATCH = 64   # scores whose keys are made at a time
    ABREAST = 4  # items that get their places before any is stored


cdef struct Items:
    uint32_t *items
    double *weights  # or NULL


cdef Items items_from(int64_t first, uint32_t[::1] items, double[::1] weights) noexcept nogil:
    cdef Items some = Items(&items[first], NULL)
    if weights is not None:
        some.weights = &weights[first]
    return some


cdef inline uint32_t flips_of(uint32_t is_negative) noexcept nogil:
    """Return the bits in which a score differs from its key."""
    return -is_negative | 0x80000000U


cdef inline uint32_t next_place(uint32_t *end) noexcept nogil:
    end[0] += 1
    return end[0] - 1


cdef int64_t make_keys(const float[::1] scores, int64_t first, uint32_t *keys) noexcept nogil:
    """Fill in a batch of keys, and return its length."""
    cdef int64_t i, n = min(<int64_t>BATCH, scores.shape[0] - first)
    cdef uint32_t bits
    cdef float score
    for i in range(n):
        score = scores[first + i] + <float>0  # not -0.0
        memcpy(&bits, &score, sizeof(bits))
        keys[i] = bits ^ flips_of(bits >> 31)
    return n


def count(const float[::1] scores, uint32_t[::1] sizes):
    """Add the number of keys with each high half to its size."""
    cdef uint32_t[BATCH] keys
    cdef int64_t first = 0, i, n
    with nogil:
        while n := make_keys(scores, first, keys):
            for i in range(n):
                sizes[keys[i] >> 16] += 1
            first += n


def distribute(
    const float[::1] scores,
    const label[::1] labels,
    const double[::1] weights,
    uint32_t[::1] ends,
    uint32_t[::1] items,
    double[::1] item_weights,
):
    """Append each score's item to those of its high half, moving their end along."""
    cdef uint32_t[BATCH] keys, places
    cdef int64_t first = 0, i, n
    cdef bint weighted = weights is not None
    with nogil:
        while n := make_keys(scores, first, keys):
            for i in range(n):
                places[i] = next_place(&ends[keys[i] >> 16])
            for i in range(n):
                items[places[i]] = keys[i] << 16 | <uint32_t>labels[first + i]
                mlf_prefetch(<size_t>&items[places[i]] + 32)
            for i in range(n if weighted else 0):
                item_weights[places[i]] = weights[first + i]
                mlf_prefetch(<size_t>&item_weights[places[i]] + 64)
            first += n


cdef inline void move(
    Items source, int64_t first, int64_t n, int shift, uint32_t *ends, Items out
) noexcept nogil:
    cdef uint32_t[ABREAST] some, places
    cdef int64_t i
    for i in range(n):
        some[i] = source.items[first + i]
    for i in range(n):
        places[i] = next_place(&ends[some[i] >> shift & 255])
    for i in range(n):
        out.items[places[i]] = some[i]
    if source.weights:
        for i in range(n):
            out.weights[places[i]] = source.weights[first + i]


cdef inline void sort_by_byte(
    Items source, int64_t n, int shift, uint32_t *counts, Items out
) noexcept nogil:
    """Uses up the `counts` of each value of the byte."""
    cdef uint32_t total = 0
    cdef int64_t i
    for i in range(256):
        counts[i], total = total, total + counts[i]
    for i in range(n // ABREAST):
        move(source, ABREAST * i, ABREAST, shift, counts, out)
    for i in range(n - n % ABREAST, n):
        move(source, i, 1, shift, counts, out)


def finish(
    uint32_t[::1] items,
    double[::1] weights,
    const int64_t[::1] starts,
    uint32_t first,
    label[::1] labels,
):
    """Sort the items of the high halves from `first` on, and turn them into scores and labels."""
    cdef int64_t half, i, n, longest = np.diff(starts).max()
    cdef uint32_t[::1] spare_items = np.empty(longest, np.uint32)
    cdef double[::1] spare_weights = None if weights is None else np.empty(longest)
    cdef Items own, spare = items_from(0, spare_items, spare_weights)
    cdef uint32_t[2][256] counts
    cdef uint32_t high, flips
    cdef label *own_labels
    with nogil:
        for half in range(starts.shape[0] - 1):
            if not (n := starts[half + 1] - starts[half]):
                continue
            own = items_from(starts[half], items, weights)
            memset(counts, 0, sizeof(counts))
            for i in range(n):
                counts[0][own.items[i] >> 16 & 255] += 1
                counts[1][own.items[i] >> 24] += 1
            sort_by_byte(own, n, 16, counts[0], spare)
            sort_by_byte(spare, n, 24, counts[1], own)
            high, own_labels = <uint32_t>(first + half) << 16, &labels[starts[half]]
            flips = flips_of(~high >> 31)
            for i in range(n):
                own_labels[i] = <label>own.items[i]
                own.items[i] = (high | own.items[i] >> 16) ^ flips
