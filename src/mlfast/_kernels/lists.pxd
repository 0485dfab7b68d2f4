from libc.stdint cimport int64_t, uint64_t


cdef inline uint64_t scatter(uint64_t key) noexcept nogil:
    """Fibonacci hashing: the high bits of the result are well spread."""
    return key * 0x9E3779B97F4A7C15ULL


cdef inline int64_t count_less(const int64_t *ascending, int64_t n, int64_t key) noexcept nogil:
    cdef int64_t low = 0, half
    while n > 1:
        half = n >> 1
        low += half if ascending[low + half - 1] < key else 0
        n -= half
    return low + (n == 1 and ascending[low] < key)
