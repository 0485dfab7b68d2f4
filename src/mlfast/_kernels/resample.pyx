"""Sums under many resamples side by side.

`draws[row, lane]` says how often resample `lane` drew the row. A row's lanes fill one cache line,
so a cell costs one memory access for all of them.
"""

from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from mlfast._kernels.curves cimport pr_step, roc_step
from mlfast._kernels.dispatch cimport MLF_LANES, first_or_null, simd

import numpy as np

cdef enum:
    N = MLF_LANES
    THRESHOLDS = 8  # whose sums are held at a time, in the nearest cache

LANES = N


def sum_groups(
    const uint8_t[:, ::1] draws,
    int64_t n_lanes,
    const int64_t[::1] starts,
    const int32_t[::1] rows,
    const double[::1] amounts,
):
    """Return the sum over each group of rows, by lane and group. `rows` needs slack."""
    out = np.empty((n_lanes, starts.shape[0] - 1))
    cdef double[:, ::1] found = out
    cdef const double *each = first_or_null(amounts)
    cdef double[N] sums
    cdef int64_t group, lane
    with nogil:
        for group in range(found.shape[1]):
            simd().sum_draws(&draws[0, 0], &starts[group], 1, &rows[0], each, sums)
            for lane in range(n_lanes):
                found[lane, group] = sums[lane]
    return out


def sum_rows(const uint8_t[:, ::1] draws, const double[:, ::1] values, const double[::1] weights):
    """Return what `sums.sum_rows` does, by lane, leaving the number of undefined rows at 0."""
    out = np.zeros((values.shape[0], 4, N))
    cdef double[:, :, ::1] sums = out
    cdef const double *weight = first_or_null(weights)
    cdef double[N] drawn
    cdef double value
    cdef double *line_sums
    cdef int64_t row, line, lane
    with nogil:
        for row in range(values.shape[1]):
            value = weight[row] if weight else 1
            for lane in range(N):
                drawn[lane] = value * draws[row, lane]
            for line in range(values.shape[0]):
                value, line_sums = values[line, row], &sums[line, 0, 0]
                if value == value:
                    for lane in range(N):
                        line_sums[lane] += value * drawn[lane]
                        line_sums[N + lane] += drawn[lane]
                else:
                    for lane in range(N):
                        line_sums[2 * N + lane] += drawn[lane]
    return out.transpose(2, 0, 1)


cdef struct CurveSums:  # the running sums of a curve, from its top down
    double[N] true
    double[N] false
    double[N] roc
    double[N] pr


cdef inline void step(CurveSums *c, const double *sums) noexcept nogil:
    """Take in a threshold's three groups."""
    cdef int64_t lane
    cdef double here, tied, true, false
    for lane in range(N):
        here, tied = sums[lane], sums[N + lane]
        true, false = c.true[lane] + here, c.false[lane] + tied
        c.roc[lane] += roc_step(here, c.false[lane], tied)
        c.pr[lane] += pr_step(here, true, false)
        c.true[lane], c.false[lane] = true, false + sums[2 * N + lane]


def areas(
    const uint8_t[:, ::1] draws,
    const int64_t[::1] curve_starts,
    const int64_t[::1] starts,
    const int32_t[::1] rows,
    const double[::1] amounts,
    const double[:, :, :] unstored,
):
    """Return what `curves.areas` does, by lane. Amounts must be of moderate size.

    Each threshold has three groups of rows, stored from the last to the first: the positives
    at it, the negatives at it, and the negatives just below it.
    """
    cdef int64_t n_lanes = unstored.shape[0], n_curves = curve_starts.shape[0] - 1
    out = np.empty((n_lanes, 3, n_curves))
    cdef double[:, :, ::1] found = out
    cdef const double *each = first_or_null(amounts)
    cdef const int64_t *group = &starts[0]
    cdef double[3 * THRESHOLDS * N] sums
    cdef int64_t curve, lane, threshold, left, some
    cdef double true, false
    cdef CurveSums c
    with nogil:
        for curve in range(n_curves - 1, -1, -1):
            memset(&c, 0, sizeof(c))
            left = curve_starts[curve + 1] - curve_starts[curve]
            while left:
                some = min(left, <int64_t>THRESHOLDS)
                simd().sum_draws(&draws[0, 0], group, 3 * some, &rows[0], each, sums)
                for threshold in range(some):
                    step(&c, &sums[3 * N * threshold])
                group, left = group + 3 * some, left - some
            memset(sums, 0, 3 * N * sizeof(double))
            for lane in range(n_lanes):
                sums[lane], sums[N + lane] = unstored[lane, 0, curve], unstored[lane, 1, curve]
            step(&c, sums)
            for lane in range(n_lanes):
                true, false = c.true[lane], c.false[lane]
                found[lane, 0, curve] = 1 - c.roc[lane] / true / false if true and false else NAN
                found[lane, 1, curve] = c.pr[lane] / true if true else NAN
                found[lane, 2, curve] = true
    return out


def file_rows(
    const int64_t[::1] groups,
    const int64_t[::1] rows,
    const double[::1] amounts,
    int64_t[::1] ends,
    int32_t[::1] filed_rows,
    double[::1] filed_amounts,
):
    """Append each row and its amount to its group, moving that group's end along."""
    cdef int64_t i
    cdef bint with_amounts = amounts is not None
    with nogil:
        for i in range(groups.shape[0]):
            filed_rows[ends[groups[i]]] = <int32_t>rows[i]
            if with_amounts:
                filed_amounts[ends[groups[i]]] = amounts[i]
            ends[groups[i]] += 1
