"""The highest scores of each row, and the cells that hold them.

Rows are `width` long when `starts` is None. NaN marks an unknown cell, which is passed over.

A row's cut for k is its (k + 1)-th highest score, or -inf if it has fewer. The cells above it are
in the top k. If they are fewer than k, those equal to the cut compete for the places left.
"""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from mlfast._kernels.dispatch cimport (
    MLF_ABOVE_ROW,
    MLF_DEPTH,
    MLF_EQUAL_ROW,
    mlf_prefetch,
    real,
    simd_for,
)
from mlfast._kernels.scan cimport Scan

import numpy as np

cdef enum:
    LANES = 16              # the most rows that the networks take side by side
    IN_CACHE = 1 << 14      # bytes of scores that are compared while still in the nearest cache
    COPY_BATCH = 1 << 17    # scores that are copied at a time


cdef inline bint suits_networks(int64_t n_rows, const int64_t[::1] ks) noexcept nogil:
    return ks[ks.shape[0] - 1] < MLF_DEPTH and n_rows >= LANES // 4


cdef partition(matrix, ks, out):
    """Find the cuts of dense rows by NumPy's vectorised selection, for any k."""
    cdef int64_t width = matrix.shape[1], step = COPY_BATCH // width + 1
    inside = ks[ks < width]
    out[len(inside):] = -INFINITY
    for row in range(0, len(matrix) if len(inside) else 0, step):
        negated = np.fmin(-matrix[row:row + step], INFINITY)
        for which in reversed(range(len(inside))):
            negated.partition(inside[which])
            out[which, row:row + step] = -negated[:, inside[which]]
            negated = negated[:, :inside[which] + 1]


cdef int64_t pad_rows(
    const real *scores, const int64_t *starts, int64_t n_rows, real *padded, int64_t *width
) noexcept nogil:
    """Copy some ragged rows into a matrix, as long as it is not mostly padding. Count them."""
    cdef int64_t row, i, length, longest, limit, n = 0
    width[0] = 1
    while n < n_rows:
        longest = max(width[0], starts[n + 1] - starts[n])
        limit = min(<int64_t>COPY_BATCH, 4 * (starts[n + 1] - starts[0]) + 4096)
        if n and (n + 1) * longest > limit:
            break
        width[0], n = longest, n + 1
    for i in range(n * width[0]):
        padded[i] = NAN
    for row in range(n):
        length = starts[row + 1] - starts[row]
        memcpy(padded + row * width[0], scores + starts[row], length * sizeof(real))
    return n


def find_cuts(
    const real[::1] scores, const int64_t[::1] starts, int64_t width, const int64_t[::1] ks
):
    """Return the cuts for the ascending `ks`, with shape (len(ks), n_rows)."""
    dtype = np.float32 if real is float else np.float64
    cdef bint ragged = starts is not None
    cdef int64_t n_rows = starts.shape[0] - 1 if ragged else scores.shape[0] // width
    out = np.empty((ks.shape[0], n_rows), dtype)
    ragged &= width == 0 or scores.shape[0] != n_rows * width
    cdef int64_t room = max(width, min(<int64_t>COPY_BATCH, n_rows * max(width, 1)))
    source = np.empty(room, dtype) if ragged else np.asarray(scores)
    cdef const real[::1] matrix = source
    cdef real[:, ::1] cuts = out
    cdef int64_t row = 0, n = n_rows
    with nogil:
        while row < n_rows:
            if ragged:
                n = pad_rows(&scores[0], &starts[row], n_rows - row, <real *>&matrix[0], &width)
            if suits_networks(n, ks):
                simd_for(sizeof(real)).highest(
                    &matrix[0], n, width, &ks[0], ks.shape[0], &cuts[0, row], n_rows
                )
            else:
                with gil:
                    partition(
                        source[:n * width].reshape(n, width), np.asarray(ks), out[:, row:row + n]
                    )
            row += n
    return out


def kth_scores(const real[::1] scores, const int64_t[::1] starts, int64_t width, int64_t k):
    """Return the k-th highest score of each row, NaN where a row has fewer. k is at least 1."""
    out = find_cuts(scores, starts, width, np.array([k - 1], np.int64))[0]
    cdef real[::1] kth = out
    cdef bint ragged = starts is not None
    cdef int64_t row, i, start, known
    with nogil:
        for row in range(kth.shape[0]):
            if kth[row] == -INFINITY:
                start, known = starts[row] if ragged else row * width, 0
                for i in range(start, starts[row + 1] if ragged else start + width):
                    known += scores[i] == scores[i]
                kth[row] = kth[row] if known >= k else NAN
    return out


