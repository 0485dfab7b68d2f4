"""Bit matrices: one bit per cell, each row padded with zeros to whole 64-bit words."""

from libc.stdint cimport int64_t, uint8_t, uint64_t

from mlfast._kernels.dispatch cimport (
    MLF_HAS_NAN,
    MLF_OUTSIDE_UNIT,
    MLF_SLACK,
    first_or_null,
    real,
    simd,
    simd_for,
)

import numpy as np

SLACK = MLF_SLACK
HAS_NAN, OUTSIDE_UNIT = MLF_HAS_NAN, MLF_OUTSIDE_UNIT


def match(const uint8_t[:, ::1] cells, int itemsize, uint64_t a, uint64_t b):
    """Return the bits of the items whose pattern is `a`, those for `b`, and how many of each."""
    cdef int64_t n_rows = cells.shape[0], n_labels = cells.shape[1] // itemsize
    cdef int64_t counts[2]
    out = np.empty((2, n_rows, (n_labels + 63) // 64), np.uint64)
    cdef uint64_t[:, :, ::1] bits = out
    with nogil:
        simd().match(
            &cells[0, 0], n_rows, n_labels, itemsize, a, b, &bits[0, 0, 0], &bits[1, 0, 0], counts
        )
    return out[0], out[1], counts[0], counts[1]


def inspect(const real[::1] scores):
    """Return which of the flags `HAS_NAN` and `OUTSIDE_UNIT` hold for some score."""
    cdef int found = 0
    if scores.shape[0]:
        with nogil:
            found = simd_for(sizeof(real)).inspect(&scores[0], scores.shape[0])
    return found


def to_lists(const uint64_t[:, ::1] bits, int64_t total):
    """Return where each row's columns start, and the columns, of exactly `total` set bits."""
    cdef int64_t n_rows = bits.shape[0]
    out = np.empty(n_rows + 1 + total + MLF_SLACK, np.int64)
    cdef int64_t[::1] both = out
    with nogil:
        simd().list_bits(&bits[0, 0], n_rows, bits.shape[1], total, &both[0], &both[n_rows + 1])
    return out[:n_rows + 1], out[n_rows + 1:n_rows + 1 + total]


def from_lists(const int64_t[::1] starts, const int64_t[::1] columns, int64_t n_labels):
    """Return the bits of the listed cells."""
    out = np.zeros((starts.shape[0] - 1, (n_labels + 63) // 64), np.uint64)
    cdef uint64_t[:, ::1] bits = out
    cdef int64_t row, i
    with nogil:
        for row in range(bits.shape[0]):
            for i in range(starts[row], starts[row + 1]):
                bits[row, columns[i] >> 6] |= <uint64_t>1 << (columns[i] & 63)
    return out


def count_rows(const uint64_t[:, ::1] bits):
    """Return the number of set bits in each row, as floats."""
    out = np.empty(bits.shape[0])
    cdef double[::1] counts = out
    with nogil:
        simd().count_rows(&bits[0, 0], bits.shape[0], bits.shape[1], &counts[0])
    return out


def sum_columns(const uint64_t[:, ::1] bits, const double[::1] weights):
    """Return for each bit position the total weight of the rows that have it set."""
    out = np.zeros(64 * bits.shape[1])
    cdef double[::1] sums = out
    cdef const double *row_weights = first_or_null(weights)
    with nogil:
        simd().sum_columns(&bits[0, 0], bits.shape[0], bits.shape[1], row_weights, &sums[0])
    return out
