"""What the top of each row's ranking holds: the metrics at k, reciprocal rank and R-precision.

A label without a stored score is never retrieved.
"""

from libc.math cimport NAN
from libc.stdint cimport int64_t
from libc.stdlib cimport qsort

from mlfast._kernels.ranks cimport (
    BEST,
    EXPECTED,
    FIRST,
    Group,
    Ranked,
    Ranks,
    TieCounts,
    Ties,
    count_ties,
    group_at,
    known_in,
    place_in,
)

import numpy as np

MEASURES = (
    "precision", "recall", "ndcg",
    "ps_precision", "ps_recall", "ps_ndcg",
    "best_ps_precision", "best_ps_recall", "best_ps_ndcg",
    "hit_rate", "reciprocal_rank", "r_precision",
)

cdef enum:  # places in `MEASURES`
    PLAIN = 0
    WEIGHTED = 3
    ATTAINABLE = 6
    HIT_RATE = 9
    RECIPROCAL_RANK
    R_PRECISION


# Consecutive places over which some relevant labels are spread evenly. Mostly one and one.
cdef struct Span:
    int64_t ahead
    int64_t size
    int64_t relevant
    double gain


cdef struct Top:
    double hits
    double dcg
    double gain
    double gain_dcg


cdef int by_weight(const void *a, const void *b) noexcept nogil:
    cdef double x = (<const double *>a)[0], y = (<const double *>b)[0]
    return (x < y) - (x > y)


cdef void sort_heaviest_first(double *weights, int64_t n) noexcept nogil:
    cdef int64_t i, j
    cdef double weight
    if n > 32:
        qsort(weights, n, sizeof(double), by_weight)
        return
    for i in range(1, n):
        weight = weights[i]
        for j in range(i):
            weights[j], weight = max(weights[j], weight), min(weights[j], weight)
        weights[i] = weight


cdef int64_t lay_out(
    const Ranked *r, int64_t row, Ties ties, int64_t depth, double *gains, Span *spans
) noexcept nogil:
    """Fill `spans` to `depth` places, and at least one. `gains` are in rank order, or NULL."""
    cdef int64_t first = r.starts[row], cell = first, n = 0, member, pick
    cdef Group group
    while cell < r.starts[row + 1] and r.tied[cell] and (n == 0 or r.above[cell] < depth):
        group = group_at(r, row, cell)
        if gains and ties != FIRST and group.relevant > 1:
            sort_heaviest_first(gains + cell - first, group.relevant)
        if ties == EXPECTED and group.size > 1 and (gains or group.relevant < group.size):
            spans[n] = Span(group.above, group.size, group.relevant, 0)
            for member in range(group.relevant if gains else 0):
                spans[n].gain += gains[cell - first + member]
            n += 1
        else:
            for member in range(group.relevant):
                pick = member if ties == BEST or ties == FIRST else group.relevant - 1 - member
                spans[n] = Span(
                    place_in(r, group, cell, member, ties), 1, 1,
                    gains[cell - first + pick] if gains else 0,
                )
                n += 1
        cell += group.relevant
    return n


cdef inline Top top_of(
    const Span *spans, int64_t n, int64_t k, const double *discounts
) noexcept nogil:
    """Sum what lies in the first k places; the discounted sums too, given `discounts`."""
    cdef Top top = Top(0, 0, 0, 0)
    cdef int64_t i, place, inside
    cdef double discount, hits, gain
    for i in range(n):
        inside = min(k - spans[i].ahead, spans[i].size)
        if inside <= 0:
            break
        hits, gain = spans[i].relevant, spans[i].gain
        if spans[i].size > 1:
            hits, gain = hits / spans[i].size, gain / spans[i].size
        top.hits += spans[i].relevant if inside == spans[i].size else hits * inside
        top.gain += gain * inside
        for place in range(inside if discounts else 0):
            discount = discounts[spans[i].ahead + place]
            top.dcg += hits * discount
            top.gain_dcg += gain * discount
    return top


cdef inline void put(
    double *values, double hits, double dcg, int64_t k, int64_t relevant, double ideal
) noexcept nogil:
    values[0] = hits / k
    values[1] = hits / relevant if relevant else NAN
    values[2] = dcg / ideal if relevant else NAN


