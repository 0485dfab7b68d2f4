"""Reading numbers and words from a block of text.

Every block ends in a line feed, and no scan steps over one without testing for the block's end.
That is what keeps each read inside the block.
"""

from cpython.conversion cimport PyOS_string_to_double
from libc.stdint cimport int64_t, uint64_t


cdef extern from *:
    """
    #ifdef MLF_HAVE_FROM_CHARS
    const char *mlf_parse_double(const char *start, const char *end, double *value);
    #else
    #define mlf_parse_double(start, end, value) NULL
    #endif
    static const double mlf_powers[] = {
        1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14,
    };
    """
    const double* POWERS "mlf_powers"  # of ten, up to SHORT - 1
    const char* mlf_parse_double(const char* start, const char* end, double* value) noexcept nogil

cdef extern from "<float.h>":
    const int FLT_EVAL_METHOD  # 0 unless doubles are computed more widely, and so rounded twice

ctypedef unsigned char byte

cdef enum:
    TAB = 9
    NEWLINE = 10
    SPACE = 32
    SHORT = 15  # any number of this many digits is below 2^53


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


cdef inline const byte* after_special(const byte* p) noexcept nogil:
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


cdef inline const byte* parse_slowly(const byte* p, double* value) except? NULL nogil:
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


cdef inline check_block(bytes block):
    if not block.endswith(b"\n"):
        raise ValueError("A block must end in a line feed.")
