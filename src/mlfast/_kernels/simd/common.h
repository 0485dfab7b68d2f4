/* Plain C that every instruction set may use. */
#include "primitives.h"

#include <math.h>
#include <string.h>

#define AHEAD 4096 /* bytes between a stream's reads and its prefetches */
#define BATCH 8192 /* bytes of scores that are inspected while still in the nearest cache */

static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

/* The lowest n bits, for n from 1 to 64. */
static inline uint64_t low_bits(int64_t n) { return ~(uint64_t)0 >> (64 - n); }

static inline void order_plainly(const int32_t *above_in, const int32_t *tied_in, int32_t n,
                                 int32_t *above, int32_t *tied, int32_t *source)
{
    for (int32_t i = 0; i < n; i++) {
        int32_t place = 0;
        for (int32_t j = 0; j < n; j++)
            place += above_in[j] - (j < i) < above_in[i];
        above[place] = above_in[i];
        tied[place] = tied_in[i];
        source[place] = i;
    }
}

static inline void flip_plainly(const intptr_t *lines, int64_t offset, int itemsize, char *out,
                                int64_t stride)
{
    for (int j = 0; j < 8; j++) {
        const char *line = (const char *)(lines[j] + offset);
        for (int i = 0; i < 8; i++)
            memcpy(out + i * stride + j * itemsize, line + i * itemsize, (size_t)itemsize);
    }
}
