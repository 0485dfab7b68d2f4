"""Iterative stratification, in time that is linear in the rows and the relevant cells."""

cimport cython
from libc.stdint cimport int64_t

import numpy as np


@cython.final
cdef class LabelQueue:
    """Labels in ascending order of their unplaced rows. A count falls by one with one swap."""

    cdef int64_t[::1] counts, labels, places
    cdef int64_t[::1] below  # for each count, how many labels have a lower one

    def __init__(self, counts, rng):
        shuffled = rng.permutation(len(counts))
        labels = shuffled[np.argsort(counts[shuffled], kind="stable")]
        self.counts, self.labels, self.places = counts.copy(), labels, np.argsort(labels)
        self.below = np.append(0, np.bincount(counts, minlength=1).cumsum())

    cdef inline int64_t rarest(self) noexcept nogil:
        """Return a label with the fewest unplaced rows above none, or -1."""
        return self.labels[self.below[1]] if self.below[1] < self.labels.shape[0] else -1

    cdef inline void decrement(self, int64_t label) noexcept nogil:
        cdef int64_t first = self.below[self.counts[label]]
        cdef int64_t other = self.labels[first], place = self.places[label]
        self.labels[place], self.places[other] = other, place
        self.labels[first], self.places[label] = label, first
        self.below[self.counts[label]] += 1
        self.counts[label] -= 1


cdef inline int64_t choose(
    int64_t[::1] held, int64_t[::1] sizes, double chance, int64_t[::1] tied
) noexcept nogil:
    """Add a row to the fold that holds least of a label, then to the smallest, then to any."""
    cdef int64_t fold, best = 0, n_tied = 0
    for fold in range(sizes.shape[0]):
        if held[fold] < held[best] or (held[fold] == held[best] and sizes[fold] < sizes[best]):
            best, n_tied = fold, 0
        if held[fold] == held[best] and sizes[fold] == sizes[best]:
            tied[n_tied] = fold
            n_tied += 1
    best = tied[<int64_t>(chance * n_tied)]
    held[best] += 1
    sizes[best] += 1
    return best


def assign(
    const int64_t[::1] starts, const int64_t[::1] columns, int64_t n_labels, int64_t n_folds, rng
):
    """Return each row's fold. `rng` orders the rows and breaks ties."""
    cdef int64_t n_rows = starts.shape[0] - 1
    counts = np.bincount(columns, minlength=n_labels).astype(np.int64)
    cdef LabelQueue queue = LabelQueue(counts, rng)
    cdef const int64_t[::1] label_starts = np.append(0, counts.cumsum())
    cdef int64_t[::1] ends = np.array(label_starts)
    cdef int64_t[::1] rows = np.empty(columns.shape[0], np.int64)
    cdef const int64_t[::1] shuffled = rng.permutation(n_rows)
    cdef const double[::1] chances = rng.random(n_rows)
    cdef int64_t[::1] held, sizes, tied
    held, sizes, tied = np.zeros((3, n_folds), np.int64)
    out = np.full(n_rows, -1, np.int64)
    cdef int64_t[::1] folds = out
    cdef int64_t label, row, i, cell, n_placed = 0
    with nogil:
        for i in range(n_rows):
            row = shuffled[i]
            for cell in range(starts[row], starts[row + 1]):
                rows[ends[columns[cell]]] = row
                ends[columns[cell]] += 1

        label = queue.rarest()
        while label >= 0:
            held[:] = 0
            for i in range(label_starts[label], ends[label]):
                if folds[rows[i]] >= 0:
                    held[folds[rows[i]]] += 1
            for i in range(label_starts[label], ends[label]):
                row = rows[i]
                if folds[row] < 0:
                    folds[row] = choose(held, sizes, chances[n_placed], tied)
                    n_placed += 1
                    for cell in range(starts[row], starts[row + 1]):
                        queue.decrement(columns[cell])
            label = queue.rarest()

        # Rows without a label even out the sizes.
        held[:] = sizes
        for i in range(n_rows):
            if folds[shuffled[i]] < 0:
                folds[shuffled[i]] = choose(held, sizes, chances[n_placed], tied)
                n_placed += 1
    return out
