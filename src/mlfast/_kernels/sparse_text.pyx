"""The inner loop for the rows of LIBSVM text. A block's size bounds every output's."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memchr

from mlfast._kernels.parsing cimport (
    NEWLINE, SPACE, after_digits, after_number, after_spaces, after_word, byte, check_block,
    is_digit, is_space, parse,
)

import numpy as np


cdef class SplitRows:
    """What `split_rows` found in a block."""

    cdef readonly object lengths, indices, values
    cdef readonly Py_ssize_t fault, n_lines, n_written, n_filled
    cdef readonly int64_t smallest_feature, largest_feature


cdef struct Scan:
    const byte* p  # on a fault, the token that is at fault
    const byte* end
    int32_t* index
    double* number
    int64_t n_labels
    int64_t smallest_feature
    int64_t largest_feature


cdef inline const byte* after_id(const byte* p, int64_t* value) noexcept nogil:
    cdef const byte* start = p
    cdef int64_t number = 0
    while is_digit(p[0]):
        if p - start == 18:
            return NULL
        number = 10 * number + (p[0] - c'0')
        p += 1
    value[0] = number
    return p if p != start else NULL


cdef inline bint ends_row(byte c) noexcept nogil:
    return c == NEWLINE or c == c'#'


cdef inline bint scan_labels(Scan* scan) noexcept nogil:
    cdef int64_t label
    cdef const byte* stop = after_id(scan.p, &label)
    if stop == NULL or stop[0] == c':':
        return True  # a row without labels, or a fault that `scan_pairs` will meet
    while True:
        if stop == NULL or label >= scan.n_labels:
            return False
        if not (stop[0] == c',' or is_space(stop[0]) or ends_row(stop[0])):
            return False
        scan.index[0] = <int32_t>label
        scan.index += 1
        scan.p = after_spaces(stop)
        if scan.p[0] != c',':
            return True
        scan.p = after_spaces(scan.p + 1)
        stop = after_id(scan.p, &label)


cdef inline bint scan_pairs(Scan* scan, bint are_labels) except -1 nogil:
    cdef int64_t key
    cdef bint expect_short = True
    cdef const byte* colon
    cdef const byte* stop
    if not are_labels and after_word(scan.p, "qid:") != NULL:
        scan.p = after_spaces(after_digits(scan.p + 4))
    while not ends_row(scan.p[0]):
        colon = after_id(scan.p, &key)
        if colon == NULL or colon[0] != c':':
            return False
        if are_labels:
            stop = parse(colon + 1, scan.end, scan.number, &expect_short)
        else:
            stop = after_number(colon + 1)
        if stop == NULL or not (is_space(stop[0]) or ends_row(stop[0])):
            return False
        if not are_labels:
            scan.smallest_feature = min(scan.smallest_feature, key)
            scan.largest_feature = max(scan.largest_feature, key)
        elif key < scan.n_labels:
            scan.index[0] = <int32_t>key
            scan.index += 1
            scan.number += 1
        else:
            return False
        scan.p = after_spaces(stop)
    return True


def split_rows(bytes block, bint pairs, int32_t n_labels):
    """Split rows of ``label,label feature:value ...``, or with `pairs` of ``label:value ...``."""
    check_block(block)
    # A row takes at least one byte, a label two, and a pair four.
    lengths = np.empty(len(block), dtype=np.int32)
    indices = np.empty(len(block) // 2 + 1, dtype=np.int32)
    cdef int32_t[::1] length_of = lengths, index_of = indices
    values = np.empty(len(block) // 4 + 1 if pairs else 1)
    cdef double[::1] numbers = values
    cdef const byte* start = block
    cdef const byte* line
    cdef int32_t* first
    cdef Py_ssize_t n_rows = 0
    cdef SplitRows rows = SplitRows()
    cdef Scan scan = Scan(start, start + len(block), &index_of[0], &numbers[0], n_labels, 1, -1)

    with nogil:
        while scan.p < scan.end:
            line, first = scan.p, scan.index
            scan.p = after_spaces(line)
            if scan.p[0] != c'#':
                if scan.p[0] != NEWLINE:
                    rows.n_written = rows.n_filled = n_rows + 1
                elif scan.p == line + 1 and line[0] == SPACE:
                    rows.n_filled = n_rows + 1
                if not ((pairs or scan_labels(&scan)) and scan_pairs(&scan, pairs)):
                    break
                length_of[n_rows] = <int32_t>(scan.index - first)
                n_rows += 1
            scan.p = <const byte*>memchr(scan.p, NEWLINE, scan.end - scan.p) + 1
            rows.n_lines += 1
    rows.fault = scan.p - start if scan.p < scan.end else -1
    rows.lengths = lengths[:n_rows].copy()
    rows.indices = indices[:scan.index - &index_of[0]].copy()
    rows.values = values[:scan.number - &numbers[0]].copy()
    rows.smallest_feature, rows.largest_feature = scan.smallest_feature, scan.largest_feature
    return rows
