"""Iterative stratification, in time that is linear in the rows and the relevant cells."""

cimport cython
from libc.stdint cimport int32_t, int64_t

import numpy as np


@cython.final
@cython.internal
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


@cython.final
@cython.internal
cdef class Assignment:
    """Each row's fold, or -1, and each fold's size."""

    cdef int32_t[::1] of_row, chosen
    cdef int64_t[::1] sizes, held, tied
    cdef const double[::1] uniform  # two for each row
    cdef int64_t n_drawn

    def __init__(self, n_rows, n_folds, rng):
        self.of_row, self.chosen = np.full((2, n_rows), -1, np.int32)
        self.sizes, self.held, self.tied = np.zeros((3, n_folds), np.int64)
        self.uniform = rng.random(2 * n_rows)

    cdef inline int64_t draw(self, int64_t limit) noexcept nogil:
        self.n_drawn += 1
        return <int64_t>(self.uniform[self.n_drawn - 1] * limit)

    cdef inline int64_t choose(self) noexcept nogil:
        """Count a row in the fold that holds the least, then in the smallest, then in any."""
        cdef int64_t fold, best = 0, n_tied = 0
        cdef int64_t *held = &self.held[0]
        cdef int64_t *sizes = &self.sizes[0]
        for fold in range(self.sizes.shape[0]):
            if held[fold] < held[best] or (held[fold] == held[best] and sizes[fold] < sizes[best]):
                best, n_tied = fold, 0
            if held[fold] == held[best] and sizes[fold] == sizes[best]:
                self.tied[n_tied] = fold
                n_tied += 1
        best = self.tied[self.draw(n_tied)]
        held[best] += 1
        sizes[best] += 1
        return best

    cdef int64_t spread(self, int64_t *rows, int64_t n_rows) noexcept nogil:
        """Place the unplaced among a label's rows, move them to the front, and count them."""
        cdef int64_t i, other, n_new = 0
        self.held[:] = 0
        for i in range(n_rows):
            if self.of_row[rows[i]] >= 0:
                self.held[self.of_row[rows[i]]] += 1
            else:
                rows[n_new] = rows[i]
                n_new += 1
        # Shuffling the choices, and not the rows, lets memory be read in order.
        for i in range(n_new):
            other = self.draw(i + 1)
            self.chosen[i] = self.chosen[other]
            self.chosen[other] = self.choose()
        for i in range(n_new):
            self.of_row[rows[i]] = self.chosen[i]
        return n_new


def assign(
    const int64_t[::1] starts, const int64_t[::1] columns, int64_t n_labels, int64_t n_folds, rng
):
    """Return each row's fold. `rng` orders the rows and breaks ties."""
    cdef int64_t n_rows = starts.shape[0] - 1
    counts = np.bincount(columns, minlength=n_labels).astype(np.int64)
    cdef LabelQueue queue = LabelQueue(counts, rng)
    cdef Assignment folds = Assignment(n_rows, n_folds, rng)
    cdef const int64_t[::1] firsts = counts.cumsum() - counts
    cdef int64_t[::1] ends = np.array(firsts)
    cdef int64_t[::1] rows = np.empty(max(columns.shape[0], n_rows), np.int64)  # label by label
    cdef int64_t label, row, i, cell, first, n_new
    with nogil:
        for row in range(n_rows):
            for cell in range(starts[row], starts[row + 1]):
                rows[ends[columns[cell]]] = row
                ends[columns[cell]] += 1

        label = queue.rarest()
        while label >= 0:
            first = firsts[label]
            n_new = folds.spread(&rows[first], ends[label] - first)
            for i in range(first, first + n_new):
                for cell in range(starts[rows[i]], starts[rows[i] + 1]):
                    queue.decrement(columns[cell])
            label = queue.rarest()

        # Rows without a label even out the sizes, as if all rows had one more label.
        for row in range(n_rows):
            rows[row] = row
        folds.spread(&rows[0], n_rows)
    return np.asarray(folds.of_row)
