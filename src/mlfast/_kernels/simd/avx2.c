/* x86-64 with AVX2, BMI2, F16C and POPCNT. */
#include "x86.h"

#define TABLE mlf_avx2
#define NAME "avx2"
#define COUNT_LIMIT 12

INLINE void raise_maxima_f32(const float *scores, int32_t *up, uint32_t *down)
{
    for (int i = 0; i < 16; i += 8) {
        __m256i bits = _mm256_lddqu_si256((const void *)(scores + i)); /* read once, not twice */
        store(up + i, _mm256_max_epi32(load(up + i), bits));
        store(down + i, _mm256_max_epu32(load(down + i), bits));
    }
}

/* There is no maximum of 64-bit integers. Each score's high half is used instead, made odd if its
 * low half is not zero, which keeps its order against 1, -0.0 and the infinities. */
INLINE void raise_maxima_f64(const double *scores, int64_t *up, uint64_t *down)
{
    for (int i = 0; i < 8; i += 4) {
        __m256i bits = load(scores + i);
        __m256i sticky = _mm256_min_epu32(_mm256_slli_epi64(bits, 32), _mm256_set1_epi32(1));
        __m256i high = _mm256_blend_epi32(_mm256_or_si256(bits, sticky), sticky, 0x55);
        store(up + i, _mm256_max_epi32(load(up + i), high));
        store(down + i, _mm256_max_epu32(load(down + i), high));
    }
}

/* Saturates 32 ints to bytes, which keeps their sign and whether they are zero, not their order. */
INLINE __m256i narrow(const __m256i v[4])
{
    return _mm256_packs_epi16(_mm256_packs_epi32(v[0], v[1]), _mm256_packs_epi32(v[2], v[3]));
}

INLINE uint32_t signs_in_order(const __m256i v[4])
{
    __m256i back = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    return signs8(_mm256_permutevar8x32_epi32(narrow(v), back));
}

INLINE uint32_t equal_u8(const char *cells, uint8_t value)
{
    return signs8(_mm256_cmpeq_epi8(load(cells), _mm256_set1_epi8((char)value)));
}

INLINE uint32_t equal_u16(const char *cells, uint16_t value)
{
    __m256i v = _mm256_set1_epi16((short)value);
    __m256i both = _mm256_packs_epi16(_mm256_cmpeq_epi16(load(cells), v),
                                      _mm256_cmpeq_epi16(load(cells + 32), v));
    return signs8(_mm256_permute4x64_epi64(both, 0xD8));
}

INLINE uint32_t equal_u32(const char *cells, uint32_t value)
{
    __m256i same[4];
    for (int i = 0; i < 4; i++)
        same[i] = _mm256_cmpeq_epi32(load(cells + 32 * i), _mm256_set1_epi32((int)value));
    return signs_in_order(same);
}

INLINE uint32_t equal_u64(const char *cells, uint64_t value)
{
    uint32_t bits = 0;
    for (int i = 0; i < 32; i += 4) {
        __m256i same = _mm256_cmpeq_epi64(load(cells + 8 * i), _mm256_set1_epi64x((int64_t)value));
        bits |= signs64(_mm256_castsi256_pd(same)) << i;
    }
    return bits;
}

INLINE uint32_t greater_f32(const float *scores, const float *cuts)
{
    __m256i over[4];
    for (int i = 0; i < 4; i++)
        over[i] = as_ints(_mm256_cmp_ps(_mm256_loadu_ps(scores + 8 * i),
                                        _mm256_loadu_ps(cuts + 8 * i), _CMP_GT_OQ));
    return signs_in_order(over);
}

INLINE uint32_t greater_4_f64(const double *scores, const double *cuts)
{
    return signs64(_mm256_cmp_pd(_mm256_loadu_pd(scores), _mm256_loadu_pd(cuts), _CMP_GT_OQ));
}

INLINE uint32_t greater_f64(const double *scores, const double *cuts)
{
    uint32_t bits = 0;
    for (int i = 0; i < 32; i += 4)
        bits |= greater_4_f64(scores + i, cuts + i) << i;
    return bits;
}

#define HAS_GREATER_8

INLINE uint32_t greater_8_f32(const float *scores, const float *cuts)
{
    return signs32(_mm256_cmp_ps(_mm256_loadu_ps(scores), _mm256_loadu_ps(cuts), _CMP_GT_OQ));
}

INLINE uint32_t greater_8_f64(const double *scores, const double *cuts)
{
    return greater_4_f64(scores, cuts) | greater_4_f64(scores + 4, cuts + 4) << 4;
}

