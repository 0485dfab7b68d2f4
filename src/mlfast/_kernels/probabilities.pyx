"""How far probabilities are from the truth. A residual is the truth less the probability."""

from libc.stdint cimport int64_t, uint64_t

from mlfast._kernels.dispatch cimport MLF_BINS, first_or_null, real, simd_for

import numpy as np

BINS = MLF_BINS


def list_errors(const real[::1] scores, const uint64_t[::1] relevant, bint logits):
    """Return each cell's log loss, residual and bin, and how many cells were clipped."""
    cdef int64_t n = scores.shape[0], n_clipped
    out = np.empty(n), np.empty(n), np.empty(n, np.int64)
    cdef double[::1] losses = out[0], residuals = out[1]
    cdef int64_t[::1] bins = out[2]
    with nogil:
        n_clipped = simd_for(sizeof(real)).list_errors(
            &scores[0], n, &relevant[0], logits, &losses[0], &residuals[0], &bins[0]
        )
    return *out, n_clipped


def sum_errors(
    const real[:, ::1] scores,
    const uint64_t[:, ::1] relevant,
    const double[::1] weights,
    bint logits,
    double[:, ::1] losses,
    double[:, ::1] squares,
    double[:, ::1] residuals,
):
    """Add by label the log losses, the squared residuals and, in a line per bin, the residuals.

    Sums that are None are left out. Returns how many cells were clipped for `losses`.
    """
    cdef const double *row_weights = first_or_null(weights)
    cdef double *loss_sums = NULL if losses is None else &losses[0, 0]
    cdef double *square_sums = NULL if squares is None else &squares[0, 0]
    cdef double *residual_sums = NULL if residuals is None else &residuals[0, 0]
    cdef int64_t n_clipped
    with nogil:
        n_clipped = simd_for(sizeof(real)).sum_errors(
            &scores[0, 0], scores.shape[0], scores.shape[1], &relevant[0, 0], row_weights, logits,
            loss_sums, square_sums, residual_sums,
        )
    return n_clipped
