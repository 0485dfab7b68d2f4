"""The inner loops for text: sparse rows, and the plain rows of a numeric table.

Every block ends in a line feed, and no scan steps over one without testing for the block's end.
That is what keeps each read inside the block. The block's size bounds that of every output.
"""

from cpython.conversion cimport PyOS_string_to_double
from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memchr, memcpy

import numpy as np


cdef extern from *:
    """
    #ifdef MLF_HAVE_FROM_CHARS
    const char *mlf_parse_double(const char *start, const char *end, double *value);
    #else
    #define mlf_parse_double(start, end, value) NULL
    #endif
    """
    const char* mlf_parse_double(const char* start, const char* end, double* value) noexcept nogil

cdef extern from "<float.h>":
    const int FLT_EVAL_METHOD  # 0 unless doubles are computed more widely, and so rounded twice

ctypedef unsigned char byte

cpdef enum:
    SKIP
    NUMBER
    TEXT
    BLANK

cdef enum:
    TAB = 9
    NEWLINE = 10
    SPACE = 32
    QUOTE = 34
    SHORT = 15  # any number of this many digits is below 2^53

cdef double[SHORT] POWERS = [10 ** int(exponent) for exponent in range(SHORT)]


cdef inline bint is_digit(byte c) noexcept nogil:
    return <byte>(c - c'0') < 10


cdef inline bint is_space(byte c) noexcept nogil:
    return c == SPACE or c == TAB


cdef inline const byte* after_spaces(const byte* p) noexcept nogil:
    while is_space(p[0]):
        p += 1
    return p


cdef inline const byte* after_digits(const byte* p) noexcept nogil:
    while is_digit(p[0]):
        p += 1
    return p


cdef inline const byte* after_word(const byte* p, const char* word) noexcept nogil:
    while word[0]:
        if (p[0] | 32) != word[0]:
            return NULL
        p += 1
        word += 1
    return p


cdef const byte* after_special(const byte* p) noexcept nogil:
    cdef const byte* after = after_word(p, "infinity")
    if after == NULL:
        after = after_word(p, "inf")
    return after if after != NULL else after_word(p, "nan")


cdef inline const byte* after_number(const byte* p) noexcept nogil:
    """Return where a number ends, or NULL if none starts here."""
    p += p[0] == c'-' or p[0] == c'+'
    cdef const byte* start = p
    p = after_digits(p)
    if p[0] == c'.':
        p = after_digits(p + 1)
        if p - start == 1:
            return NULL
    elif p == start:
        return after_special(p)
    if (p[0] | 32) == c'e':
        start = p + 1 + (p[1] == c'-' or p[1] == c'+')
        p = after_digits(start)
        if p == start:
            return NULL
    return p


cdef const byte* parse_slowly(const byte* p, double* value) except? NULL nogil:
    cdef char* stop
    if after_number(p) == NULL:
        return NULL
    with gil:
        value[0] = PyOS_string_to_double(<const char*>p, &stop, NULL)
    return <const byte*>stop


cdef inline const byte* add_digits(const byte* p, uint64_t* number) noexcept nogil:
    while is_digit(p[0]):
        number[0] = 10 * number[0] + (p[0] - c'0')
        p += 1
    return p


cdef inline const byte* parse_short(const byte* p, double* value) noexcept nogil:
    """Convert a plain decimal of few digits, or return NULL.

    Its digits and its power of ten are both exact as doubles, so one division rounds correctly.
    """
    cdef bint negative = p[0] == c'-'
    cdef uint64_t digits = 0
    cdef const byte* start = p + negative
    cdef const byte* point = add_digits(start, &digits)
    cdef const byte* stop = add_digits(point + 1, &digits) if point[0] == c'.' else point
    if point == start or stop - start > SHORT or stop[0] | 32 == c'e' or FLT_EVAL_METHOD != 0:
        return NULL
    value[0] = <int64_t>digits * (1.0 - 2 * negative)
    if stop != point:
        value[0] /= POWERS[stop - point - 1]
    return stop


cdef inline const byte* parse(
    const byte* p, const byte* end, double* value, bint* expect_short
) except? NULL nogil:
    """Convert a number, correctly rounded. Return where it ends, or NULL if none starts here."""
    cdef const byte* stop = parse_short(p, value) if expect_short[0] else NULL
    if stop != NULL:
        return stop
    stop = <const byte*>mlf_parse_double(<const char*>p, <const char*>end, value)
    if stop == NULL or (stop - 1)[0] == c')':  # C++ alone would take "nan(...)"
        stop = parse_slowly(p, value)
    expect_short[0] = stop != NULL and stop - p <= SHORT  # a file's numbers are alike
    return stop


