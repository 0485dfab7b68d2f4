"""How each row's precision, recall and errors change as one threshold falls.

A cell's bin is the number of thresholds that its score reaches, so bin 0 is never predicted.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from mlfast._kernels.dispatch cimport first_or_null

import numpy as np

cpdef enum:  # the sums of a bin: what the rows gain as its cells come to be predicted
    PREDICTING  # rows with a prediction
    PRECISION
    RECALL
    RELEVANT  # the weight of relevant cells
    IRRELEVANT
    N_SUMS


cdef void sort_by_bin(uint64_t *keys, uint64_t *spare, int64_t n, int64_t n_bins) noexcept nogil:
    """Sort stably by the high 32 bits, a byte at a time unless the keys are few."""
    cdef int32_t places[257]
    cdef uint64_t *source = keys
    cdef uint64_t key
    cdef int64_t i, j
    cdef int shift = 32
    if n < 32:
        for i in range(1, n):
            key, j = keys[i], i
            while j and keys[j - 1] >> 32 > key >> 32:
                keys[j] = keys[j - 1]
                j -= 1
            keys[j] = key
        return
    while (n_bins - 1) >> (shift - 32):
        memset(places, 0, sizeof(places))
        for i in range(n):
            places[(source[i] >> shift & 255) + 1] += 1
        for i in range(256):
            places[i + 1] += places[i]
        for i in range(n):
            key = source[i]
            spare[places[key >> shift & 255]] = key
            places[key >> shift & 255] += 1
        source, spare = spare, source
        shift += 8
    if source != keys:
        memcpy(keys, source, n * sizeof(uint64_t))


def order(
    const int64_t[::1] starts,
    const int64_t[::1] slots,
    const uint8_t[::1] relevant,
    int64_t n_bins,
):
    """Return each row's scores in ascending order of bin, as keys for `add`.

    `slots` come from `ThresholdIndex.locate`. A key holds the bin, the place in the row, and
    whether the cell is relevant.
    """
    out = np.empty(slots.shape[0], np.uint64)
    cdef uint64_t[::1] keys = out, spare = np.empty(np.diff(starts).max() + 1, np.uint64)
    cdef int64_t row, i
    with nogil:
        for row in range(starts.shape[0] - 1):
            for i in range(starts[row], starts[row + 1]):
                keys[i] = <uint64_t>(slots[i] + 1) >> 1 << 32 | (i - starts[row]) << 1 | relevant[i]
            sort_by_bin(&keys[starts[row]], &spare[0], starts[row + 1] - starts[row], n_bins)
    return out


def add(
    const int64_t[::1] starts,
    const uint64_t[::1] keys,
    const int64_t[::1] columns,
    const double[::1] label_weights,
    const double[::1] row_weights,
    const double[::1] truth_weights,
    double[:, ::1] sums,
):
    """Add the rows to the `sums` by bin. Without `columns`, a cell's column is its place.

    `truth_weights` is what each row's relevant labels weigh.
    """
    cdef const int64_t *column_of = first_or_null(columns)
    cdef const double *weight_of = first_or_null(label_weights)
    cdef double weight, share, cell = 1, right, wrong, hits, predicted, precision, before
    cdef double *own
    cdef int64_t row, i, place
    cdef uint64_t bin
    with nogil:
        for row in range(row_weights.shape[0]):
            weight, hits, predicted, before = row_weights[row], 0, 0, 0
            share = 1 / truth_weights[row] if truth_weights[row] else 0
            i = starts[row + 1] if weight else starts[row]
            while i > starts[row]:
                bin, right, wrong = keys[i - 1] >> 32, 0, 0
                while i > starts[row] and keys[i - 1] >> 32 == bin:
                    i -= 1
                    if weight_of:
                        place = <uint32_t>keys[i] >> 1
                        cell = weight_of[column_of[starts[row] + place] if column_of else place]
                    right += cell * (keys[i] & 1)
                    wrong += cell * (~keys[i] & 1)
                if right + wrong == 0:
                    continue
                own = &sums[bin, 0]
                own[<int>PREDICTING] += weight * (predicted == 0)
                hits += right
                predicted += right + wrong
                precision = hits / predicted
                own[<int>PRECISION] += weight * (precision - before)
                own[<int>RECALL] += weight * (share * right)  # weight * share may overflow
                own[<int>RELEVANT] += weight * right
                own[<int>IRRELEVANT] += weight * wrong
                before = precision
