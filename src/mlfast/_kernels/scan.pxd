from libc.stdint cimport int64_t, uint64_t


cdef class Scan:
    cdef readonly int found
    cdef readonly object words, taken
    cdef readonly int64_t total
    cdef object arrays
    cdef bint inspects
    cdef int64_t n_rows, width, itemsize, n_lines
    cdef const char *scores
    cdef const void *cuts
    cdef const int64_t *starts
    cdef const int64_t *columns
    cdef uint64_t *bits
    cdef void *out

    cdef void do_rows(self, int64_t first, int64_t n) noexcept nogil
