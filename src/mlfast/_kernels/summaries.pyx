"""What curves yield beside their areas. The arguments are those of `curves.areas`."""

from libc.math cimport NAN
from libc.stdint cimport int64_t

import numpy as np


def best_recalls(
    const int64_t[::1] starts,
    const double[::1] positives,
    const double[::1] negatives,
    const double[:, ::1] unstored,
    double allowed,
    bint of_predicted,
):
    """Return each curve's best recall among the cuts with few enough false positives.

    Those may be the share `allowed` of the predicted cells, or else of all negatives. The recall
    is NaN without positives, and in the second case also without negatives.
    """
    out = np.empty(starts.shape[0] - 1)
    cdef double[::1] recalls = out
    cdef int64_t curve, step
    cdef double true, false, all_false, best
    with nogil:
        for curve in range(recalls.shape[0]):
            all_false = unstored[1, curve]
            for step in range(starts[curve], starts[curve] if of_predicted else starts[curve + 1]):
                all_false += negatives[2 * step] + negatives[2 * step + 1]
            true = false = best = 0
            for step in range(starts[curve + 1] - 1, starts[curve] - 2, -1):
                true += positives[step] if step >= starts[curve] else unstored[0, curve]
                false += negatives[2 * step + 1] if step >= starts[curve] else unstored[1, curve]
                if false <= allowed * (true + false if of_predicted else all_false):
                    best = true
                false += negatives[2 * step] if step >= starts[curve] else 0
            recalls[curve] = best / true if true and (of_predicted or all_false) else NAN
    return out


def pool_violators(
    const int64_t[::1] starts,
    const double[::1] positives,
    const double[::1] negatives,
    const double[:, ::1] unstored,
):
    """Return the plateaus above 0 of each curve's isotonic fit, from the lowest scores up.

    That is where each curve's start, and for each plateau its first threshold (-1 if it begins
    with the unstored cells), its positives and its negatives. Negatives never begin a plateau, so
    each threshold takes those up to the next.
    """
    cdef int64_t curve, step, first, n = 0
    new_starts = np.zeros(starts.shape[0], np.int64)
    # The system maps only the pages that are used, and few are.
    out = np.empty(positives.shape[0], np.int64), *np.empty((2, positives.shape[0]))
    cdef int64_t[::1] begins = new_starts, firsts = out[0]
    cdef double[::1] trues = out[1], falses = out[2]
    cdef double true, false, scale
    with nogil:
        for curve in range(starts.shape[0] - 1):
            for step in range(starts[curve] - 1, starts[curve + 1] - 1):
                if step >= starts[curve]:
                    first, true, false = step, positives[step], negatives[2 * step + 1]
                else:
                    first, true, false = -1, unstored[0, curve], unstored[1, curve]
                false += negatives[2 * step + 2]
                if not true and (not false or n == begins[curve]):
                    continue
                scale = 1 / (true + false)  # keeps products of weights in range
                while n > begins[curve] and (
                    trues[n - 1] * (false * scale) >= falses[n - 1] * (true * scale)
                ):
                    n -= 1
                    first, true, false = firsts[n], true + trues[n], false + falses[n]
                firsts[n], trues[n], falses[n] = first, true, false
                n += 1
            begins[curve + 1] = n
    return new_starts, out[0][:n].copy(), out[1][:n].copy(), out[2][:n].copy()
