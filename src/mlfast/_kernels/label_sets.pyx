"""Tells label sets apart."""

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcmp

from mlfast._kernels.lists cimport scatter

import numpy as np


def number_sets(
    const int64_t[::1] starts, const int64_t[::1] columns, uint64_t hash_mask=<uint64_t>-1
):
    """Give each row a number from 0 that it shares with the rows of the same ascending columns.

    Rows with equal hashes are compared in full; a test proves that by masking the hash.
    """
    cdef int64_t n_rows = starts.shape[0] - 1, row, other, i, n, distinct = 0
    cdef int bits = (<object>n_rows).bit_length() + 1
    cdef int64_t[::1] table = np.full(<int64_t>1 << bits, -1, np.int64)
    cdef uint64_t[::1] hashes = np.empty(n_rows, np.uint64)
    out = np.empty(n_rows, np.int64)
    cdef int64_t[::1] numbers = out
    cdef uint64_t code, slot, mask = table.shape[0] - 1
    with nogil:
        for row in range(n_rows):
            code = 0
            for i in range(starts[row], starts[row + 1]):
                code = scatter((code ^ code >> 29) + columns[i] + 1)
            hashes[row] = code & hash_mask
        for row in range(n_rows):
            n = starts[row + 1] - starts[row]
            slot = hashes[row] >> (64 - bits)
            while table[slot] >= 0:
                other = table[slot]
                if hashes[other] == hashes[row] and starts[other + 1] - starts[other] == n and (
                    n == 0
                    or memcmp(&columns[starts[other]], &columns[starts[row]], 8 * n) == 0
                ):
                    numbers[row] = numbers[other]
                    break
                slot = (slot + 1) & mask
            else:
                table[slot], numbers[row] = row, distinct
                distinct += 1
    return out
