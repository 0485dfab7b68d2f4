/* Little-endian 64-bit Arm. An operation that is not replaced here stays plain C. */
#include "plain.h"

#include <arm_neon.h>

#define TABLE mlf_neon
#define NAME "neon"
#define COUNT_LIMIT 5 /* as measured for the portable loops, whose vectors are as wide */
#undef INLINE
#define INLINE static inline __attribute__((always_inline))

#define prefetch(address) __builtin_prefetch((const void *)(address))
#define popcount(word) ((int64_t)__builtin_popcountll(word))
#define lowest_bit(word) ((int64_t)__builtin_ctzll((word) | (uint64_t)1 << 63))
#define power_of_two(exponent) (1u << (exponent))

INLINE uint8x16_t load(const char *p) { return vld1q_u8((const uint8_t *)p); }

/* A comparison fills each lane with ones or zeros, so any one byte of the lane tells all. */
INLINE uint8x16_t halve(uint8x16_t low, uint8x16_t high) { return vuzp1q_u8(low, high); }

/* One bit for each of 32 lanes of `size` bytes. NEON has no instruction for this, so the lanes are
 * narrowed to bytes, which each keep their own bit and are added up in pairs. */
INLINE uint32_t bits_of_lanes(uint8x16_t *masks, int size)
{
    for (; size > 1; size /= 2)
        for (int i = 0; i < size; i++)
            masks[i] = halve(masks[2 * i], masks[2 * i + 1]);
    uint8x16_t own = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
    uint8x16_t sums = vpaddq_u8(vandq_u8(masks[0], own), vandq_u8(masks[1], own));
    sums = vpaddq_u8(sums, sums);
    return vgetq_lane_u32(vreinterpretq_u32_u8(vpaddq_u8(sums, sums)), 0);
}

INLINE uint32_t neon_equal_u8(const char *cells, uint8_t value)
{
    uint8x16_t same[2];
    for (int i = 0; i < 2; i++)
        same[i] = vceqq_u8(load(cells + 16 * i), vdupq_n_u8(value));
    return bits_of_lanes(same, 1);
}

#define DEFINE_NEON_EQUAL(u, type)                                                                 \
    INLINE uint32_t neon_equal_##u(const char *cells, type value)                                  \
    {                                                                                              \
        uint8x16_t same[2 * sizeof value];                                                         \
        for (unsigned i = 0; i < 2 * sizeof value; i++)                                            \
            same[i] = vreinterpretq_u8_##u(                                                        \
                vceqq_##u(vreinterpretq_##u##_u8(load(cells + 16 * i)), vdupq_n_##u(value)));      \
        return bits_of_lanes(same, sizeof value);                                                  \
    }
DEFINE_NEON_EQUAL(u16, uint16_t)
DEFINE_NEON_EQUAL(u32, uint32_t)
DEFINE_NEON_EQUAL(u64, uint64_t)

#define equal_u8 neon_equal_u8
#define equal_u16 neon_equal_u16
#define equal_u32 neon_equal_u32
#define equal_u64 neon_equal_u64

/* `f` and `u` are the suffixes of the intrinsics for scores and for masks; a vector holds `n_lanes`
 * of either. A lane that compares true holds -1, so subtracting masks counts. */
