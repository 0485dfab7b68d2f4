from libc.float cimport DBL_MIN
from libc.stdint cimport int64_t

ctypedef fused weight:  # counts add up faster as integers, to the same bits
    int64_t
    double


cdef inline double roc_step(weight positives, weight ahead, weight tied) noexcept nogil:
    """Return the misordered pairs of the positives at one score, given the negatives' weights."""
    if weight is double:
        return positives * (ahead + 0.5 * tied)
    return positives * (0.5 * (2 * ahead + tied))  # which converts one number fewer


cdef inline double pr_step(weight positives, weight true, weight false) noexcept nogil:
    """Return the positives at one score times the precision down to that score."""
    return positives * (true / (true + false + DBL_MIN))  # never 0 / 0, and still no branch
