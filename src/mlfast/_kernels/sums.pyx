"""Sums in a fixed order, so that their bits depend on the data alone."""

from libc.math cimport isnan
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from mlfast._kernels.dispatch cimport first_or_null, simd

import numpy as np


def sum_rows(const double[:, ::1] values, const double[::1] weights):
    """Summarise each metric's values by row, in which NaN means undefined.

    Returns for each: the weighted sum, the weight of the defined rows, the weight of the
    undefined rows, and their number.
    """
    out = np.empty((values.shape[0], 4))
    cdef double[:, ::1] sums = out
    cdef const double *row_weights = first_or_null(weights)
    cdef int64_t metric
    with nogil:
        for metric in range(values.shape[0]):
            simd().sum_defined(&values[metric, 0], row_weights, values.shape[1], &sums[metric, 0])
    return out


cdef enum:
    ABREAST = 4  # metrics, whose sums in four lanes each stay in registers


cdef void sum_abreast(
    const double *values, const int64_t *places, int64_t n_rows, double[:] out
) noexcept nogil:
    """Sum each row's line of values, in the order of `sum_defined`."""
    cdef double[4][ABREAST] lanes
    cdef double[4][ABREAST] last
    cdef int64_t four, lane, i
    memset(lanes, 0, sizeof(lanes))
    for four in range(n_rows // 4):
        for lane in range(4):
            for i in range(ABREAST):
                lanes[lane][i] += values[ABREAST * places[4 * four + lane] + i]
    memcpy(last, lanes, sizeof(lanes))
    for lane in range(n_rows % 4):
        for i in range(ABREAST):
            last[lane][i] += values[ABREAST * places[n_rows // 4 * 4 + lane] + i]
    for i in range(ABREAST):
        out[i] = (last[0][i] + last[1][i]) + (last[2][i] + last[3][i])


def sum_shared_rows(const double[:, ::1] table, const int64_t[::1] places):
    """Return the bits that `sum_rows(table[:, places], None)` would, without those values."""
    cdef int64_t n_metrics = table.shape[0], n_rows = places.shape[0], row, place, metric
    out = np.zeros((n_metrics + ABREAST, 4))
    cdef double[:, ::1] sums = out, defined = np.zeros((table.shape[1], ABREAST))
    cdef int64_t[::1] counts = np.zeros(table.shape[1], np.int64)
    cdef double value
    cdef int64_t n_undefined, first
    with nogil:
        for row in range(n_rows):
            counts[places[row]] += 1
        for metric in range(n_metrics):
            n_undefined = 0
            for place in range(table.shape[1]):
                value = table[metric, place]
                defined[place, metric % ABREAST] = 0 if isnan(value) else value
                n_undefined += counts[place] if isnan(value) else 0
            sums[metric, 1] = n_rows - n_undefined
            sums[metric, 2] = sums[metric, 3] = n_undefined
            if metric % ABREAST == ABREAST - 1 or metric == n_metrics - 1:
                first = metric - metric % ABREAST
                sum_abreast(&defined[0, 0], &places[0], n_rows, sums[first:, 0])
    return out[:n_metrics]


def add_at(double[::1] sums, const int64_t[::1] places, const double[::1] amounts):
    """Add each amount, or 1 if there are none, at its place. A negative place is passed over."""
    cdef int64_t i
    cdef bint ones = amounts is None
    with nogil:
        for i in range(places.shape[0]):
            if places[i] >= 0:
                sums[places[i]] += 1 if ones else amounts[i]


def sum_lists(const int64_t[::1] starts, const int64_t[::1] columns, const double[::1] values):
    """Return for each row the sum of `values` at its columns."""
    out = np.empty(starts.shape[0] - 1)
    cdef double[::1] sums = out
    cdef int64_t row, i
    cdef double total
    with nogil:
        for row in range(sums.shape[0]):
            total = 0
            for i in range(starts[row], starts[row + 1]):
                total += values[columns[i]]
            sums[row] = total
    return out