#define DEFINE_NEON_SCORE_OPERATIONS(f, u, real, uint, reals, masks, n_lanes)                      \
    INLINE uint32_t neon_greater_##f(const real *scores, const real *cuts)                         \
    {                                                                                              \
        uint8x16_t over[32 / n_lanes];                                                             \
        for (int i = 0; i < 32; i += n_lanes)                                                      \
            over[i / n_lanes] =                                                                    \
                vreinterpretq_u8_##u(vcgtq_##f(vld1q_##f(scores + i), vld1q_##f(cuts + i)));       \
        return bits_of_lanes(over, sizeof(real));                                                  \
    }                                                                                              \
    INLINE void neon_compare_##f(const real *row, int64_t n, real pivot, int32_t *above,           \
                                 int32_t *tied, uintptr_t *ahead, uintptr_t stride)                \
    {                                                                                              \
        reals p = vdupq_n_##f(pivot);                                                              \
        masks over = vdupq_n_##u(0), equal = over;                                                 \
        int64_t i = 0;                                                                             \
        for (; i + 4 * n_lanes <= n; i += 4 * n_lanes) {                                           \
            /* Summed apart first, so that a turn does not wait long for the one before. */        \
            masks some_over = vdupq_n_##u(0), some_equal = some_over;                              \
            for (int j = 0; j < 4; j++) {                                                          \
                reals v = vld1q_##f(row + i + j * n_lanes);                                        \
                some_over = vaddq_##u(some_over, vcgtq_##f(v, p));                                 \
                some_equal = vaddq_##u(some_equal, vceqq_##f(v, p));                               \
            }                                                                                      \
            over = vsubq_##u(over, some_over);                                                     \
            equal = vsubq_##u(equal, some_equal);                                                  \
            if (ahead && i % 32 == 0)                                                              \
                prefetch(*ahead += stride);                                                        \
        }                                                                                          \
        for (; i + n_lanes <= n; i += n_lanes) {                                                   \
            over = vsubq_##u(over, vcgtq_##f(vld1q_##f(row + i), p));                              \
            equal = vsubq_##u(equal, vceqq_##f(vld1q_##f(row + i), p));                            \
        }                                                                                          \
        int32_t higher = (int32_t)vaddvq_##u(over), same = (int32_t)vaddvq_##u(equal);             \
        for (; i < n; i++) {                                                                       \
            higher += row[i] > pivot;                                                              \
            same += row[i] == pivot;                                                               \
        }                                                                                          \
        *above = higher;                                                                           \
        *tied = same;                                                                              \
    }                                                                                              \
    INLINE void neon_rank_lanes_##f(const real *columns, int64_t n, const real *own, void *ranks)  \
    {                                                                                              \
        masks sums[8];                                                                             \
        for (int i = 0; i < 8; i++)                                                                \
            sums[i] = vdupq_n_##u(0);                                                              \
        for (; n--; columns += 8 * n_lanes)                                                        \
            for (int i = 0; i < 8; i++)                                                            \
                sums[i] = vsubq_##u(sums[i], vcgtq_##f(vld1q_##f(columns + i * n_lanes),           \
                                                       vld1q_##f(own + i * n_lanes)));             \
        for (int i = 0; i < 8; i++)                                                                \
            vst1q_##u((uint *)ranks + i * n_lanes, sums[i]);                                       \
    }
DEFINE_NEON_SCORE_OPERATIONS(f32, u32, float, uint32_t, float32x4_t, uint32x4_t, 4)
DEFINE_NEON_SCORE_OPERATIONS(f64, u64, double, uint64_t, float64x2_t, uint64x2_t, 2)

#define greater_f32 neon_greater_f32
#define greater_f64 neon_greater_f64
#define compare_f32 neon_compare_f32
#define compare_f64 neon_compare_f64
#define rank_lanes_f32 neon_rank_lanes_f32
#define rank_lanes_f64 neon_rank_lanes_f64

INLINE void neon_raise_maxima_f32(const float *scores, int32_t *up, uint32_t *down)
{
    for (int i = 0; i < 16; i += 4) {
        float32x4_t v = vld1q_f32(scores + i);
        vst1q_s32(up + i, vmaxq_s32(vld1q_s32(up + i), vreinterpretq_s32_f32(v)));
        vst1q_u32(down + i, vmaxq_u32(vld1q_u32(down + i), vreinterpretq_u32_f32(v)));
    }
}

/* There is no maximum of 64-bit integers, so they are compared and selected. */
INLINE void neon_raise_maxima_f64(const double *scores, int64_t *up, uint64_t *down)
{
    for (int i = 0; i < 8; i += 2) {
        int64x2_t s = vreinterpretq_s64_f64(vld1q_f64(scores + i)), highest = vld1q_s64(up + i);
        uint64x2_t u = vreinterpretq_u64_s64(s), lowest = vld1q_u64(down + i);
        vst1q_s64(up + i, vbslq_s64(vcgtq_s64(s, highest), s, highest));
        vst1q_u64(down + i, vbslq_u64(vcgtq_u64(u, lowest), u, lowest));
    }
}

