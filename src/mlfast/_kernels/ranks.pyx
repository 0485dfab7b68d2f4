"""The ranks of each row's relevant labels: the one primitive behind every per-row ranking metric.

A row with few relevant labels counts, for each, the scores above it. Any other row is sorted
once. Both give the same integers. NaN marks an unknown cell, and counts for nothing.
"""

cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from mlfast._kernels.dispatch cimport (
    MLF_SHORT,
    MLF_SLACK,
    first_or_null,
    mlf_rows,
    real,
    simd,
    simd_for,
)

import numpy as np

TIES = ("grouped", "worst", "best", "expected", "first", "last")
SHORT = MLF_SHORT

cdef int64_t SORT_BATCH = 1 << 15  # scores per call of NumPy's sort, which takes the GIL


@cython.final
cdef class Ranks:
    """The ranked relevant cells of a block, for other kernels to read."""


def rank(
    const real[::1] scores,
    const int64_t[::1] row_starts,
    int64_t width,
    int64_t n_labels,
    const int64_t[::1] starts,
    const int64_t[::1] positions,
    const int64_t[::1] known,
    bint by_column=False,
    const int64_t[::1] unstored_before=None,
    int64_t most=-1,
):
    """Rank the cells at `positions` within their rows, and return what `inspect` would as well.

    Rows are `width` long, or delimited by `row_starts` and at most that long; there a negative
    position means that the cell has no score. `by_column` prepares for the rule "first", for which
    ragged rows must be in column order and `unstored_before` gives each cell's place among the
    labels without a score. Rows with more than `most` cells are sorted.
    """
    cdef int64_t n_rows = starts.shape[0] - 1, total = starts[n_rows]
    cdef int32_t[:, ::1] counts = np.empty((5, total + MLF_SLACK), np.int32)
    cdef int64_t[::1] earlier = np.empty(total + 1, np.int64) if by_column else None
    cdef Ranks ranks = Ranks.__new__(Ranks)
    ranks.arrays = (starts, known, counts, earlier)
    cdef Ranked *r = &ranks.ranked
    r.n_rows = n_rows
    r.n_labels = n_labels
    r.starts = &starts[0]
    r.known = first_or_null(known)
    r.above = &counts[0, 0]
    r.tied = &counts[1, 0]
    r.source = &counts[2, 0]
    r.earlier = &earlier[0] if by_column else NULL

    cdef mlf_rows rows
    rows.scores = &scores[0]
    rows.row_starts = first_or_null(row_starts)
    rows.width = width
    rows.n_rows = n_rows
    rows.cell_starts = &starts[0]
    rows.positions = &positions[0]
    rows.most = most if most >= 0 else simd().count_limit * (<object>width).bit_length()
    if most < 0 and width < 128:  # so short a row is never worth a call of NumPy's sort
        rows.most = max(rows.most, width)
    rows.above = &counts[3, 0]
    rows.tied = &counts[4, 0]

    cdef int64_t row, longest = 0
    cdef int found
    with nogil:
        found = simd_for(sizeof(real)).count(&rows)
        simd().order(&rows, r.above, r.tied, r.source)
        for row in range(n_rows if rows.most < n_labels else 0):
            longest = max(longest, starts[row + 1] - starts[row])
    if longest > rows.most:
        rank_by_sorting(&scores[0], &rows, r)

    cdef int64_t[::1] seen
    cdef const int64_t *unstored = first_or_null(unstored_before)
    if by_column:
        seen = np.empty(longest + 1, np.int64)
        with nogil:
            for row in range(n_rows):
                count_earlier(&scores[0], &rows, r, row, unstored, &seen[0])
    return ranks, found


