"""How much a curve's two areas fall when one cell is left out."""

from libc.math cimport fmax
from libc.stdint cimport int64_t

from mlfast._kernels.curves cimport pr_step, roc_step

import numpy as np

cdef enum:
    ROC = 0
    PR = 1


cdef struct RunningSums:  # of a curve, with weights in units of one row
    double n_true, n_false, roc, pr
    double rise  # of the precisions passed so far, summed, if a negative above them leaves
    double fall  # and their fall if a positive does
    double without_self  # the sum of the precisions in which a positive does not count itself


cdef inline void negative(const RunningSums *c, double outranked_by, double *out) noexcept nogil:
    out[ROC] = (outranked_by / c.n_true - c.roc) / fmax(c.n_false - 1, 1)
    out[PR] = -c.rise / c.n_true


cdef inline void ascend(
    RunningSums *c, double here, double tied, double true, double false, double *positive
) noexcept nogil:
    """Pass a threshold with these weights at it, and at or above it."""
    cdef double rank = true + false, others = fmax(c.n_true - 1, 0.5)
    cdef double precision = fmax(true - 1, 0) / fmax(rank - 1, false) if false else 1
    c.without_self += here * precision
    if here and false:
        c.rise += here * true / rank / fmax(rank - 1, true)
        c.fall += here * false / rank / fmax(rank - 1, false)
    positive[ROC] = (1 - (false - 0.5 * tied) / c.n_false - c.roc) / others if c.n_false else 0
    positive[PR] = (c.fall + precision - c.pr) / others


def leave_one_out(
    const int64_t[::1] starts,
    const double[::1] positives,
    const double[::1] negatives,
    const double[:, :] unstored,
    const double[::1] units,
):
    """Return the falls in ROC and PR AUC, for a cell whose weight is its curve's unit.

    They are by threshold for positives, by bin for negatives, and by curve for a positive and
    a negative without a score. Last comes each curve's PR AUC if no positive counts itself.
    """
    cdef int64_t n_curves = starts.shape[0] - 1, curve, i
    tables = (
        np.zeros((positives.shape[0], 2)),
        np.zeros((negatives.shape[0], 2)),
        np.zeros((n_curves, 2, 2)),
        np.full(n_curves, np.nan),
    )
    cdef double[:, ::1] of_positive = tables[0], of_negative = tables[1]
    cdef double[:, :, ::1] of_unstored = tables[2]
    cdef double[::1] least_pr = tables[3]
    cdef double here, tied, true, false, unit
    cdef RunningSums c
    with nogil:
        for curve in range(n_curves):
            unit = units[curve]
            if not unit > 0:
                continue
            c = RunningSums(0, 0, 0, 0, 0, 0, 0)
            for i in range(starts[curve + 1] - 1, starts[curve] - 1, -1):
                descend(&c, positives[i] / unit, negatives[2 * i + 1] / unit)
                of_positive[i, 0], of_positive[i, 1] = c.n_true, c.n_false  # until the way up
                c.n_false += negatives[2 * i] / unit
            here, tied = unstored[0, curve] / unit, unstored[1, curve] / unit
            descend(&c, here, tied)
            c.roc = 1 - c.roc / c.n_true / c.n_false if c.n_false else 0
            c.pr /= c.n_true

            ascend(&c, here, tied, c.n_true, c.n_false, &of_unstored[curve, 0, 0])
            negative(&c, c.n_true - 0.5 * here, &of_unstored[curve, 1, 0])
            for i in range(starts[curve], starts[curve + 1]):
                here, tied = positives[i] / unit, negatives[2 * i + 1] / unit
                true, false = of_positive[i, 0], of_positive[i, 1]
                negative(&c, true, &of_negative[2 * i, 0])
                ascend(&c, here, tied, true, false, &of_positive[i, 0])
                negative(&c, true - 0.5 * here, &of_negative[2 * i + 1, 0])
            least_pr[curve] = c.without_self / c.n_true
    return tables


cdef inline void descend(RunningSums *c, double here, double tied) noexcept nogil:
    c.roc += roc_step(here, c.n_false, tied)
    c.n_true += here
    c.n_false += tied
    c.pr += pr_step(here, c.n_true, c.n_false)
