"""Coverage, ranking loss, average precision and one-error of each row, from its ranks."""

from libc.math cimport NAN, isnan, log1p
from libc.stdint cimport int32_t, int64_t

from mlfast._kernels.dispatch cimport simd
from mlfast._kernels.ranks cimport (
    EXPECTED,
    GROUPED,
    Group,
    Ranked,
    Ranks,
    TieCounts,
    Ties,
    count_ties,
    group_at,
    is_by_column,
    known_in,
    place_in,
)

import numpy as np

METRICS = ("coverage", "ranking_loss", "average_precision", "one_error")


cdef struct Row:
    double deepest     # labels ahead of the last relevant one
    double misordered  # (relevant, irrelevant) pairs
    double precision   # summed over the relevant labels
    double top_wrong


cdef inline double precision_at(double relevant, double rank) noexcept nogil:
    return relevant / rank


cdef inline void add_labels(
    Row *row, int64_t relevant_ahead, int64_t n, double total_ahead, int64_t deepest
) noexcept nogil:
    """Add n relevant labels in turn, but for their precision, given how many are ahead of them."""
    row.deepest = deepest
    row.misordered += total_ahead - (n * relevant_ahead + (n * (n - 1) >> 1))


cdef enum:
    LISTED = 1024

# The first harmonic numbers, and what rounding took from them, so that differences stay exact.
cdef double[LISTED + 1] HARMONIC, HARMONIC_LOST


cdef void list_harmonic() noexcept:
    cdef int64_t n
    for n in range(1, LISTED + 1):
        HARMONIC[n] = HARMONIC[n - 1] + 1.0 / n
        HARMONIC_LOST[n] = HARMONIC_LOST[n - 1] + (1.0 / n - (HARMONIC[n] - HARMONIC[n - 1]))


list_harmonic()


cdef inline double harmonic(int64_t after, int64_t n) noexcept nogil:
    """Return 1 / (after + 1) + ... + 1 / (after + n), in constant time."""
    cdef int64_t end = after + n, a = min(after, <int64_t>LISTED), b = min(end, <int64_t>LISTED)
    cdef double low, total = (HARMONIC[b] - HARMONIC[a]) + (HARMONIC_LOST[b] - HARMONIC_LOST[a])
    if end <= LISTED:
        return total
    after = max(after, <int64_t>LISTED)
    low = 1.0 / after
    return total + log1p((end - after) * low) + (harmonic_rest(1.0 / end) - harmonic_rest(low))


cdef inline double harmonic_rest(double x) noexcept nogil:
    """Euler-Maclaurin: H(n) - ln n - gamma at x = 1 / n, to double precision from `LISTED` on."""
    return x / 2 - x * x * (1.0 / 12 - x * x / 120)


cdef inline bint is_shuffled(Group group, Ties ties) noexcept nogil:
    return ties == EXPECTED and group.relevant < group.size


cdef inline double group_precision(
    const Ranked *r, Group group, int64_t cell, int64_t relevant_ahead, Ties ties
) noexcept nogil:
    """Return the sum of the precisions at the relevant labels of the group at `cell`."""
    cdef double n = group.size, m = group.relevant, inverse_ranks, share, total = 0
    cdef int64_t member
    if ties == GROUPED:
        return m * precision_at(relevant_ahead + m, group.above + n)
    if is_shuffled(group, ties):
        inverse_ranks = harmonic(group.above, group.size)
        # A relevant label in slot j has, on average, this share of the j - 1 before it relevant.
        share = (m - 1) / (n - 1)
        return m / n * (
            (relevant_ahead + 1) * inverse_ranks + share * (n - (group.above + 1) * inverse_ranks)
        )
    for member in range(group.relevant):
        total += precision_at(
            relevant_ahead + member + 1, place_in(r, group, cell, member, ties) + 1
        )
    return total


cdef Row tied_row(const Ranked *r, int64_t index, Ties ties) noexcept nogil:
    cdef Row row = Row(0, 0, 0, 1)
    cdef int64_t first = r.starts[index], cell = first, member, ahead
    cdef double n, m, above
    cdef Group group
    while cell < r.starts[index + 1]:
        group = group_at(r, index, cell)
        row.precision += group_precision(r, group, cell, cell - first, ties)
        if is_shuffled(group, ties):
            n, m, above = group.size, group.relevant, group.above
            row.deepest = above + m * (n + 1) / (m + 1) - 1
            row.misordered += m * (above - (cell - first) + (n - m) / 2)
            if group.above == 0 and group.stored:
                row.top_wrong = (n - m) / n
        else:
            for member in range(group.relevant):
                ahead = place_in(r, group, cell, member, ties)
                add_labels(&row, cell - first + member, 1, ahead, ahead)
            if group.stored and place_in(r, group, cell, 0, ties) == 0:
                row.top_wrong = 0
        cell += group.relevant
    return row