def reverse_ties(Ranks ranks):
    """Turn ranks that were prepared for the rule "first" into those for "last"."""
    cdef Ranked *r = &ranks.ranked
    cdef int64_t row, cell, member, low, high
    cdef Group group
    with nogil:
        for row in range(r.n_rows):
            cell = r.starts[row]
            while cell < r.starts[row + 1]:
                group = group_at(r, row, cell)
                for member in range((group.relevant + 1) // 2):
                    low, high = cell + member, cell + group.relevant - 1 - member
                    r.source[low], r.source[high] = r.source[high], r.source[low]
                    r.earlier[low], r.earlier[high] = (
                        group.size - 1 - r.earlier[high], group.size - 1 - r.earlier[low]
                    )
                cell += group.relevant


def patterns(const real[:, ::1] scores, const uint64_t[:, ::1] relevant):
    """Return each row's relevant ranks as the bits of a number, and what `inspect` would.

    Rows are at most `SHORT` long. Those with ties get -1.
    """
    out = np.empty(scores.shape[0], np.int32)
    cdef int32_t[::1] numbers = out
    cdef int found
    with nogil:
        found = simd_for(sizeof(real)).patterns(
            &scores[0, 0], scores.shape[0], scores.shape[1], &relevant[0, 0], &numbers[0]
        )
    return out, found


cdef inline int64_t start_of(const mlf_rows *rows, int64_t row) noexcept nogil:
    return rows.row_starts[row] if rows.row_starts else row * rows.width


cdef inline int64_t length_of(const mlf_rows *rows, int64_t row) noexcept nogil:
    return start_of(rows, row + 1) - start_of(rows, row)


cdef rank_by_sorting(const real *scores, const mlf_rows *rows, Ranked *r):
    """Rank the rows that counting left, in batches of equal length."""
    buffer = np.empty(max(SORT_BATCH, rows.width), np.float32 if real is float else np.float64)
    cdef real[::1] ascending = buffer, scratch = np.empty(2 * rows.width + 256, buffer.dtype)
    cdef int64_t[::1] batch = np.empty(rows.n_rows, np.int64)
    cdef int64_t row = 0, size, n = 0, i
    with nogil:
        while row < rows.n_rows:
            size = 0
            while row < rows.n_rows:
                if r.starts[row + 1] - r.starts[row] > rows.most:
                    if size and (length_of(rows, row) != n or (size + 1) * n > SORT_BATCH):
                        break
                    n = length_of(rows, row)
                    if n:
                        memcpy(&ascending[size * n], scores + start_of(rows, row), n * sizeof(real))
                    batch[size] = row
                    size += 1
                row += 1
            with gil:
                buffer[:size * n].reshape(size, n).sort()
            for i in range(size):
                simd_for(sizeof(real)).rank_sorted(
                    rows, batch[i], &ascending[i * n], &scratch[0], r.above, r.tied, r.source
                )


cdef void count_earlier(
    const real *scores,
    const mlf_rows *rows,
    Ranked *r,
    int64_t row,
    const int64_t *unstored_before,
    int64_t *seen,
) noexcept nogil:
    cdef int64_t first = r.starts[row], last = r.starts[row + 1], cell, source, stored = 0
    cdef bint any_tied = False, few = last - first <= rows.most
    scores += start_of(rows, row)
    for cell in range(first, last):
        source = first + r.source[cell]
        r.earlier[cell] = unstored_before[source] if rows.positions[source] < 0 else 0
        stored += rows.positions[source] >= 0
        any_tied |= r.tied[cell] > 1
        if few and r.tied[cell] > 1:
            r.earlier[cell] = simd_for(sizeof(real)).count_equal(
                scores, length_of(rows, row), rows.positions[source]
            )
    if any_tied and not few:
        walk_earlier(scores, rows, r, row, stored, seen)


cdef void walk_earlier(
    const real *scores, const mlf_rows *rows, Ranked *r, int64_t row, int64_t stored, int64_t *seen
) noexcept nogil:
    """Go through the row once, counting the members of each relevant tie group as they come."""
    cdef int64_t first = r.starts[row], position, low, span, half
    cdef const int64_t *positions = rows.positions + first
    cdef const int32_t *source = r.source + first
    cdef int32_t *pending = rows.above + first
    for low in range(stored):
        seen[low] = 0
        pending[low] = <int32_t>low
    for position in range(length_of(rows, row)):
        low, span = 0, stored
        while span > 1:
            half = span >> 1
            low += half * (scores[positions[source[low + half - 1]]] > scores[position])
            span -= half
        if scores[positions[source[low]]] == scores[position]:
            if pending[low] < stored and positions[source[pending[low]]] == position:
                r.earlier[first + pending[low]] = seen[low]
                pending[low] += 1
            seen[low] += 1
