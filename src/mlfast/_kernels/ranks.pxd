from libc.stdint cimport int32_t, int64_t


cdef enum Ties:  # in the order of `TIES`
    GROUPED
    WORST
    BEST
    EXPECTED
    FIRST
    LAST


# The relevant cells of each row, best first; equal ones in column order, or its reverse for LAST.
cdef struct Ranked:
    int64_t n_rows
    int64_t n_labels
    const int64_t *starts
    const int64_t *known   # labels per row that are not unknown; NULL when all are known
    int32_t *above         # stored scores higher than the cell's
    int32_t *tied          # stored scores equal to it, its own included; 0 if it has none
    int32_t *source        # its place among the row's relevant cells in column order
    int64_t *earlier       # labels tied with it that go ahead of it; only set for FIRST and LAST


# Labels that share one score, at least one of them relevant.
cdef struct Group:
    int64_t above     # labels ahead of the group
    int64_t size
    int64_t relevant
    bint stored       # False for the group of labels without a score


# Rows in which a relevant label ties with another, and in which one has no score.
cdef struct TieCounts:
    int64_t tied
    int64_t unstored


cdef class Ranks:
    cdef Ranked ranked
    cdef object arrays


cdef inline bint is_by_column(Ties ties) noexcept nogil:
    return ties == FIRST or ties == LAST


cdef inline int64_t known_in(const Ranked *r, int64_t row) noexcept nogil:
    return r.known[row] if r.known else r.n_labels


cdef inline Group group_at(const Ranked *r, int64_t row, int64_t cell) noexcept nogil:
    """Return the group that begins at `cell`."""
    cdef Group group
    cdef int64_t end = cell + 1
    group.above = r.above[cell]
    group.stored = r.tied[cell] != 0
    group.size = r.tied[cell] if group.stored else known_in(r, row) - group.above
    while end < r.starts[row + 1] and r.above[end] == group.above:
        end += 1
    group.relevant = end - cell
    return group


cdef inline int64_t place_in(
    const Ranked *r, Group group, int64_t cell, int64_t member, Ties ties
) noexcept nogil:
    """Return the labels ahead of a relevant member of the group at `cell`, by an ordering rule."""
    if is_by_column(ties):
        return group.above + r.earlier[cell + member]
    if ties == BEST:
        return group.above + member
    return group.above + group.size - group.relevant + member


cdef inline void count_ties(const Ranked *r, int64_t row, TieCounts *counts) noexcept nogil:
    cdef int64_t cell, end = r.starts[row + 1]
    cdef int32_t sizes = 0
    for cell in range(r.starts[row], end):
        sizes |= r.tied[cell]
    counts.tied += sizes > 1
    counts.unstored += end > r.starts[row] and r.tied[end - 1] == 0
