"""Platt's sigmoid for each label, by Newton's method with a backtracking line search."""

from libc.math cimport exp, fabs, frexp, isfinite, ldexp, log, log1p
from libc.stdint cimport int64_t

import numpy as np

cdef enum:
    MOST_STEPS = 200
    LEAST_SAMPLE = 1024  # of a class's scores, for a rough fit to start from


cdef struct Group:  # the positives or the negatives of a label
    const double *scores
    const double *weights  # or NULL
    int64_t size
    double weight
    double sign  # 1 for the positives, and -1 for the negatives


cdef struct Logit:  # slope * (score * unit - centre) + offset
    double unit  # a power of two, which keeps squares in range
    double centre
    double slope
    double offset


cdef struct Loss:  # with its first and second derivatives by the slope and the offset
    double value
    double by_slope
    double by_offset
    double by_slope_twice
    double by_both
    double by_offset_twice


cdef Loss log_loss(const Group *groups, Logit logit, int64_t most_stride) noexcept nogil:
    """Return the loss against the smoothed targets, on evenly spaced samples of large groups."""
    cdef Loss loss = Loss(0, 0, 0, 0, 0, 0)
    cdef int64_t stride, i
    cdef double smoothing, x, margin, tail, likelier, weight, first, second
    for group in groups[:2]:
        stride = max(1, min(most_stride, group.size // LEAST_SAMPLE))
        smoothing = 1 / (group.weight + 2)  # how far the target is from 0 or 1
        for i in range(group.size // stride):
            x = group.scores[i * stride] * logit.unit - logit.centre
            weight = stride * (group.weights[i * stride] if group.weights else 1)
            margin = group.sign * (logit.slope * x + logit.offset)
            tail = exp(-fabs(margin))
            likelier = 1 / (1 + tail)
            first = weight * group.sign * (smoothing - likelier * (tail if margin > 0 else 1))
            second = weight * tail * likelier * likelier
            loss.value += weight * (log1p(tail) + max(-margin, 0.0) + smoothing * margin)
            loss.by_slope += first * x
            loss.by_offset += first
            loss.by_slope_twice += second * x * x
            loss.by_both += second * x
            loss.by_offset_twice += second
    return loss


cdef Logit minimize(const Group *groups, Logit logit, int64_t most_stride) noexcept nogil:
    cdef Loss loss = log_loss(groups, logit, most_stride), tried
    cdef Logit moved
    cdef double shift, variance, gradient, slope_step, offset_step, decrement, size
    for _ in range(MOST_STEPS):
        # About this centre the Hessian is diagonal, and outliers cost no precision.
        shift = loss.by_both / loss.by_offset_twice
        variance = loss.by_slope_twice - shift * loss.by_both
        gradient = loss.by_slope - shift * loss.by_offset
        slope_step = gradient / variance if variance > 1e-13 * loss.by_slope_twice else 0
        offset_step = loss.by_offset / loss.by_offset_twice
        decrement = slope_step * gradient + offset_step * loss.by_offset
        moved, size = logit, 1
        moved.centre += shift
        while True:
            moved.slope = logit.slope - size * slope_step
            moved.offset = logit.offset + logit.slope * shift - size * offset_step
            if decrement <= 1e-13 * loss.value:  # the loss is too coarse to judge this last step
                return moved
            tried = log_loss(groups, moved, most_stride)
            if tried.value <= loss.value - 1e-4 * size * decrement:
                break
            size /= 2
            if size < 1e-10:
                return logit
        logit, loss = moved, tried
    return logit


cdef (double, double) fit_label(Group *groups) noexcept nogil:
    cdef double largest = 0, ones, zeros, slope
    cdef int exponent
    cdef int64_t which, i
    for which in range(2):
        for i in range(groups[which].size):
            groups[which].weight += groups[which].weights[i] if groups[which].weights else 1
            largest = max(largest, fabs(groups[which].scores[i]))
    cdef double positives = groups[0].weight, negatives = groups[1].weight
    if not (positives and negatives):
        return 0, log((positives + 1) / (negatives + 1))

    # Start from the best constant, whose odds are those of the summed targets.
    ones = (positives + 1) * (positives / (positives + 2)) + negatives / (negatives + 2)
    zeros = (negatives + 1) * (negatives / (negatives + 2)) + positives / (positives + 2)
    frexp(largest, &exponent)
    cdef Logit logit = Logit(ldexp(1, -max(exponent, -1000)), 0, 0, log(ones) - log(zeros))
    logit.centre = groups[0].scores[0] * logit.unit
    cdef Logit start = logit, rough
    if max(groups[0].size, groups[1].size) >= 4 * LEAST_SAMPLE:
        rough = minimize(groups, start, 32)
        if log_loss(groups, rough, 1).value < log_loss(groups, start, 1).value:
            logit = rough
    logit = minimize(groups, logit, 1)
    slope = logit.slope * logit.unit
    if not isfinite(slope):  # the scores differ by less than 1e-308
        return 0, start.offset
    return slope, logit.offset - logit.slope * logit.centre


def fit(
    const int64_t[::1] positive_starts,
    const double[::1] positives,
    const double[::1] positive_weights,
    const int64_t[::1] negative_starts,
    const double[::1] negatives,
    const double[::1] negative_weights,
):
    """Return each label's slope and intercept, as two rows, given its finite scores by class."""
    out = np.empty((2, positive_starts.shape[0] - 1))
    cdef double[:, ::1] found = out
    cdef Group[2] groups
    cdef int64_t label
    with nogil:
        for label in range(found.shape[1]):
            groups[0] = group_of(&positive_starts[label], positives, positive_weights, 1)
            groups[1] = group_of(&negative_starts[label], negatives, negative_weights, -1)
            found[0, label], found[1, label] = fit_label(groups)
    return out


cdef inline Group group_of(
    const int64_t *span, const double[::1] scores, const double[::1] weights, double sign
) noexcept nogil:
    cdef const double *own = NULL
    if weights is not None:
        own = &weights[span[0]]
    return Group(&scores[span[0]], own, span[1] - span[0], 0, sign)