#define raise_maxima_f32 neon_raise_maxima_f32
#define raise_maxima_f64 neon_raise_maxima_f64

/* Each item gets two bytes, one from each comparison, of a word whose lowest zero ends the run. */
INLINE uint32_t count_run(uint32x4_t reached, uint32x4_t passed)
{
    _Static_assert(LEADING == 4, "a vector holds four items");
    uint16x4_t both = vbsl_u16(vdup_n_u16(0xFF), vmovn_u32(reached), vmovn_u32(passed));
    uint64_t others = ~vget_lane_u64(vreinterpret_u64_u16(both), 0);
    return others ? (uint32_t)__builtin_ctzll(others) / 8 : 8;
}

INLINE uint32_t neon_leading_bin_f32(const float *items, float score)
{
    float32x4_t v = vld1q_f32(items), x = vdupq_n_f32(score);
    return count_run(vcleq_f32(v, x), vcltq_f32(v, x));
}

INLINE uint32_t neon_leading_bin_f64(const double *items, double score)
{
    float64x2_t low = vld1q_f64(items), high = vld1q_f64(items + 2), x = vdupq_n_f64(score);
    return count_run(vcombine_u32(vmovn_u64(vcleq_f64(low, x)), vmovn_u64(vcleq_f64(high, x))),
                     vcombine_u32(vmovn_u64(vcltq_f64(low, x)), vmovn_u64(vcltq_f64(high, x))));
}

#define leading_bin_f32 neon_leading_bin_f32
#define leading_bin_f64 neon_leading_bin_f64

/* Interleaving line j with line j + 4, three times over, transposes eight lines. */
INLINE void flip8(const intptr_t *lines, int64_t offset, char *out, int64_t stride)
{
    uint8x8_t v[8], mixed[8];
    for (int j = 0; j < 8; j++)
        v[j] = vld1_u8((const uint8_t *)(lines[j] + offset));
    for (int turn = 0; turn < 3; turn++) {
        for (int j = 0; j < 4; j++) {
            mixed[2 * j] = vzip1_u8(v[j], v[j + 4]);
            mixed[2 * j + 1] = vzip2_u8(v[j], v[j + 4]);
        }
        for (int j = 0; j < 8; j++)
            v[j] = mixed[j];
    }
    for (int i = 0; i < 8; i++)
        vst1_u8((uint8_t *)out + i * stride, v[i]);
}

/* A quarter of the square: four lines of four items. */
INLINE void flip32(const intptr_t *lines, int64_t offset, char *out, int64_t stride)
{
    uint32x4_t v[4];
    for (int j = 0; j < 4; j++)
        v[j] = vreinterpretq_u32_u8(load((const char *)(lines[j] + offset)));
    uint32x4x2_t even = vzipq_u32(v[0], v[2]), odd = vzipq_u32(v[1], v[3]);
    for (int i = 0; i < 4; i++) {
        uint32x4_t row = vzipq_u32(even.val[i / 2], odd.val[i / 2]).val[i % 2];
        vst1q_u8((uint8_t *)out + i * stride, vreinterpretq_u8_u32(row));
    }
}

INLINE void neon_flip(const intptr_t *lines, int64_t offset, int itemsize, char *out,
                      int64_t stride)
{
    if (itemsize == 1)
        flip8(lines, offset, out, stride);
    else if (itemsize == 4)
        for (int i = 0; i < 8; i += 4)
            for (int j = 0; j < 8; j += 4)
                flip32(lines + j, offset + 4 * i, out + i * stride + 4 * j, stride);
    else
        flip_plainly(lines, offset, itemsize, out, stride);
}

INLINE void neon_widen8(const uint16_t *halves, float *out)
{
    for (int i = 0; i < 8; i += 4)
        vst1q_f32(out + i, vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(halves + i))));
}

#undef flip
#define flip neon_flip
#define widen8 neon_widen8

#include "table.h"
