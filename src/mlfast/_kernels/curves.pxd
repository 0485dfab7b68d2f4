from libc.float cimport DBL_MIN


cdef inline double roc_step(double positives, double ahead, double tied) noexcept nogil:
    """Return the misordered pairs of the positives at one score, given the negatives' weights."""
    return positives * (ahead + 0.5 * tied)


cdef inline double pr_step(double positives, double true, double false) noexcept nogil:
    """Return the positives at one score times the precision down to that score."""
    return positives * (true / (true + false + DBL_MIN))  # never 0 / 0, and still no branch
