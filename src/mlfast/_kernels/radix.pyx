"""A radix sort of float32 scores, each with a label of at most 16 bits.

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
    BATCH = 64  # scores whose keys are made at a time
    ABREAST = 4  # items that get their places before any is stored


cdef inline uint32_t flips_of(uint32_t is_negative) noexcept nogil:
    """Return the bits in which a score differs from its key."""
    return -is_negative | 0x80000000U


cdef int64_t make_keys(const float[::1] scores, int64_t first, uint32_t *keys) noexcept nogil:
    """Fill in a batch of keys, and return its length."""
    cdef int64_t i, n = min(<int64_t>BATCH, scores.shape[0] - first)
    memcpy(keys, &scores[first], n * sizeof(float))
    for i in range(n):
        keys[i] ^= flips_of(keys[i] >> 31)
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
    const float[::1] scores, const label[::1] labels, uint32_t[::1] ends, uint32_t[::1] items
):
    """Append each score's item to those of its high half, moving their end along."""
    cdef uint32_t[BATCH] keys
    cdef uint32_t[BATCH] places
    cdef int64_t first = 0, i, n
    with nogil:
        while n := make_keys(scores, first, keys):
            for i in range(n):
                places[i] = ends[keys[i] >> 16]
                ends[keys[i] >> 16] = places[i] + 1
            for i in range(n):
                items[places[i]] = keys[i] << 16 | <uint32_t>labels[first + i]
                mlf_prefetch(<size_t>&items[places[i]] + 32)
            first += n


cdef inline void sort_by_byte(
    const uint32_t *items, int64_t n, int shift, uint32_t *counts, uint32_t *out
) noexcept nogil:
    """Keeps items with the same byte in their order. Uses up the `counts` of each byte."""
    cdef int64_t[ABREAST] places
    cdef uint32_t[ABREAST] some
    cdef int64_t batch, i, total = 0
    for i in range(256):
        counts[i], total = total, total + counts[i]
    for batch in range(n // ABREAST):
        for i in range(ABREAST):
            some[i] = items[ABREAST * batch + i]
        for i in range(ABREAST):
            places[i] = next_place(counts, some[i] >> shift)
        for i in range(ABREAST):
            out[places[i]] = some[i]
    for i in range(n - n % ABREAST, n):
        out[next_place(counts, items[i] >> shift)] = items[i]


cdef inline uint32_t next_place(uint32_t *ends, uint32_t byte) noexcept nogil:
    ends[byte & 255] += 1
    return ends[byte & 255] - 1


def finish(uint32_t[::1] items, const int64_t[::1] starts, uint32_t first, label[::1] labels):
    """Sort the items of the high halves from `first` on, and turn them into scores and labels."""
    cdef uint32_t[::1] scratch = np.empty(np.diff(starts).max(), np.uint32)
    cdef uint32_t[2][256] counts
    cdef int64_t half, i, n
    cdef uint32_t high, flips
    cdef uint32_t *own
    cdef label *own_labels
    with nogil:
        for half in range(starts.shape[0] - 1):
            if not (n := starts[half + 1] - starts[half]):
                continue
            own, own_labels = &items[starts[half]], &labels[starts[half]]
            memset(counts, 0, sizeof(counts))
            for i in range(n):
                counts[0][own[i] >> 16 & 255] += 1
                counts[1][own[i] >> 24] += 1
            sort_by_byte(own, n, 16, counts[0], &scratch[0])
            sort_by_byte(&scratch[0], n, 24, counts[1], own)
            high = <uint32_t>(first + half) << 16
            flips = flips_of(~high >> 31)
            for i in range(n):
                own_labels[i] = <label>own[i]
                own[i] = (high | own[i] >> 16) ^ flips
