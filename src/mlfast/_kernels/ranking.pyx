"""Coverage, ranking loss, average precision and one-error of each row, from its ranks."""

from libc.math cimport NAN, log1p
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from mlfast._kernels.ranks cimport (
    EXPECTED,
    GROUPED,
    Group,
    Ranked,
    Ranks,
    Ties,
    group_at,
    known_in,
    place_in,
)

import numpy as np

METRICS = ("coverage", "ranking_loss", "average_precision", "one_error")

cdef enum:
    BATCH = 512


cdef struct Row:
    double deepest     # labels ahead of the last relevant one
    double misordered  # (relevant, irrelevant) pairs
    double precision   # summed over the relevant labels
    double top_wrong


cdef inline double precision_at(int64_t relevant_ahead, int64_t ahead) noexcept nogil:
    return <double>(relevant_ahead + 1) / <double>(ahead + 1)


cdef inline void add_labels(
    Row *row, int64_t relevant_ahead, int64_t n, int64_t total_ahead, int64_t deepest
) noexcept nogil:
    """Add n relevant labels in turn, but for their precision, given how many are ahead of them."""
    row.deepest = deepest
    row.misordered += total_ahead - n * relevant_ahead - (n * (n - 1) >> 1)


cdef double harmonic(int64_t after, int64_t n) noexcept nogil:
    """Return 1 / (after + 1) + ... + 1 / (after + n), in constant time."""
    cdef double total = 0, low, high
    while n and (after < 32 or n < 8):
        after += 1
        n -= 1
        total += 1.0 / after
    if n == 0:
        return total
    low, high = 1.0 / after, 1.0 / (after + n)
    return total + log1p(n * low) + (harmonic_rest(high) - harmonic_rest(low))


cdef inline double harmonic_rest(double x) noexcept nogil:
    """Euler-Maclaurin: H(n) - ln n - gamma at x = 1 / n, to double precision from n = 32."""
    cdef double y = x * x
    return x / 2 - y * (1.0 / 12 - y * (1.0 / 120 - y * (1.0 / 252 - y / 240)))


cdef void add_shuffled(Row *row, Group group, int64_t relevant_ahead) noexcept nogil:
    """Add the mean over all orders of a group that has an irrelevant member."""
    cdef double n = group.size, m = group.relevant, above = group.above
    cdef double inverse_ranks = harmonic(group.above, group.size)
    # A relevant label in slot j has, on average, this share of the j - 1 before it relevant too.
    cdef double share = (m - 1) / (n - 1)
    row.deepest = above + m * (n + 1) / (m + 1) - 1
    row.misordered += m * (above - relevant_ahead + (n - m) / 2)
    row.precision += m / n * (
        (relevant_ahead + 1) * inverse_ranks + share * (n - (above + 1) * inverse_ranks)
    )


cdef Row tied_row(const Ranked *r, int64_t index, Ties ties) noexcept nogil:
    cdef Row row = Row(0, 0, 0, 1)
    cdef int64_t first = r.starts[index], cell = first, member = 0, ahead = 0
    cdef Group group
    while cell < r.starts[index + 1]:
        group = group_at(r, index, cell)
        if ties == EXPECTED and group.relevant < group.size:
            add_shuffled(&row, group, cell - first)
            if group.above == 0 and group.stored:
                row.top_wrong = <double>(group.size - group.relevant) / group.size
        else:
            for member in range(group.relevant):
                ahead = place_in(r, group, cell, member, ties)
                add_labels(&row, cell - first + member, 1, ahead, ahead)
                if ties != GROUPED:
                    row.precision += precision_at(cell - first + member, ahead)
            if ties == GROUPED:
                row.precision += group.relevant * precision_at(cell - first + member, ahead)
            if group.stored and place_in(r, group, cell, 0, ties) == 0:
                row.top_wrong = 0
        cell += group.relevant
    return row


cdef void order_by_length(const int64_t *starts, int64_t n, int32_t *order) noexcept nogil:
    """Put rows of equal length together, so that the end of each row's loop can be guessed."""
    cdef int32_t[17] ends
    cdef int64_t i, length
    memset(ends, 0, sizeof(ends))
    for i in range(n):
        ends[min(starts[i + 1] - starts[i], 15) + 1] += 1
    for i in range(16):
        ends[i + 1] += ends[i]
    for i in range(n):
        length = min(starts[i + 1] - starts[i], 15)
        order[ends[length]] = <int32_t>i
        ends[length] += 1


cdef inline void divide(double *values, const double *by, int64_t n) noexcept nogil:
    cdef int64_t i
    for i in range(n):
        values[i] /= by[i]


def ranking_rows(Ranks ranks, Ties ties):
    """Return `METRICS` by row (NaN where undefined), and two counts of rows.

    They count where a relevant label ties with another, and where one has no score.
    """
    cdef Ranked r = ranks.ranked
    out = np.empty((4, r.n_rows))
    cdef double[:, ::1] values = out
    cdef int64_t batch, size, at, index, first, relevant, i, total_ahead, n_tied = 0, n_unstored = 0
    cdef int32_t[BATCH] order
    cdef double[BATCH] pairs, sizes
    cdef int32_t tied
    cdef Row row
    with nogil:
        for batch in range((r.n_rows + BATCH - 1) // BATCH):
            size = min(<int64_t>BATCH, r.n_rows - batch * BATCH)
            order_by_length(r.starts + batch * BATCH, size, order)
            for at in range(size):
                index = batch * BATCH + order[at]
                first = r.starts[index]
                relevant = r.starts[index + 1] - first
                row = Row(NAN, 0, 0, 0)
                if relevant:
                    tied = total_ahead = 0
                    for i in range(relevant):
                        row.precision += precision_at(i, r.above[first + i])
                        total_ahead += r.above[first + i]
                        tied |= r.tied[first + i]
                    add_labels(&row, 0, relevant, total_ahead, r.above[first + relevant - 1])
                    row.top_wrong = r.above[first] != 0
                    if tied > 1 or r.tied[first + relevant - 1] == 0:
                        row = tied_row(&r, index, ties)
                        n_tied += tied > 1
                        n_unstored += r.tied[first + relevant - 1] == 0
                pairs[order[at]] = <double>relevant * (known_in(&r, index) - relevant)
                sizes[order[at]] = relevant
                if pairs[order[at]] == 0:
                    row.misordered = row.precision = row.top_wrong = NAN
                values[0, index] = row.deepest
                values[1, index] = row.misordered
                values[2, index] = row.precision
                values[3, index] = row.top_wrong
            divide(&values[1, batch * BATCH], pairs, size)
            divide(&values[2, batch * BATCH], sizes, size)
    return out, n_tied, n_unstored


def look_up(const double[:, ::1] table, const int32_t[::1] patterns):
    """Return `METRICS` by row from a table with a line per pattern, and the rows that have none."""
    out, left = np.empty((4, patterns.shape[0])), np.empty(patterns.shape[0], np.int64)
    cdef double[:, ::1] values = out
    cdef int64_t[::1] rows = left
    cdef int64_t row, metric, n = 0
    with nogil:
        for row in range(patterns.shape[0]):
            for metric in range(4):
                values[metric, row] = table[max(patterns[row], 0), metric]
            rows[n] = row
            n += patterns[row] < 0
    return out, left[:n]