/* One subtraction answers both questions: pivot - score is negative above the pivot and zero at
 * it. That relies on unknown cells holding +NaN. */
INLINE __m256i gaps(const float *scores, __m256 pivot)
{
    __m256i wide[4];
    for (int j = 0; j < 4; j++)
        wide[j] = as_ints(_mm256_sub_ps(pivot, _mm256_loadu_ps(scores + 8 * j)));
    return narrow(wide);
}

INLINE void compare_f32(const float *row, int64_t n, float pivot, int32_t *above, int32_t *tied,
                        uintptr_t *ahead, uintptr_t stride)
{
    __m256 p = _mm256_set1_ps(pivot);
    int64_t higher = 0, same = 0, i = 0;
    if (__builtin_expect(can_subtract(pivot), 1)) {
        for (; i + 32 <= n; i += 32) {
            __m256i bytes = gaps(row + i, p);
            higher += popcount(signs8(bytes));
            same += popcount(signs8(_mm256_cmpeq_epi8(bytes, _mm256_setzero_si256())));
            if (ahead)
                prefetch(*ahead += stride);
        }
    }
    for (; i + 8 <= n; i += 8) {
        __m256 v = _mm256_loadu_ps(row + i);
        higher += popcount(signs32(_mm256_cmp_ps(v, p, _CMP_GT_OQ)));
        same += popcount(signs32(_mm256_cmp_ps(v, p, _CMP_EQ_OQ)));
    }
    if (n >= 8) {
        __m256 v = _mm256_loadu_ps(row + n - 8);
        higher += popcount(signs32(_mm256_cmp_ps(v, p, _CMP_GT_OQ)) >> (8 - n % 8));
        same += popcount(signs32(_mm256_cmp_ps(v, p, _CMP_EQ_OQ)) >> (8 - n % 8));
    } else {
        for (; i < n; i++) {
            higher += row[i] > pivot;
            same += row[i] == pivot;
        }
    }
    *above = (int32_t)higher;
    *tied = (int32_t)same;
}

INLINE void compare_f64(const double *row, int64_t n, double pivot, int32_t *above, int32_t *tied,
                        uintptr_t *ahead, uintptr_t stride)
{
    __m256d p = _mm256_set1_pd(pivot);
    __m256i over = _mm256_setzero_si256(), equal = over;
    int64_t i = 0;
    for (; i + 4 <= n; i += 4) {
        __m256d v = _mm256_loadu_pd(row + i);
        over = _mm256_sub_epi64(over, _mm256_castpd_si256(_mm256_cmp_pd(v, p, _CMP_GT_OQ)));
        equal = _mm256_sub_epi64(equal, _mm256_castpd_si256(_mm256_cmp_pd(v, p, _CMP_EQ_OQ)));
        if (ahead && i % 16 == 0)
            prefetch(*ahead += stride / 2);
    }
    __m256i both = _mm256_or_si256(over, _mm256_slli_epi64(equal, 32));
    __m128i sum = _mm_add_epi32(_mm256_castsi256_si128(both), _mm256_extracti128_si256(both, 1));
    sum = _mm_add_epi32(sum, _mm_unpackhi_epi64(sum, sum));
    int32_t higher = _mm_cvtsi128_si32(sum), same = _mm_extract_epi32(sum, 1);
    for (; i < n; i++) {
        higher += row[i] > pivot;
        same += row[i] == pivot;
    }
    *above = higher;
    *tied = same;
}

INLINE void rank_lanes_f32(const float *columns, int64_t n, const float *own, int32_t *ranks)
{
    __m256i sums[4] = {0};
    for (; n--; columns += 32)
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            __m256 over = _mm256_cmp_ps(_mm256_loadu_ps(own + 8 * i),
                                        _mm256_loadu_ps(columns + 8 * i), _CMP_LT_OQ);
            sums[i] = _mm256_sub_epi32(sums[i], as_ints(over));
        }
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        store(ranks + 8 * i, sums[i]);
}

INLINE void rank_lanes_f64(const double *columns, int64_t n, const double *own, int64_t *ranks)
{
    __m256i sums[4] = {0};
    for (; n--; columns += 16)
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            __m256d over = _mm256_cmp_pd(_mm256_loadu_pd(own + 4 * i),
                                         _mm256_loadu_pd(columns + 4 * i), _CMP_LT_OQ);
            sums[i] = _mm256_sub_epi64(sums[i], _mm256_castpd_si256(over));
        }
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        store(ranks + 4 * i, sums[i]);
}

#include "avx2_keys.h"
#include "avx2_order.h"
#include "table.h"
