"""Regroups the negatives of dense rows, by label or by score, and counts those of one prefix.

A score's prefix is the high 16 bits of its float32, and its suffix the low 16. Relevant cells are
given as bits. They become NaN here, as unknown cells already are.
"""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from mlfast._kernels.dispatch cimport (
    MLF_PAGE,
    first_or_null,
    mlf_histogram,
    mlf_page_writer,
    mlf_pages,
    real,
    simd,
    simd_for,
)

import numpy as np

PAGE = MLF_PAGE


def copy_negatives(const real[:, ::1] scores, const uint64_t[:, ::1] relevant):
    out = np.empty_like(scores)
    cdef real[:, ::1] negatives = out
    with nogil:
        simd_for(sizeof(real)).copy_negatives(
            &scores[0, 0], &relevant[0, 0], scores.shape[0], scores.shape[1], &negatives[0, 0]
        )
    return out


def transpose_negatives(
    const real[:, ::1] scores, const uint64_t[:, ::1] relevant, real[:, :] out, bint streams
):
    """Copy each column of `scores` to a line of `out`, which is contiguous.

    If the copy `streams` past the cache, the lines must be whole cache lines apart.
    """
    with nogil:
        simd_for(sizeof(real)).transpose_negatives(
            &scores[0, 0], &relevant[0, 0], scores.shape[0], scores.shape[1], &out[0, 0],
            out.strides[0], streams,
        )


cdef inline uint32_t prefix_of(real score) noexcept nogil:
    cdef float narrow = <float>score
    cdef uint32_t bits
    memcpy(&bits, &narrow, sizeof(bits))
    return bits >> 16


def count_prefixes(const real[::1] ascending):
    """Return how many of the scores have each prefix."""
    out = np.zeros(1 << 16, np.int64)
    cdef int64_t[::1] counts = out
    cdef int64_t i = 0, step
    cdef uint32_t prefix
    with nogil:
        while i < ascending.shape[0]:
            prefix, step = prefix_of(ascending[i]), 1
            while i + 2 * step <= ascending.shape[0]:
                if prefix_of(ascending[i + 2 * step - 1]) != prefix:
                    break
                step *= 2
            counts[prefix] += step
            i += step
    return out


@cython.final
cdef class PageWriter:
    """Appends scores to pages, each of which holds scores of one group, in the order given.

    `groups` maps a prefix to its group. If it is None, each prefix is a group, and the pages hold
    suffixes. `items` and `weights` have a line per page. The writer
    fills in the `owners` of the pages that it takes, which a group not `kept` never does.
    """

    cdef mlf_page_writer writer
    cdef uint32_t[::1] ends, dropped
    cdef object arrays

    def __init__(
        self,
        const uint16_t[::1] groups,
        kept,
        items,
        double[:, ::1] weights,
        int64_t[::1] owners,
    ):
        cdef uint8_t[:, ::1] raw = items.view(np.uint8)
        cdef const uint8_t[::1] flags = kept.view(np.uint8)
        self.arrays = (groups, flags, items, weights, owners)
        self.ends, self.dropped = np.zeros((2, len(kept)), np.uint32)
        self.writer = mlf_page_writer(
            NULL, &flags[0], &self.dropped[0], &self.ends[0], &owners[0], &raw[0, 0], NULL, 1
        )
        if groups is not None:
            self.writer.groups = &groups[0]
        if weights is not None:
            self.writer.weights = &weights[0, 0]

    def add_negatives(
        self, const real[:, ::1] scores, const uint64_t[:, ::1] relevant, const double[::1] weights
    ):
        """Append a block's negatives, and some NaN, whose group must not be kept.

        If pages hold suffixes, `relevant` may be None, to append all scores as they are.
        """
        cdef const uint64_t *hidden = NULL if relevant is None else &relevant[0, 0]
        cdef const double *row_weights = first_or_null(weights)
        with nogil:
            simd_for(sizeof(real)).append_negatives(
                &self.writer, &scores[0, 0], hidden, scores.shape[0], scores.shape[1], row_weights
            )

    def close(self, int64_t[::1] sizes):
        """Fill in how many scores each page holds. Return how many each group has dropped."""
        out = np.zeros(self.ends.shape[0], np.int64)
        cdef int64_t[::1] dropped = out
        cdef int64_t group, unused
        with nogil:
            sizes[:self.writer.n_pages] = MLF_PAGE
            for group in range(self.ends.shape[0]):
                unused = -<int64_t>self.ends[group] & (MLF_PAGE - 1)
                if not self.writer.kept[group]:
                    dropped[group] = self.dropped[group] - unused
                elif unused:
                    sizes[self.ends[group] // MLF_PAGE] -= unused
        return out


def count_suffixes(
    const uint16_t[:, ::1] suffixes,
    const int64_t[::1] sizes,
    const int64_t[::1] pages,
    const int64_t[::1] page_starts,
    const int64_t[::1] prefixes,
    const float[::1] thresholds,
    const int64_t[:, ::1] spans,
    uint32_t[:, ::1] counts,
    int64_t[::1] above,
):
    """Count the scores of some prefixes, each of which has thresholds.

    Prefix p owns `pages[page_starts[p]:page_starts[p + 1]]`, and the thresholds from `spans[0, p]`
    up to `spans[1, p]`. Its scores above those go to `above[p]`, since their bin is shared.
    """
    cdef uint8_t[::1] scratch = np.zeros(sizeof(mlf_histogram), np.uint8)
    cdef mlf_pages own = mlf_pages(&suffixes[0, 0], NULL, &sizes[0], NULL, 0)
    cdef int64_t i, prefix, first
    with nogil:
        for i in range(prefixes.shape[0]):
            prefix = prefixes[i]
            own.list = &pages[page_starts[prefix]]
            own.n, first = page_starts[prefix + 1] - page_starts[prefix], spans[0, prefix]
            above[prefix] += simd().count_suffixes(
                &own, &thresholds[first], spans[1, prefix] - first, &counts[0, first],
                &counts[1, first], <mlf_histogram *>&scratch[0],
            )
