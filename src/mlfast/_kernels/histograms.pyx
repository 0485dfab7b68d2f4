"""Histograms of scores with a fixed number of bins and no fixed range.

Scores map to integer keys in the same order, and a bin holds the keys that agree but for their low
`shift` bits. Only occupied bins are stored, and the shift is the least with which they fit. It thus
depends on the set of scores alone, not on the order in which they came.
"""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memmove, memset

from mlfast._kernels.dispatch cimport first_or_null, real


cdef struct Bin:
    uint64_t low  # the least and the greatest key in it
    uint64_t high
    double negatives
    double positives


cdef struct Shape:
    int64_t size
    int64_t shift


cdef inline uint64_t key_of(double score) noexcept nogil:
    cdef uint64_t bits, sign = <uint64_t>1 << 63
    score += 0  # not -0.0
    memcpy(&bits, &score, sizeof(bits))
    return ~bits if bits & sign else bits | sign


cdef inline void absorb(Bin *bin, Bin other) noexcept nogil:
    bin.low = min(bin.low, other.low)
    bin.high = max(bin.high, other.high)
    bin.negatives += other.negatives
    bin.positives += other.positives


cdef void coarsen(Bin *bins, Shape *shape) noexcept nogil:
    cdef int64_t i, n = 0
    shape.shift += 1
    for i in range(shape.size):
        if n and bins[n - 1].low >> shape.shift == bins[i].low >> shape.shift:
            absorb(bins + n - 1, bins[i])
        else:
            bins[n] = bins[i]
            n += 1
    memset(bins + n, 0, (shape.size - n) * sizeof(Bin))
    shape.size = n


cdef void insert(Bin *bins, Shape *shape, int64_t capacity, Bin new) noexcept nogil:
    cdef int64_t at, span, half
    cdef uint64_t floor
    while True:
        floor = new.low >> shape.shift << shape.shift
        at, span = 0, shape.size
        while span > 1:
            half = span >> 1
            at += half * (bins[at + half - 1].low < floor)
            span -= half
        at += span == 1 and bins[at].low < floor
        if at < shape.size and (bins[at].low ^ floor) >> shape.shift == 0:
            absorb(bins + at, new)
            return
        if shape.size < capacity:
            memmove(bins + at + 1, bins + at, (shape.size - at) * sizeof(Bin))
            bins[at] = new
            shape.size += 1
            return
        coarsen(bins, shape)


def add(
    uint64_t[:, :, ::1] bins,
    int64_t[:, ::1] shapes,
    const int64_t[::1] which,
    const real[::1] scores,
    const uint8_t[::1] relevant,
    const double[::1] weights,
):
    """Count each score that is not NaN in histogram `which[i]`, or in the first if that is None.

    `bins` holds four 8-byte fields per bin, and `shapes` a size and a shift per histogram.
    """
    cdef const int64_t *histogram_of = first_or_null(which)
    cdef const double *weight_of = first_or_null(weights)
    cdef int64_t i, h
    cdef uint64_t key
    cdef double weight
    with nogil:
        for i in range(scores.shape[0]):
            if scores[i] == scores[i]:
                h = histogram_of[i] if histogram_of else 0
                key, weight = key_of(scores[i]), weight_of[i] if weight_of else 1
                insert(
                    <Bin *>&bins[h, 0, 0], <Shape *>&shapes[h, 0], bins.shape[1],
                    Bin(key, key, weight * (1 - relevant[i]), weight * relevant[i]),
                )


def merge(
    uint64_t[:, :, ::1] bins,
    int64_t[:, ::1] shapes,
    const uint64_t[:, :, ::1] other_bins,
    const int64_t[:, ::1] other_shapes,
):
    """Add other histograms, which lie elsewhere in memory."""
    cdef int64_t h, i
    with nogil:
        for h in range(bins.shape[0]):
            while shapes[h, 1] < other_shapes[h, 1]:
                coarsen(<Bin *>&bins[h, 0, 0], <Shape *>&shapes[h, 0])
            for i in range(other_shapes[h, 0]):
                insert(
                    <Bin *>&bins[h, 0, 0], <Shape *>&shapes[h, 0], bins.shape[1],
                    (<const Bin *>&other_bins[h, i, 0])[0],
                )
