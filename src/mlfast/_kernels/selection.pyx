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
    LANES = 16


cdef inline void replace_least(real *heap, int64_t size, real score) noexcept nogil:
    cdef int64_t at = 0, child = 1
    while child < size:
        child += child + 1 < size and heap[child + 1] < heap[child]
        if heap[child] >= score:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = score


cdef inline real kth_of_few(const real *scores, int64_t n, int64_t k) noexcept nogil:
    """Sort at most `SHORT` scores in registers, with -inf for NaN, and return the k-th."""
    cdef real[SHORT] best
    cdef real score, lower
    cdef int64_t i, j
    for i in range(SHORT):
        score = scores[min(i, n - 1)]
        score = score if score > -INFINITY else -INFINITY
        score = score if i < n else -INFINITY
        for j in range(i):
            lower = best[j] if best[j] < score else score
            best[j] = best[j] if best[j] > score else score
            score = lower
        best[i] = score
    return best[k - 1]


cdef real kth_of(const real *scores, int64_t n, int64_t k, real *best) noexcept nogil:
    """Return the k-th highest score, or NaN if there are fewer."""
    cdef int64_t i, known = 0
    if n < k:
        return NAN
    if n <= SHORT:
        best[0] = kth_of_few(scores, n, k)
    else:
        for i in range(k):
            best[i] = -INFINITY
        for i in range(n):
            if scores[i] > best[0]:
                replace_least(best, k, scores[i])
    if best[0] > -INFINITY:
        return best[0]
    for i in range(n):
        known += scores[i] == scores[i]
    return best[0] if known >= k else NAN


cdef int64_t list_candidates(
    const real *scores, int64_t n, int64_t k, int64_t *places
) noexcept nogil:
    """List, in order, some places among which are those of the top k, and return how many.

    The row is taken as `LANES` interleaved parts. At least k scores reach the k-th of their maxima,
    and only the parts whose maximum does are looked at again.
    """
    cdef real[LANES] maxima
    cdef int[LANES] as_high, lanes
    cdef real bound = -INFINITY, score
    cdef int64_t i, lane, n_lanes = 0, found = 0
    cdef int64_t n_rounds = n // LANES if n >= 2 * LANES and k <= SHORT else 0
    if n_rounds:
        for lane in range(LANES):
            maxima[lane], as_high[lane] = -INFINITY, 0
        for i in range(n_rounds):
            for lane in range(LANES):
                score = scores[i * LANES + lane]
                maxima[lane] = score if score > maxima[lane] else maxima[lane]
        for i in range(LANES):
            for lane in range(LANES):
                as_high[lane] += maxima[i] >= maxima[lane]
        for lane in range(LANES):
            score = maxima[lane] if as_high[lane] >= k else -INFINITY
            bound = score if score > bound else bound
        for lane in range(LANES):
            lanes[n_lanes] = <int>lane
            n_lanes += maxima[lane] >= bound
    for i in range(n_rounds):
        for lane in range(n_lanes):
            places[found] = i * LANES + lanes[lane]
            found += scores[i * LANES + lanes[lane]] >= bound
    for i in range(n_rounds * LANES, n):
        places[found] = i
        found += scores[i] >= bound
    return found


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


def shortlist(const real[::1] scores, const int64_t[::1] starts, int64_t width, int64_t k):
    """Return the row starts, places in the row and values of each top k and all tied with it."""
    cdef bint ragged = starts is not None
    cdef int64_t n_rows = starts.shape[0] - 1 if ragged else scores.shape[0] // width
    dtype = np.float32 if real is float else np.float64
    new_starts, new_places = np.zeros(n_rows + 1, np.int64), np.empty(scores.shape[0], np.int64)
    new_values = np.empty(scores.shape[0], dtype)
    cdef int64_t[::1] ends = new_starts[1:], places = new_places
    cdef real[::1] values = new_values, best = np.empty(min(k, width) + 1, dtype)
    cdef const real *row_scores
    cdef int64_t row, i, length, end, n = 0
    cdef real cut, score
    with nogil:
        for row in range(n_rows):
            row_scores = &scores[starts[row] if ragged else row * width]
            length = starts[row + 1] - starts[row] if ragged else width
            end = n + list_candidates(row_scores, length, k, &places[n])
            for i in range(n, end):
                values[i] = row_scores[places[i]]
            cut = kth_of(&values[n], end - n, k, &best[0])
            for i in range(n, end):
                score = values[i]
                places[n], values[n] = places[i], score
                n += not score < cut
            ends[row] = n
    return new_starts, new_places[:n], new_values[:n]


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
