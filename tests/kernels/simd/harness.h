/* Random inputs, memory that faults when overrun, and the counting of checks. */
#include "primitives.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

static const mlf_primitives *table;
static int64_t size_tried; /* for the message */
static long n_checks;

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        n_checks++;                                                                                \
        if (!(condition)) {                                                                        \
            printf("%s, size %ld: %s fails at %s:%d\n", table->name, (long)size_tried, #condition, \
                   __FILE__, __LINE__);                                                            \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

/* A number from 0 to n - 1, or any 64 bits for n = 0. */
static uint64_t draw(uint64_t n)
{
    static uint64_t state = 1;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return n ? (state >> 11) % n : state;
}

enum { N_BUFFERS = 12, BUFFER_BYTES = 1 << 22, GUARD_BYTES = 1 << 16 };
static char *buffers[N_BUFFERS];
static int n_taken;
static int guard_in_front;

static void map_buffers(void)
{
    int zeros = open("/dev/zero", O_RDONLY);
    for (int i = 0; i < N_BUFFERS; i++) {
        char *all = mmap(NULL, BUFFER_BYTES + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE, zeros, 0);
        if (all == MAP_FAILED || mprotect(all + GUARD_BYTES, BUFFER_BYTES, PROT_READ | PROT_WRITE))
            abort();
        buffers[i] = all + GUARD_BYTES;
    }
    close(zeros);
}

/* Room for n items, full of junk, that ends at a guard page or begins at one. */
static void *take(int64_t n, size_t itemsize)
{
    size_t bytes = (size_t)n * itemsize;
    if (n_taken == N_BUFFERS || bytes > BUFFER_BYTES)
        abort();
    char *start = buffers[n_taken++] + (guard_in_front ? 0 : BUFFER_BYTES - bytes);
    return memset(start, 0xA5, bytes);
}
#define TAKE(n, type) ((type *)take(n, sizeof(type)))
#define TAKE_ZEROS(n, type) ((type *)memset(TAKE(n, type), 0, (size_t)(n) * sizeof(type)))

static uint32_t float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static int64_t words_for(int64_t n_labels) { return (n_labels + 63) / 64; }

static int bit_at(const uint64_t *bits, int64_t n_words, int64_t row, int64_t column)
{
    return bits[row * n_words + column / 64] >> column % 64 & 1;
}

/* Each bit is set with a chance of `share` in 1,000. */
static uint64_t *draw_bits(int64_t n_rows, int64_t n_labels, uint64_t share)
{
    int64_t n_words = words_for(n_labels);
    uint64_t *bits = TAKE(n_rows * n_words, uint64_t);
    memset(bits, 0, (size_t)(n_rows * n_words) * sizeof *bits);
    for (int64_t row = 0; row < n_rows; row++)
        for (int64_t j = 0; j < n_labels; j++)
            bits[row * n_words + j / 64] |= (uint64_t)(draw(1000) < share) << j % 64;
    return bits;
}

/* Kinds of scores: untied; untied in [0, 1]; tied; with infinities, zeros and so on; with NaN too. */
enum { SPREAD, UNIT, TIED, EXTREME, UNKNOWN, N_KINDS };