def top_bits(
    const real[:, ::1] scores, const uint64_t[:, ::1] truth, const int64_t[::1] ks, Scan scan
):
    """Return, by k: the cuts of dense rows; the bits above them, and those of them in `truth`; and
    the number above. A `scan` of the same scores is done on the way.
    """
    cdef int64_t n_rows = scores.shape[0], width = scores.shape[1], batch, row, n, which, i
    cdef int64_t step = LANES * (IN_CACHE // (LANES * width * <int64_t>sizeof(real)) + 1)
    cdef bint by_networks = suits_networks(n_rows, ks)
    cdef int64_t[::1] totals = np.zeros(ks.shape[0], np.int64)
    new_cuts = np.empty((ks.shape[0], n_rows), np.float32 if real is float else np.float64)
    new_bits = np.empty((ks.shape[0], 2, n_rows, truth.shape[1]), np.uint64)
    cdef real[:, ::1] cuts = new_cuts
    cdef uint64_t[:, :, :, ::1] bits = new_bits
    cdef const uint64_t *relevant
    cdef uint64_t *above
    cdef uint64_t *hits
    if not by_networks:
        partition(np.asarray(scores), np.asarray(ks), new_cuts)
    with nogil:
        for batch in range((n_rows + step - 1) // step):
            row = batch * step
            n = min(step, n_rows - row)
            if by_networks:
                simd_for(sizeof(real)).highest(
                    &scores[row, 0], n, width, &ks[0], ks.shape[0], &cuts[0, row], n_rows
                )
            for which in range(ks.shape[0]):
                relevant = &truth[row, 0]
                above, hits = &bits[which, 0, row, 0], &bits[which, 1, row, 0]
                for i in range((n * truth.shape[1] + 7) // 8):
                    mlf_prefetch(<size_t>(hits + 8 * i))
                    mlf_prefetch(<size_t>(relevant + 8 * i))
                totals[which] += simd_for(sizeof(real)).cut(
                    &scores[row, 0], n, width, &cuts[which, row], MLF_ABOVE_ROW, above
                )
                for i in range(n * truth.shape[1]):
                    hits[i] = above[i] & relevant[i]
            scan.do_rows(row, n)
    return new_cuts, new_bits, list(totals)


def equal_bits(const real[:, ::1] scores, const real[::1] cuts):
    """Return the bits of the scores that equal their row's cut."""
    out = np.empty((scores.shape[0], (scores.shape[1] + 63) // 64), np.uint64)
    cdef uint64_t[:, ::1] bits = out
    with nogil:
        simd_for(sizeof(real)).cut(
            &scores[0, 0], scores.shape[0], scores.shape[1], &cuts[0], MLF_EQUAL_ROW, &bits[0, 0]
        )
    return out


def cut_lists(
    const real[::1] scores,
    const int64_t[::1] starts,
    const int64_t[::1] columns,
    const real[::1] cuts,
    bint equal,
):
    """Return the starts and columns of the listed scores above their row's cut, or equal to it."""
    new_starts, new_columns = np.zeros(starts.shape[0], np.int64), np.empty_like(columns)
    cdef int64_t[::1] ends = new_starts[1:], kept = new_columns
    cdef int64_t row, i, n = 0
    cdef real cut
    with nogil:
        for row in range(ends.shape[0]):
            cut = cuts[row]
            for i in range(starts[row], starts[row + 1]):
                kept[n] = columns[i]
                n += scores[i] == cut if equal else scores[i] > cut
            ends[row] = n
    return new_starts, new_columns[:n].copy()


def split_bits(const uint64_t[:, ::1] bits, const double[::1] counts):
    """Return the lowest set bits of each row, as many as its count, and the other set bits."""
    out = np.empty((2, bits.shape[0], bits.shape[1]), np.uint64)
    cdef uint64_t[:, ::1] first = out[0], others = out[1]
    cdef uint64_t rest
    cdef int64_t row, word, left
    with nogil:
        for row in range(bits.shape[0]):
            left = <int64_t>counts[row]
            for word in range(bits.shape[1]):
                rest = bits[row, word]
                while left > 0 and rest:
                    rest, left = rest & (rest - 1), left - 1
                first[row, word], others[row, word] = bits[row, word] ^ rest, rest
    return out
