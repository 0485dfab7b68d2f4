"""The set metrics, from confusion counts of rows, of labels or of all cells. 0 / 0 gives NaN."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

import numpy as np

RATES = (
    "precision", "recall", "f1", "jaccard", "specificity", "hamming_loss", "subset_accuracy",
    "wrong", "known",
)

cdef enum:  # places in `RATES`
    PRECISION
    RECALL
    F
    JACCARD
    SPECIFICITY
    HAMMING_LOSS
    SUBSET_ACCURACY
    WRONG
    KNOWN

cdef enum:
    BATCH = 512  # so that the counts stay in the nearest cache from one rate to the next


cdef void fill(
    int64_t rate, const double *tp, const double *fp, const double *fn, const double *tn, int64_t n,
    double beta, double zero_if_no_predictions, double *out,
) noexcept nogil:
    cdef int64_t i
    cdef double errors, weighed
    cdef double of_fp = 1 / (1 + beta * beta)
    cdef double of_fn = 1 - of_fp if beta >= 1 else beta * beta * of_fp
    if rate == PRECISION or (rate == F and beta == 0):
        for i in range(n):
            errors = fn[i] * (zero_if_no_predictions if tp[i] + fp[i] == 0 else 0)
            out[i] = tp[i] / (tp[i] + fp[i] + errors)
    elif rate == RECALL or (rate == F and beta == INFINITY):
        for i in range(n):
            out[i] = tp[i] / (tp[i] + fn[i])
    elif rate == F:
        for i in range(n):
            # Without a hit, any error makes F 0, even one whose factor has underflowed.
            errors, weighed = fp[i] + fn[i], of_fp * fp[i] + of_fn * fn[i]
            out[i] = tp[i] / (tp[i] + (errors if tp[i] == 0 else weighed))
    elif rate == JACCARD:
        for i in range(n):
            out[i] = tp[i] / (tp[i] + fp[i] + fn[i])
    elif rate == SPECIFICITY:
        for i in range(n):
            out[i] = tn[i] / (tn[i] + fp[i])
    elif rate == HAMMING_LOSS:
        for i in range(n):
            out[i] = (fp[i] + fn[i]) / (tp[i] + fp[i] + fn[i] + tn[i])
    elif rate == SUBSET_ACCURACY:
        for i in range(n):
            out[i] = (tp[i] + tn[i]) / (tp[i] + tn[i] if fp[i] + fn[i] == 0 else INFINITY)
    elif rate == WRONG:
        for i in range(n):
            out[i] = fp[i] + fn[i]
    else:
        for i in range(n):
            out[i] = tp[i] + fp[i] + fn[i] + tn[i]


def rates(
    const int64_t[::1] wanted,
    const double[::1] tp,
    const double[::1] fp,
    const double[::1] fn,
    const double[::1] tn,
    double beta,
    bint zero_if_no_predictions,
):
    """Return the values of each wanted index into `RATES`, with shape (n_wanted, n).

    With `zero_if_no_predictions`, precision is 0 where labels were missed and none was predicted.
    """
    out = np.empty((wanted.shape[0], tp.shape[0]))
    cdef double[:, ::1] values = out
    cdef int64_t batch, rate, at
    with nogil:
        for batch in range((tp.shape[0] + BATCH - 1) // BATCH):
            at = batch * BATCH
            for rate in range(wanted.shape[0]):
                fill(
                    wanted[rate], &tp[at], &fp[at], &fn[at], &tn[at],
                    min(<int64_t>BATCH, tp.shape[0] - at), beta, zero_if_no_predictions,
                    &values[rate, at],
                )
    return out
