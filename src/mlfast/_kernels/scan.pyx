"""The light jobs on dense scores, which alone would do little but wait for memory.

They are done together, a few rows at a time, and if possible on the way of a heavier kernel.
"""

cimport cython
from libc.math cimport INFINITY, nextafterf

from mlfast._kernels.dispatch cimport (
    MLF_ABOVE_COLUMN,
    MLF_SLACK,
    first_or_null,
    mlf_prefetch,
    real,
    simd_for,
)

import numpy as np

cdef enum:
    IN_CACHE = 1 << 11  # bytes of scores
    BLIND = 8           # cells that are taken of a row, however many it has


@cython.final
cdef class Scan:
    """Jobs on some rows. Once all rows are done, it holds the results of those that were asked for.

    `found` is what `inspect` finds. `words` are the bits of the `total` scores above their label's
    cut. `taken` are the scores of the listed cells.
    """

    def run(self):
        """Do all rows, with no other kernel to fetch them."""
        cdef int64_t row_size = self.width * self.itemsize, first = 0
        cdef int64_t step = IN_CACHE // row_size + 1
        # Fetching short rows whole is quicker than waiting for the few cache lines that are needed.
        if not self.cuts and self.width <= 256:
            self.n_lines = (row_size + 63) // 64
        with nogil:
            while first < self.n_rows:
                self.do_rows(first, min(step, self.n_rows - first))
                first += step

    cdef void do_rows(self, int64_t first, int64_t n) noexcept nogil:
        """Do the next rows. They must come in order."""
        cdef const char *scores = self.scores + first * self.width * self.itemsize
        cdef uint64_t *bits
        if self.cuts:
            bits = self.bits + first * ((self.width + 63) // 64)
            self.total += simd_for(self.itemsize).cut(
                scores, n, self.width, self.cuts, MLF_ABOVE_COLUMN, bits
            )
        if self.inspects:
            self.found |= simd_for(self.itemsize).inspect(scores, n * self.width)
        if self.starts and self.itemsize == sizeof(float):
            take(self, <const float *>scores, first, n)
        elif self.starts:
            take(self, <const double *>scores, first, n)


cdef inline void take(Scan scan, const real *scores, int64_t first, int64_t n) noexcept nogil:
    cdef const int64_t *starts = scan.starts
    cdef const int64_t *columns = scan.columns
    cdef real *taken = <real *>scan.out
    cdef int64_t row, i, start, width = scan.width, n_lines = scan.n_lines
    # Where a row ends cannot be guessed, so a few cells are taken blindly. Later rows mend theirs.
    cdef int64_t total = starts[scan.n_rows], last_blind = total - BLIND
    if total < 2 * scan.n_rows:
        last_blind = -1
    for row in range(first, first + n):
        for i in range(n_lines):
            mlf_prefetch(<size_t>scores + 2 * IN_CACHE + 64 * i)
        start = starts[row]
        if start <= last_blind:
            for i in range(BLIND):
                taken[start + i] = scores[columns[start + i]]
            start += BLIND
        for i in range(start, starts[row + 1]):
            taken[i] = scores[columns[i]]
        scores += width


def plan(
    const real[:, ::1] scores,
    found,
    const double[:] cuts,
    const int64_t[::1] starts,
    const int64_t[::1] columns,
):
    """Return a scan that inspects unless `found` is known, and does the jobs that are not None.

    One cut may stand for all labels.
    """
    dtype = np.float32 if real is float else np.float64
    cdef Scan scan = Scan.__new__(Scan)
    cdef real[::1] own_cuts = None, taken
    cdef uint64_t[:, ::1] bits
    cdef int64_t i
    scan.n_rows, scan.width, scan.itemsize = scores.shape[0], scores.shape[1], sizeof(real)
    scan.scores, scan.found, scan.inspects = <const char *>&scores[0, 0], found or 0, found is None
    if cuts is not None:
        own_cuts = np.zeros(scan.width + MLF_SLACK, dtype)
        for i in range(cuts.shape[0]):  # rounded down, so that the same scores are above them
            own_cuts[i] = <real>cuts[i]
            if own_cuts[i] > cuts[i]:
                own_cuts[i] = nextafterf(<float>own_cuts[i], -INFINITY)
        for i in range(cuts.shape[0], scan.width):
            own_cuts[i] = own_cuts[0]
        bits = scan.words = np.empty((scan.n_rows, (scan.width + 63) // 64), np.uint64)
        scan.cuts, scan.bits = &own_cuts[0], &bits[0, 0]
    if starts is not None:
        taken = scan.taken = np.empty(columns.shape[0], dtype)
        scan.starts, scan.columns, scan.out = &starts[0], first_or_null(columns), &taken[0]
    scan.arrays = (scores, own_cuts, starts, columns)
    return scan
