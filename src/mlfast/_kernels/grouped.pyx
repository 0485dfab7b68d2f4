"""Sums for each group of rows."""

from libc.stdint cimport int64_t, uint64_t

from mlfast._kernels.dispatch cimport first_or_null, simd

import numpy as np


def sum_rows(
    const double[:, ::1] values,
    const int64_t[::1] shared,
    const double[::1] weights,
    const int64_t[::1] groups,
    int64_t n_groups,
):
    """Return what `sums.sum_rows` does, with a leading axis of groups.

    `shared` holds each row's column of the values, or is None.
    """
    out = np.zeros((n_groups, values.shape[0], 4))
    cdef double[:, :, ::1] sums = out
    cdef const double *row_weights = first_or_null(weights)
    cdef double *own
    cdef double value, weight
    cdef const int64_t *columns = first_or_null(shared)
    cdef int64_t row, column, metric
    with nogil:
        for row in range(groups.shape[0]):
            column = columns[row] if columns else row
            own, weight = &sums[groups[row], 0, 0], row_weights[row] if row_weights else 1
            for metric in range(values.shape[0]):
                value = values[metric, column]
                if value == value:
                    own[0] += weight * value
                    own[1] += weight
                else:
                    own[2] += weight
                    own[3] += 1
                own += 4
    return out


def sum_columns(
    const uint64_t[:, ::1] bits,
    const double[::1] weights,
    const int64_t[::1] starts,
    const int64_t[::1] order,
):
    """Return what `bits.sum_columns` does for each group, given the rows of each in `order`."""
    cdef int64_t n_words = bits.shape[1], group, i, word, n
    out = np.zeros((starts.shape[0] - 1, 64 * n_words))
    cdef double[:, ::1] sums = out
    cdef uint64_t[:, ::1] own_bits = np.empty_like(bits)
    cdef double[::1] own_weights = np.empty(bits.shape[0])
    cdef const int64_t *rows
    cdef bint weighted = weights is not None
    with nogil:
        for group in range(sums.shape[0]):
            rows, n = &order[starts[group]], starts[group + 1] - starts[group]
            for word in range(n_words):
                for i in range(n):
                    own_bits[i, word] = bits[rows[i], word]
            for i in range(n if weighted else 0):
                own_weights[i] = weights[rows[i]]
            simd().sum_columns(
                &own_bits[0, 0], n, n_words, &own_weights[0] if weighted else NULL, &sums[group, 0]
            )
    return out


def places(
    const int64_t[::1] starts, const int64_t[::1] columns, const int64_t[::1] groups, int64_t stride
):
    """Return `stride` times the group of each listed cell's row, plus its column."""
    out = np.empty(columns.shape[0], np.int64)
    cdef int64_t[::1] found = out
    cdef int64_t row, i
    with nogil:
        for row in range(groups.shape[0]):
            for i in range(starts[row], starts[row + 1]):
                found[i] = groups[row] * stride + columns[i]
    return out
