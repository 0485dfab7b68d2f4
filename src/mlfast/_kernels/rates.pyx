"""The set metrics, from confusion counts of rows, of labels or of all cells. 0 / 0 gives NaN."""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int64_t

import numpy as np

RATES = (
    "precision", "recall", "f1", "jaccard", "specificity", "hamming_loss", "subset_accuracy",
    "mcc", "balanced_accuracy", "wrong", "known",
)

cdef enum:  # places in `RATES`
    PRECISION
    RECALL
    F
    JACCARD
    SPECIFICITY
    HAMMING_LOSS
    SUBSET_ACCURACY
    MCC
    BALANCED_ACCURACY
    WRONG
    KNOWN

cdef enum:
    BATCH = 512  # so that the counts stay in the nearest cache from one rate to the next


cdef inline void share(
    const double *right, const double *wrong, const double *other_errors, bint zero_if_wrong,
    int64_t n, double *out,
) noexcept nogil:
    cdef int64_t i
    cdef double errors, factor = zero_if_wrong
    for i in range(n):
        errors = other_errors[i] * (factor if right[i] + wrong[i] == 0 else 0)
        out[i] = right[i] / (right[i] + wrong[i] + errors)


cdef inline double half_of_mcc(double a, double b, double c, double d) noexcept nogil:
    """Return a b over the root of the margins' product, from shares, which cannot overflow."""
    return sqrt(a / (a + c) * (a / (a + d))) * sqrt(b / (b + c) * (b / (b + d)))


cdef void fill(
    int64_t rate, const double *tp, const double *fp, const double *fn, const double *tn, int64_t n,
    double beta, bint zero_if_wrong, double *out,
) noexcept nogil:
    cdef int64_t i
    cdef double errors
    cdef FFactors factors = f_factors(beta)
    if rate == PRECISION or (rate == F and beta == 0):
        share(tp, fp, fn, zero_if_wrong, n, out)
    elif rate == RECALL or (rate == F and beta == INFINITY):
        share(tp, fn, fp, zero_if_wrong, n, out)
    elif rate == F:
        for i in range(n):
            out[i] = f_score(tp[i], fp[i], fn[i], factors)
    elif rate == JACCARD:
        for i in range(n):
            out[i] = tp[i] / (tp[i] + fp[i] + fn[i])
    elif rate == SPECIFICITY:
        share(tn, fp, fn, zero_if_wrong, n, out)
    elif rate == HAMMING_LOSS:
        for i in range(n):
            out[i] = (fp[i] + fn[i]) / (tp[i] + fp[i] + fn[i] + tn[i])
    elif rate == SUBSET_ACCURACY:
        for i in range(n):
            out[i] = (tp[i] + tn[i]) / (tp[i] + tn[i] if fp[i] + fn[i] == 0 else INFINITY)
    elif rate == MCC:
        for i in range(n):
            errors = half_of_mcc(fp[i], fn[i], tp[i], tn[i])
            out[i] = half_of_mcc(tp[i], tn[i], fp[i], fn[i]) - errors
    elif rate == BALANCED_ACCURACY:
        for i in range(n):
            out[i] = (tp[i] / (tp[i] + fn[i]) + tn[i] / (tn[i] + fp[i])) / 2
    elif rate == WRONG:
        for i in range(n):
            out[i] = fp[i] + fn[i]
    else:
        for i in range(n):
            out[i] = tp[i] + fp[i] + fn[i] + tn[i]


def rates(
    const double[:, ::1] wanted,
    const double[::1] tp,
    const double[::1] fp,
    const double[::1] fn,
    const double[::1] tn,
):
    """Return the values of each wanted (place in `RATES`, beta, flag), with shape (n_wanted, n).

    With the flag, a precision, recall or specificity of 0 / 0 is 0 if any cell is wrong.
    """
    out = np.empty((wanted.shape[0], tp.shape[0]))
    cdef double[:, ::1] values = out
    cdef int64_t batch, rate, at
    with nogil:
        for batch in range((tp.shape[0] + BATCH - 1) // BATCH):
            at = batch * BATCH
            for rate in range(wanted.shape[0]):
                fill(
                    <int64_t>wanted[rate, 0], &tp[at], &fp[at], &fn[at], &tn[at],
                    min(<int64_t>BATCH, tp.shape[0] - at), wanted[rate, 1], wanted[rate, 2] != 0,
                    &values[rate, at],
                )
    return out
