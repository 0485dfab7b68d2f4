"""Rows given as lists of columns. Time follows the entries, never the number of labels."""

from libc.math cimport NAN
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memset

from mlfast._kernels.dispatch cimport real

import numpy as np


cdef int by_value(const void *a, const void *b) noexcept nogil:
    cdef int64_t x = (<const int64_t *>a)[0], y = (<const int64_t *>b)[0]
    return (x > y) - (x < y)


cdef void sort(int64_t *items, int64_t n) noexcept nogil:
    cdef int64_t i, j, item
    for i in range(1, n):
        item = items[i]
        j = i
        while j and items[j - 1] > item:
            items[j] = items[j - 1]
            j -= 1
        items[j] = item
        if i - j > 32:
            qsort(items, n, sizeof(int64_t), by_value)
            return


def tidy(const int64_t[::1] starts, const int64_t[::1] columns):
    """Return the same rows in ascending order and without repeats."""
    new_starts, new_columns = np.zeros(starts.shape[0], np.int64), np.array(columns)
    cdef int64_t[::1] ends = new_starts[1:], kept = new_columns
    cdef int64_t row, i, n = 0, previous
    with nogil:
        for row in range(ends.shape[0]):
            sort(&kept[starts[row]], starts[row + 1] - starts[row])
            previous = -1
            for i in range(starts[row], starts[row + 1]):
                kept[n] = kept[i]
                n += kept[i] != previous
                previous = kept[i]
            ends[row] = n
    return new_starts, new_columns[:n]


def select(const int64_t[::1] starts, const uint8_t[::1] keep):
    """Return the starts of the rows once only the entries flagged in `keep` are left."""
    out = np.zeros(starts.shape[0], np.int64)
    cdef int64_t[::1] ends = out[1:]
    cdef int64_t row, i, n = 0
    with nogil:
        for row in range(ends.shape[0]):
            for i in range(starts[row], starts[row + 1]):
                n += keep[i]
            ends[row] = n
    return out


def first_repeat(const int64_t[::1] starts, const int64_t[::1] columns, int64_t widest):
    """Return the first entry whose column its row has already listed, or -1."""
    cdef int bits = (<object>(8 * widest)).bit_length() + 1
    # A slot holds an entry's number; one from before this row's start counts as empty.
    cdef int64_t[::1] table = np.full(<int64_t>1 << bits, -1, np.int64)
    cdef uint64_t slot, mask = table.shape[0] - 1
    cdef uint8_t[::1] stamps = np.zeros(1 << 15, np.uint8)
    cdef int64_t row, i, first, last, found = -1
    cdef uint8_t stamp, suspect
    with nogil:
        for row in range(starts.shape[0] - 1):
            first, last = starts[row], starts[row + 1]
            i = first + 1
            while i < last and columns[i - 1] < columns[i]:
                i += 1
            if i >= last:
                continue
            # Without a branch, clear the rows in which no two columns so much as share a hash.
            stamp, suspect = row % 255 + 1, 0
            if stamp == 1:
                memset(&stamps[0], 0, stamps.shape[0])
            for i in range(first, last):
                slot = scatter(columns[i]) >> 49
                suspect |= stamps[slot] == stamp
                stamps[slot] = stamp
            if not suspect:
                continue
            for i in range(first, last):
                slot = scatter(columns[i]) >> (64 - bits)
                while table[slot] >= first:
                    if columns[table[slot]] == columns[i] and found < 0:
                        found = i
                    slot = (slot + 1) & mask
                if found >= 0:
                    break
                table[slot] = i
            if found >= 0:
                break
    return found


def find(
    const int64_t[::1] starts,
    const int64_t[::1] columns,
    const int64_t[::1] wanted_starts,
    const int64_t[::1] wanted,
):
    """Return where in its row of `columns` each of the ascending `wanted` stands, or -1."""
    out = np.full(wanted.shape[0], -1, np.int64)
    cdef int64_t[::1] positions = out
    cdef uint8_t maybe[4096]
    cdef int64_t row, i, at, first, n
    with nogil:
        memset(maybe, 0, sizeof(maybe))
        for row in range(starts.shape[0] - 1):
            first = wanted_starts[row]
            n = wanted_starts[row + 1] - first
            if n == 0:
                continue
            for i in range(first, first + n):
                maybe[scatter(wanted[i]) >> 52] = 1
            for i in range(starts[row], starts[row + 1]):
                if maybe[scatter(columns[i]) >> 52]:
                    at = count_less(&wanted[first], n, columns[i])
                    if at < n and wanted[first + at] == columns[i]:
                        positions[first + at] = i - starts[row]
            for i in range(first, first + n):
                maybe[scatter(wanted[i]) >> 52] = 0
    return out


def count_before(
    const int64_t[::1] starts,
    const int64_t[::1] columns,
    const int64_t[::1] wanted_starts,
    const int64_t[::1] wanted,
):
    """Return how many of its row's ascending `columns` come before each of `wanted`."""
    out = np.empty(wanted.shape[0], np.int64)
    cdef int64_t[::1] counts = out
    cdef int64_t row, i, n
    with nogil:
        for row in range(starts.shape[0] - 1):
            n = starts[row + 1] - starts[row]
            for i in range(wanted_starts[row], wanted_starts[row + 1]):
                counts[i] = count_less(&columns[starts[row]], n, wanted[i])
    return out


def group(const int64_t[::1] keys, int64_t n_groups):
    """Counting sort: return where each key's group starts, and the stable order of the items."""
    new_starts, new_order = np.zeros(n_groups + 2, np.int64), np.empty(keys.shape[0], np.int64)
    cdef int64_t[::1] starts = new_starts, order = new_order
    cdef int64_t i
    with nogil:
        for i in range(keys.shape[0]):
            starts[keys[i] + 2] += 1
        for i in range(n_groups):
            starts[i + 2] += starts[i + 1]
        for i in range(keys.shape[0]):
            order[starts[keys[i] + 1]] = i
            starts[keys[i] + 1] += 1
    return new_starts[:n_groups + 1], new_order


def fill(real[:, :] scores, const int64_t[::1] starts, const int64_t[::1] columns, double value):
    """Write `value` into the listed cells."""
    cdef int64_t row, i
    with nogil:
        for row in range(scores.shape[0]):
            for i in range(starts[row], starts[row + 1]):
                scores[row, columns[i]] = <real>value


def take(
    const real[::1] scores,
    const int64_t[::1] row_starts,
    const int64_t[::1] starts,
    const int64_t[::1] positions,
):
    """Return the scores at `positions` within their rows, NaN where a position is negative."""
    out = np.empty(positions.shape[0], np.float32 if real is float else np.float64)
    cdef real[::1] taken = out
    cdef int64_t row, i
    with nogil:
        for row in range(starts.shape[0] - 1):
            for i in range(starts[row], starts[row + 1]):
                taken[i] = scores[row_starts[row] + positions[i]] if positions[i] >= 0 else NAN
    return out
