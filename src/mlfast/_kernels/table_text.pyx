"""The inner loop for the plain rows of delimited text. A block's size bounds every output's."""

from libc.math cimport NAN
from libc.string cimport memcpy

from mlfast._kernels.parsing cimport (
    NEWLINE, SPACE, TAB, after_word, byte, check_block, is_digit, parse,
)

import numpy as np

cpdef enum:
    SKIP
    NUMBER
    TEXT
    BLANK

cdef enum:
    QUOTE = 34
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
