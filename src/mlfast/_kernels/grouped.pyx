"""Sums for each group of rows."""

from libc.stdint cimport int64_t

from mlfast._kernels.dispatch cimport first_or_null

import numpy as np


def sum_rows(
    const double[:, ::1] values,
    const double[::1] weights,
    const int64_t[::1] groups,
    int64_t n_groups,
):
    """Return what `sums.sum_rows` does, with a leading axis of groups."""
    out = np.zeros((n_groups, values.shape[0], 4))
    cdef double[:, :, ::1] sums = out
    cdef const double *row_weights = first_or_null(weights)
    cdef double *own
    cdef double value, weight
    cdef int64_t row, metric
    with nogil:
        for row in range(values.shape[1]):
            own, weight = &sums[groups[row], 0, 0], row_weights[row] if row_weights else 1
            for metric in range(values.shape[0]):
                value = values[metric, row]
                if value == value:
                    own[0] += weight * value
                    own[1] += weight
                else:
                    own[2] += weight
                    own[3] += 1
                own += 4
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