cdef inline double hit_rate(Span span, int64_t k) noexcept nogil:
    cdef int64_t inside = min(k - span.ahead, span.size), slot
    cdef double missed = 1
    if inside > span.size - span.relevant:
        return 1
    for slot in range(inside):
        missed *= <double>(span.size - span.relevant - slot) / (span.size - slot)
    return 1 - missed


cdef inline double reciprocal_rank(Span span) noexcept nogil:
    cdef int64_t slot, irrelevant = span.size - span.relevant
    cdef double total = 0, chance = <double>span.relevant / span.size  # of the first hit at `slot`
    for slot in range(irrelevant + 1):
        total += chance / (span.ahead + slot + 1)
        if slot < irrelevant:
            chance *= <double>(irrelevant - slot) / (span.size - slot - 1)
    return total


def retrieval_rows(
    Ranks ranks,
    Ties ties,
    const int64_t[:, ::1] wanted,
    int64_t width,
    const double[::1] cell_gains,
):
    """Return a value by row (NaN where undefined) for each (place in `MEASURES`, k) wanted.

    Pairs of equal k should be adjacent; k is 0 where it has no meaning. `width` is the longest row
    of scores. `cell_gains` weights the relevant cells, in column order, or is None.
    Also returns the two counts of rows that `ranking_rows` does.
    """
    cdef Ranked r = ranks.ranked
    out = np.empty((wanted.shape[0], r.n_rows))
    cdef double[:, ::1] values = out
    cdef int64_t row, first, relevant, i, j, n, k, measure, longest = 1, deepest = 0
    cdef bint weighted = cell_gains is not None, to_r = False
    for row in range(r.n_rows):
        longest = max(longest, r.starts[row + 1] - r.starts[row])
    for i in range(wanted.shape[0]):
        deepest = max(deepest, wanted[i, 1])
        to_r |= wanted[i, 0] == R_PRECISION

    table = 1 / np.log2(np.arange(min(deepest, max(width, longest)) + 1) + 2.0)
    cdef const double[::1] discounts = table, ideals = np.concatenate(([0], np.cumsum(table)))
    cdef double[::1] gains = np.empty(longest)
    cdef unsigned char[::1] memory = np.empty(2 * longest * sizeof(Span), np.uint8)
    cdef Span *spans = <Span *>&memory[0]
    cdef Span *best_spans = spans + longest
    cdef double[12] found
    cdef double ideal
    cdef Top top
    cdef TieCounts counts = TieCounts(0, 0)
    with nogil:
        for row in range(r.n_rows):
            first = r.starts[row]
            relevant = r.starts[row + 1] - first
            count_ties(&r, row, &counts)
            for j in range(relevant if weighted else 0):
                gains[j] = cell_gains[first + r.source[first + j]]
            n = lay_out(
                &r, row, ties, max(deepest, relevant * to_r), &gains[0] if weighted else NULL, spans
            )
            if weighted:
                sort_heaviest_first(&gains[0], relevant)
                for j in range(relevant):
                    best_spans[j] = Span(j, 1, 1, gains[j])

            k = 0
            for i in range(wanted.shape[0]):
                measure = wanted[i, 0]
                if measure < HIT_RATE and wanted[i, 1] != k:
                    k = wanted[i, 1]
                    ideal = ideals[min(k, relevant)]
                    top = top_of(spans, n, k, &discounts[0])
                    put(found + PLAIN, top.hits, top.dcg, k, relevant, ideal)
                    if weighted:
                        put(found + WEIGHTED, top.gain, top.gain_dcg, k, relevant, ideal)
                        top = top_of(best_spans, relevant, k, &discounts[0])
                        put(found + ATTAINABLE, top.gain, top.gain_dcg, k, relevant, ideal)
                elif measure >= HIT_RATE and n == 0:
                    found[measure] = 0 if relevant else NAN
                elif measure == HIT_RATE:
                    found[measure] = hit_rate(spans[0], wanted[i, 1])
                elif measure == RECIPROCAL_RANK:
                    found[measure] = reciprocal_rank(spans[0])
                elif measure == R_PRECISION:
                    found[measure] = top_of(spans, n, relevant, NULL).hits / relevant
                values[i, row] = found[measure] if known_in(&r, row) else NAN
    return out, counts.tied, counts.unstored
