/* Every operation that table.h asks for, in standard C11, written so that compilers can vectorise
 * it for their baseline. */
#include "common.h"

#define INLINE static inline
#define UNROLL
#define LEADING 4

INLINE void prefetch(uintptr_t address) { (void)address; }

INLINE int64_t popcount(uint64_t word)
{
    word -= word >> 1 & 0x5555555555555555;
    word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
    return (int64_t)(((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56);
}

/* A power of two is exact as a double, whose exponent then gives its position. */
INLINE int64_t lowest_bit(uint64_t word)
{
    double power = (double)(int64_t)(word & (0 - word));
    memcpy(&word, &power, sizeof word);
    return (int64_t)(word >> 52 & 0x7FF) - 1023;
}

/* Through a float, since not every baseline can shift each lane by its own amount. */
INLINE uint32_t power_of_two(int32_t exponent)
{
    int32_t bits = (exponent + 127) << 23;
    float power;
    memcpy(&power, &bits, sizeof power);
    return (uint32_t)(int32_t)power;
}

INLINE void spread_bits(uint64_t sums[4], uint64_t word)
{
    for (int i = 0; i < 4; i++)
        sums[i] += word >> i & 0x1111111111111111;
}

INLINE void add_scaled(double sums[4], const double values[4], double factor)
{
    for (int i = 0; i < 4; i++)
        sums[i] += values[i] * factor;
}

INLINE void add_defined(double sums[4][4], const double values[4], const double weights[4])
{
    for (int i = 0; i < 4; i++) {
        double undefined = values[i] != values[i], lost = weights[i] * undefined;
        sums[0][i] += (values[i] == values[i] ? values[i] : 0) * weights[i];
        sums[1][i] += weights[i] - lost;
        sums[2][i] += lost;
        sums[3][i] += undefined;
    }
}

/* One multiplication gathers the low bits of eight bytes. */
INLINE uint32_t gather_flags(const uint8_t flags[32])
{
    const uint16_t probe = 1;
    const uint64_t gather = *(const uint8_t *)&probe ? 0x0102040810204080 : 0x8040201008040201;
    uint32_t bits = 0;
    for (int i = 0; i < 32; i += 8) {
        uint64_t word;
        memcpy(&word, flags + i, sizeof word);
        bits |= (uint32_t)(word * gather >> 56) << i;
    }
    return bits;
}

#define DEFINE_EQUAL(name, type)                                                                   \
    INLINE uint32_t name(const char *cells, type value)                                            \
    {                                                                                              \
        uint8_t flags[32];                                                                         \
        for (int i = 0; i < 32; i++) {                                                             \
            type cell;                                                                             \
            memcpy(&cell, cells + i * sizeof cell, sizeof cell);                                   \
            flags[i] = cell == value;                                                              \
        }                                                                                          \
        return gather_flags(flags);                                                                \
    }
DEFINE_EQUAL(equal_u8, uint8_t)
DEFINE_EQUAL(equal_u16, uint16_t)
DEFINE_EQUAL(equal_u32, uint32_t)
DEFINE_EQUAL(equal_u64, uint64_t)

#define DEFINE_SCORE_OPERATIONS(suffix, real, sint, uint)                                          \
    INLINE void raise_maxima_##suffix(const real *scores, sint *up, uint *down)                    \
    {                                                                                              \
        for (unsigned i = 0; i < 64 / sizeof(real); i++) {                                         \
            uint bits;                                                                             \
            memcpy(&bits, scores + i, sizeof bits);                                                \
            up[i] = (sint)bits > up[i] ? (sint)bits : up[i];                                       \
            down[i] = bits > down[i] ? bits : down[i];                                             \
        }                                                                                          \
    }                                                                                              \
    INLINE uint32_t greater_##suffix(const real *scores, const real *cuts)                         \
    {                                                                                              \
        uint8_t flags[32];                                                                         \
        for (int i = 0; i < 32; i++)                                                               \
            flags[i] = scores[i] > cuts[i];                                                        \
        return gather_flags(flags);                                                                \
    }                                                                                              \
    INLINE void compare_##suffix(const real *row, int64_t n, real pivot, int32_t *above,           \
                                 int32_t *tied, uintptr_t *ahead, uintptr_t stride)                \
    {                                                                                              \
        int32_t higher = 0, as_high = 0;                                                           \
        for (int64_t i = 0; i < n; i++) {                                                          \
            higher += row[i] > pivot;                                                              \
            as_high += row[i] >= pivot;                                                            \
        }                                                                                          \
        *above = higher;                                                                           \
        *tied = as_high - higher;                                                                  \
        (void)ahead, (void)stride;                                                                 \
    }                                                                                              \
    INLINE void rank_lanes_##suffix(const real *columns, int64_t n, const real *own, sint *ranks)  \
    {                                                                                              \
        for (unsigned i = 0; i < 128 / sizeof(real); i++)                                          \
            ranks[i] = 0;                                                                          \
        for (; n--; columns += 128 / sizeof(real))                                                 \
            for (unsigned i = 0; i < 128 / sizeof(real); i++)                                      \
                ranks[i] += columns[i] > own[i];                                                   \
    }                                                                                              \
    INLINE uint32_t leading_bin_##suffix(const real *items, real score)                            \
    {                                                                                              \
        uint32_t count = 0, below = 1;                                                             \
        for (int i = 0; i < LEADING; i++)                                                          \
            count += below &= items[i] < score;                                                    \
        return 2 * count + ((count < LEADING) & (items[count] == score));                          \
    }
DEFINE_SCORE_OPERATIONS(f32, float, int32_t, uint32_t)
DEFINE_SCORE_OPERATIONS(f64, double, int64_t, uint64_t)

#define flip flip_plainly

INLINE void widen8(const uint16_t *halves, float *out)
{
    for (int i = 0; i < 8; i++) {
        int32_t size = halves[i] & 0x7FFF;
        float tiny = (float)size * 0x1p-24f;
        uint32_t subnormal, is_subnormal = 0 - (uint32_t)(size < 0x400);
        uint32_t normal = ((uint32_t)size << 13) + (size < 0x7C00 ? 112u << 23 : 224u << 23);
        memcpy(&subnormal, &tiny, sizeof tiny);
        uint32_t bits = (subnormal & is_subnormal) | (normal & ~is_subnormal) |
                        (uint32_t)(halves[i] & 0x8000) << 16;
        memcpy(out + i, &bits, sizeof bits);
    }
}