cdef inline double loss_of(Row row, int64_t relevant, int64_t irrelevant) noexcept nogil:
    return row.misordered / (<double>relevant * irrelevant)


def ranking_rows(Ranks ranks, Ties ties):
    """Return `METRICS` by row (NaN where undefined), and two counts of rows.

    They count where a relevant label ties with another, and where one has no score.
    """
    cdef Ranked r = ranks.ranked
    out = np.empty((4, r.n_rows))
    cdef double[:, ::1] values = out
    cdef int64_t index, first, relevant, irrelevant
    cdef TieCounts counts = TieCounts(0, 0)
    cdef Row row
    with nogil:
        simd().sum_ranks(r.starts, r.n_rows, r.above, r.tied, &values[1, 0], &values[2, 0])
        for index in range(r.n_rows):
            first = r.starts[index]
            relevant = r.starts[index + 1] - first
            irrelevant = known_in(&r, index) - relevant
            row = Row(NAN, 0, values[2, index], 0)
            if values[1, index] < 0:
                row = tied_row(&r, index, ties)
                count_ties(&r, index, &counts)
            elif relevant:
                add_labels(&row, 0, relevant, values[1, index], r.above[first + relevant - 1])
                row.top_wrong = r.above[first] != 0
            values[0, index] = row.deepest
            if relevant and irrelevant:
                values[1, index] = loss_of(row, relevant, irrelevant)
                values[2, index] = row.precision / relevant
                values[3, index] = row.top_wrong
            else:
                values[1, index] = values[2, index] = values[3, index] = NAN
    return out, counts.tied, counts.unstored


def cell_precisions(Ranks ranks, Ties ties):
    """Return the precision at each relevant cell, in column order, and the two counts of rows.

    Tied cells that the rule cannot tell apart get the mean of their precisions.
    """
    cdef Ranked r = ranks.ranked
    out = np.empty(r.starts[r.n_rows])
    cdef double[::1] values = out
    cdef int64_t index, first, cell, member
    cdef double value
    cdef TieCounts counts = TieCounts(0, 0)
    cdef Group group
    with nogil:
        for index in range(r.n_rows):
            cell = first = r.starts[index]
            while cell < r.starts[index + 1] and r.tied[cell] == 1:
                values[first + r.source[cell]] = precision_at(cell - first + 1, r.above[cell] + 1)
                cell += 1
            if cell < r.starts[index + 1]:
                count_ties(&r, index, &counts)
            while cell < r.starts[index + 1]:
                group = group_at(&r, index, cell)
                value = group_precision(&r, group, cell, cell - first, ties) / group.relevant
                for member in range(group.relevant):
                    if is_by_column(ties):
                        value = precision_at(
                            cell - first + member + 1, place_in(&r, group, cell, member, ties) + 1
                        )
                    values[first + r.source[cell + member]] = value
                cell += group.relevant
    return out, counts.tied, counts.unstored


def row_areas(Ranks ranks, const double[:, ::1] ranking):
    """Return ROC AUC and PR AUC by row, given the values of `ranking_rows` under any tie rule.

    They are 1 - the expected ranking loss, and the grouped average precision. Only the rows with
    ties are gone through again.
    """
    cdef Ranked r = ranks.ranked
    out = np.empty((2, r.n_rows))
    cdef double[:, ::1] areas = out
    cdef int64_t index, cell = 0, relevant, irrelevant, total = r.starts[r.n_rows]
    cdef double precision
    with nogil:
        for index in range(r.n_rows):
            areas[0, index] = 1 - ranking[1, index]
            # Where all labels are relevant, coverage alone is defined, and precision is 1.
            precision = NAN if isnan(ranking[0, index]) else 1
            areas[1, index] = precision if isnan(ranking[2, index]) else ranking[2, index]
        index = 0
        while (cell := next_tied(r.tied, cell, total)) < total:
            while r.starts[index + 1] <= cell:
                index += 1
            cell = r.starts[index + 1]
            relevant = cell - r.starts[index]
            irrelevant = known_in(&r, index) - relevant
            if irrelevant:
                areas[0, index] = 1 - loss_of(tied_row(&r, index, EXPECTED), relevant, irrelevant)
                areas[1, index] = tied_row(&r, index, GROUPED).precision / relevant
    return out


cdef inline int64_t next_tied(const int32_t *tied, int64_t cell, int64_t total) noexcept nogil:
    cdef int32_t others = 0
    cdef int64_t i
    while cell + 32 <= total:
        for i in range(32):
            others |= tied[cell + i] ^ 1
        if others:
            break
        cell += 32
    while cell < total and tied[cell] == 1:
        cell += 1
    return cell


def look_up(const double[:, ::1] table, const int32_t[::1] patterns):
    """Return `METRICS` by row from a table of them by pattern, and the rows that have none."""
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
