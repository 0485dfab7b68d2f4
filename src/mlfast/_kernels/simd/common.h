/* Plain C that every instruction set may use. */
#include "primitives.h"

#include <math.h>
#include <string.h>

#define AHEAD 4096 /* bytes between a stream's reads and its prefetches */
#define BATCH 8192 /* bytes of scores that are inspected while still in the nearest cache */

#if defined __clang__
#define UNROLL_FULLY _Pragma("unroll")
#elif __GNUC__ >= 8
#define UNROLL_FULLY _Pragma("GCC unroll 32")
#else
#define UNROLL_FULLY
#endif

#define EACH(i, n) UNROLL_FULLY for (int i = 0; i < (n); i++)

#ifdef __GNUC__
#define RARELY(condition) __builtin_expect(condition, 0)
#define OUT_OF_LINE static __attribute__((noinline, cold))
#else
#define RARELY(condition) (condition)
#define OUT_OF_LINE static
#endif

/* Hides where a value came from, so that gcc spends no instructions on sharing an address. */
static inline uintptr_t opaque(uintptr_t value)
{
#ifdef __GNUC__
    __asm__("" : "+r"(value));
#endif
    return value;
}

static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

/* The lowest n bits, for n from 1 to 64. */
static inline uint64_t low_bits(int64_t n) { return ~(uint64_t)0 >> (64 - n); }

static inline void flip_plainly(const intptr_t *lines, int64_t offset, int itemsize, char *out,
                                int64_t stride)
{
    for (int j = 0; j < 8; j++) {
        const char *line = (const char *)(lines[j] + offset);
        for (int i = 0; i < 8; i++)
            memcpy(out + i * stride + j * itemsize, line + i * itemsize, (size_t)itemsize);
    }
}
