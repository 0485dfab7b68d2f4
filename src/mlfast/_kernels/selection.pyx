"""The k best labels of each row, relevant or not. NaN marks an unknown cell, which is passed over.

Rows are `width` long when `starts` is None.
"""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport int64_t, uint8_t

from mlfast._kernels.dispatch cimport real
from mlfast._kernels.ranks cimport BEST, EXPECTED, FIRST, Ties

import numpy as np

cdef enum:
    SHORT = 8


cdef inline void replace_least(real *heap, int64_t size, real score) noexcept nogil:
    cdef int64_t at = 0, child = 1
    while child < size:
        child += child + 1 < size and heap[child + 1] < heap[child]
        if heap[child] >= score:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = score


cdef inline void replace_least_sorted(real *best, int64_t size, real score) noexcept nogil:
    """The same for a short ascending list, without a branch."""
    cdef int64_t i
    cdef real lower
    for i in range(size - 1):
        lower = best[i + 1] if best[i + 1] < score else score
        best[i] = lower if lower > best[i] else best[i]
    best[size - 1] = score if score > best[size - 1] else best[size - 1]


cdef real kth_of(const real *scores, int64_t n, int64_t k, real *best) noexcept nogil:
    """Return the k-th highest score, or NaN if there are fewer."""
    cdef int64_t i, known = 0
    if n < k:
        return NAN
    for i in range(k):
        best[i] = -INFINITY
    for i in range(n):
        if scores[i] > best[0]:
            if k <= SHORT:
                replace_least_sorted(best, k, scores[i])
            else:
                replace_least(best, k, scores[i])
    if best[0] > -INFINITY:
        return best[0]
    for i in range(n):
        known += scores[i] == scores[i]
    return best[0] if known >= k else NAN


def kth_scores(const real[::1] scores, const int64_t[::1] starts, int64_t width, int64_t k):
    """Return the k-th highest score of each row, NaN where a row has fewer. k is at least 1."""
    dtype = np.float32 if real is float else np.float64
    cdef bint ragged = starts is not None
    out = np.empty(starts.shape[0] - 1 if ragged else scores.shape[0] // width, dtype)
    cdef real[::1] kth = out, best = np.empty(min(k, width) + 1, dtype)
    cdef int64_t row, start
    with nogil:
        for row in range(kth.shape[0]):
            start = starts[row] if ragged else row * width
            kth[row] = kth_of(
                &scores[start], starts[row + 1] - start if ragged else width, k, &best[0]
            )
    return out


def shortlist(
    const real[::1] scores, const int64_t[::1] starts, int64_t width, const real[::1] cuts
):
    """Return the row starts and flat places of the scores not below their row's cut.

    A NaN cut passes all.
    """
    new_starts, places = np.zeros(cuts.shape[0] + 1, np.int64), np.empty(scores.shape[0], np.int64)
    cdef int64_t[::1] ends = new_starts[1:], kept = places
    cdef bint ragged = starts is not None
    cdef int64_t row, i, n = 0
    cdef real cut
    with nogil:
        for row in range(cuts.shape[0]):
            cut = cuts[row] if cuts[row] == cuts[row] else -INFINITY
            for i in range(
                starts[row] if ragged else row * width,
                starts[row + 1] if ragged else (row + 1) * width,
            ):
                kept[n] = i
                n += scores[i] >= cut
            ends[row] = n
    return new_starts, places[:n]


def shares(
    const real[::1] scores,
    const int64_t[::1] starts,
    const uint8_t[::1] relevant,
    const real[::1] kth,
    int64_t k,
    Ties ties,
):
    """Return how much of a place in its row's top k each entry gets.

    Labels tied at the k-th place that the rule cannot tell apart share the places left equally.
    For the rule "first", rows are in column order.
    """
    out = np.empty(scores.shape[0])
    cdef double[::1] share = out
    cdef int64_t row, i, left
    cdef int64_t[2] tied
    cdef double[2] each
    cdef int favoured = ties == BEST
    with nogil:
        for row in range(kth.shape[0]):
            left, tied[0], tied[1] = k, 0, 0
            for i in range(starts[row], starts[row + 1]):
                share[i] = not scores[i] < kth[row]
                left -= scores[i] > kth[row]
                tied[relevant[i]] += scores[i] == kth[row]
            if tied[0] + tied[1] <= left:
                continue
            if ties == EXPECTED:
                each[0] = each[1] = <double>left / (tied[0] + tied[1])
            else:
                each[favoured] = <double>left / max(left, tied[favoured])
                each[1 - favoured] = (
                    <double>max(left - tied[favoured], 0) / max(tied[1 - favoured], 1)
                )
            for i in range(starts[row], starts[row + 1]):
                if scores[i] == kth[row]:
                    share[i] = left > 0 if ties == FIRST else each[relevant[i]]
                    left -= 1
    return out