cdef enum:
    N_WORDS = 10

# A word stands before those that it starts with, so the empty cell comes last.
cdef const char* WORDS[N_WORDS]
cdef double WORD_VALUES[N_WORDS]
WORDS[:] = ["true", "false", "yes", "y", "null", "none", "no", "na", "n", ""]
WORD_VALUES[:] = [1, 0, 1, 1, NAN, NAN, 0, NAN, 0, NAN]


cdef const byte* parse_word(const byte* p, double* value) noexcept nogil:
    """Convert a truth word or a missing value. Where there is neither, the cell is empty."""
    cdef const byte* stop = NULL
    cdef int word = 0
    while stop == NULL:
        stop = after_word(p, WORDS[word])
        value[0] = WORD_VALUES[word]
        word += 1
    return stop


cdef inline byte* put_line(byte* out, const byte* p, const byte* stop) noexcept nogil:
    memcpy(out, p, stop - p)
    out[stop - p] = NEWLINE
    return out + (stop - p) + 1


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


cdef inline const byte* after_text(const byte* p, byte delimiter) noexcept nogil:
    while p[0] != delimiter and p[0] != NEWLINE and not (delimiter == SPACE and p[0] == TAB):
        p += 1
    return p


cdef inline bint could_be_empty(const byte* p, byte delimiter) noexcept nogil:
    """Tell whether a line has no printable ASCII besides delimiters and quotes."""
    while p[0] != NEWLINE:
        if SPACE < p[0] < 127 and p[0] != delimiter and p[0] != QUOTE:
            return False
        p += 1
    return True


cdef check_block(bytes block):
    if not block.endswith(b"\n"):
        raise ValueError("A block must end in a line feed.")


def split_table(bytes block, byte delimiter, bytes roles):
    """Return the number of rows, the values of their NUMBER cells, and their TEXT cells as lines.

    `roles` has one byte per column. A missing number is NaN. Return None for a block that needs a
    full CSV parser, or that may hold an empty row.
    """
    check_block(block)
    if not roles or delimiter == NEWLINE:
        raise ValueError("A table needs a column, and a line feed ends its rows.")
    values = np.empty(len(block) + 1)  # a cell takes at least one byte
    cdef double[::1] numbers = values
    cdef byte[::1] texts = np.empty(len(block) if TEXT in roles else 1, dtype=np.uint8)
    cdef const byte* p = block
    cdef const byte* end = p + len(block)
    cdef const byte* role = roles
    cdef const byte* line = p
    cdef const byte* after
    cdef const byte* stop
    cdef double* number = &numbers[0]
    cdef byte* text = &texts[0]
    cdef Py_ssize_t column = 0, last = len(roles) - 1, n_rows = 0
    cdef bint expect_short = True

    with nogil:
        while p < end:
            while p[0] == SPACE:
                p += 1
            if role[column] == NUMBER:
                stop = parse(p, end, number, &expect_short)
                if stop == NULL:
                    stop = parse_word(p, number)
                    if stop == p and delimiter == SPACE:
                        break
                number += 1
                # A run of plain numbers needs none of the other tests.
                while column < last and role[column + 1] == NUMBER and stop[0] == delimiter:
                    if is_digit(stop[1]) and stop[2] == delimiter:
                        number[0], after = stop[1] - c'0', stop + 2
                    else:
                        after = parse(stop + 1, end, number, &expect_short)
                        if after == NULL:
                            break
                    stop = after
                    number += 1
                    column += 1
            elif role[column] == BLANK:
                stop = p
            elif p[0] == QUOTE:
                stop = after_text(p + 1, QUOTE)
                if stop[0] != QUOTE:
                    break
                if role[column] == TEXT:
                    text = put_line(text, p + 1, stop)
                stop += 1
            else:
                stop = after_text(p, delimiter)
                if role[column] == TEXT:
                    text = put_line(text, p, stop)
            while stop[0] == SPACE and (delimiter != SPACE or column == last):
                stop += 1
            if stop[0] != (NEWLINE if column == last else delimiter):
                break
            if column < last:
                column += 1
            elif could_be_empty(line, delimiter):
                break
            else:
                line, column = stop + 1, 0
                n_rows += 1
            p = stop + 1
    if p < end:
        return None
    return n_rows, values[:number - &numbers[0]], (<char*>&texts[0])[:text - &texts[0]]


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
