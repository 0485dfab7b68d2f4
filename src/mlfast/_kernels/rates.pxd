cdef struct FFactors:  # of the two kinds of error in an F score. They add up to 1.
    double of_fp
    double of_fn


cdef inline FFactors f_factors(double beta) noexcept nogil:
    cdef double of_fp = 1 / (1 + beta * beta)
    return FFactors(of_fp, 1 - of_fp if beta >= 1 else beta * beta * of_fp)


cdef inline double f_score(double tp, double fp, double fn, FFactors factors) noexcept nogil:
    # Without a hit, any error makes F 0, even one whose factor has underflowed.
    cdef double errors = fp + fn, weighed = factors.of_fp * fp + factors.of_fn * fn
    return tp / (tp + (errors if tp == 0 else weighed))
