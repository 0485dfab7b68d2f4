/* x86-64 with AVX-512 F, BW, DQ, VL, VBMI2 and VPOPCNTDQ: from Ice Lake and Zen 4 on.
 *
 * A masked load does not touch what it leaves out, so rows need no special ends.
 */
#include "x86.h"

#define TABLE mlf_avx512
#define NAME "avx512"
#define COUNT_LIMIT 8

INLINE __m512i load64(const void *p) { return _mm512_loadu_si512(p); }
INLINE void store64(void *p, __m512i v) { _mm512_storeu_si512(p, v); }

/* The lowest n bits, for n from 0 to 255. */
INLINE uint64_t lowest(int64_t n) { return _bzhi_u64(~(uint64_t)0, (unsigned)n); }

INLINE __m512i lanes16(void)
{
    return _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
}

INLINE __m512i lanes64(void)
{
    return _mm512_setr_epi64(0x0706050403020100, 0x0F0E0D0C0B0A0908, 0x1716151413121110,
                             0x1F1E1D1C1B1A1918, 0x2726252423222120, 0x2F2E2D2C2B2A2928,
                             0x3736353433323130, 0x3F3E3D3C3B3A3938);
}

#define HAS_WORDS

INLINE uint64_t equal_line(const char *cells, uint64_t keep, int itemsize, uint64_t value)
{
    switch (itemsize) {
    case 1:
        return _mm512_cmpeq_epi8_mask(_mm512_maskz_loadu_epi8(keep, cells),
                                      _mm512_set1_epi8((char)value));
    case 2:
        return _mm512_cmpeq_epi16_mask(_mm512_maskz_loadu_epi16((__mmask32)keep, cells),
                                       _mm512_set1_epi16((short)value));
    case 4:
        return _mm512_cmpeq_epi32_mask(_mm512_maskz_loadu_epi32((__mmask16)keep, cells),
                                       _mm512_set1_epi32((int)value));
    default:
        return _mm512_cmpeq_epi64_mask(_mm512_maskz_loadu_epi64((__mmask8)keep, cells),
                                       _mm512_set1_epi64((int64_t)value));
    }
}

INLINE uint64_t equal_word(const char *cells, int64_t n, int itemsize, uint64_t value)
{
    uint64_t keep = lowest(n), bits = 0;
#pragma GCC unroll 8
    for (int i = 0; i < 64; i += 64 / itemsize)
        if (i == 0 || i < n)
            bits |= equal_line(cells + i * itemsize, keep >> i, itemsize, value) << i;
    return bits & keep;
}

INLINE void list_word(uint64_t word, int64_t base, int blind, int64_t *columns)
{
    if (!blind && !word)
        return;
    __m512i places = _mm512_mask_compress_epi8(lanes64(), word, lanes64());
    int64_t done = 0;
    do {
        __m512i eight = _mm512_cvtepu8_epi64(_mm512_castsi512_si128(places));
        store64(columns + done, _mm512_add_epi64(eight, _mm512_set1_epi64(base)));
        places = _mm512_alignr_epi64(places, places, 1);
    } while ((done += 8) < popcount(word));
}

#define HAS_ADD_WHERE

INLINE void add_where(double sums[8], uint8_t bits, double weight)
{
    __m512d old = _mm512_loadu_pd(sums);
    _mm512_storeu_pd(sums, _mm512_mask_add_pd(old, bits, old, _mm512_set1_pd(weight)));
}

INLINE void raise_maxima_f32(const float *scores, int32_t *up, uint32_t *down)
{
    store64(up, _mm512_max_epi32(load64(up), load64(scores)));
    store64(down, _mm512_max_epu32(load64(down), load64(scores)));
}

INLINE void raise_maxima_f64(const double *scores, int64_t *up, uint64_t *down)
{
    store64(up, _mm512_max_epi64(load64(up), load64(scores)));
    store64(down, _mm512_max_epu64(load64(down), load64(scores)));
}

/* `rank_lanes` collects the signs of differences, which is quicker than comparing. An infinity less
 * itself is a negative NaN, so it would count itself. */
#define DEFINE_SCORE_OPERATIONS(suffix, real, sint, vector, kind, epi, mask)                       \
    INLINE uint32_t greater_##suffix(const real *scores, const real *cuts)                         \
    {                                                                                              \
        uint32_t bits = 0;                                                                         \
        for (unsigned i = 0; i < 32; i += 64 / sizeof(real))                                       \
            bits |= (uint32_t)_mm512_cmp_##kind##_mask(_mm512_loadu_##kind(scores + i),            \
                                                       _mm512_loadu_##kind(cuts + i), _CMP_GT_OQ)  \
                    << i;                                                                          \
        return bits;                                                                               \
    }                                                                                              \
    INLINE void compare_plainly_##suffix(const real *row, int64_t n, real pivot, int32_t *above,   \
                                         int32_t *tied, uintptr_t *ahead, uintptr_t stride)        \
    {                                                                                              \
        const int64_t step = 64 / sizeof(real);                                                    \
        const vector p = _mm512_set1_##kind(pivot);                                                \
        int64_t higher = 0, same = 0;                                                              \
        for (int64_t i = 0; i < n; i += step) {                                                    \
            mask keep = (mask)lowest(least(n - i, step));                                          \
            vector v = _mm512_maskz_loadu_##kind(keep, row + i);                                   \
            higher += popcount(_mm512_mask_cmp_##kind##_mask(keep, v, p, _CMP_GT_OQ));             \
            same += popcount(_mm512_mask_cmp_##kind##_mask(keep, v, p, _CMP_EQ_OQ));               \
            if (ahead)                                                                             \
                prefetch(*ahead += stride * step / 32);                                            \
        }                                                                                          \
        *above = (int32_t)higher;                                                                  \
        *tied = (int32_t)same;                                                                     \
    }                                                                                              \
    INLINE void rank_lanes_##suffix(const real *columns, int64_t n, const real *own, sint *ranks)  \
    {                                                                                              \
        const int64_t step = 64 / sizeof(real);                                                    \
        __m512i signs[2] = {0};                                                                    \
        vector pivots[2];                                                                          \
        for (int i = 0; i < 2; i++)                                                                \
            pivots[i] = _mm512_loadu_##kind(own + step * i) + 0;                                   \
        UNROLL                                                                                     \
        for (; n--; columns += 2 * step)                                                           \
            for (int i = 0; i < 2; i++) {                                                          \
                vector gaps = pivots[i] - _mm512_loadu_##kind(columns + step * i);                 \
                signs[i] = _mm512_shldi_##epi(signs[i], (__m512i)gaps, 1);                         \
            }                                                                                      \
        for (int i = 0; i < 2; i++) {                                                              \
            __m512i above = _mm512_popcnt_##epi(signs[i]), one = _mm512_set1_##epi(1);             \
            mask infinite = _mm512_fpclass_##kind##_mask(pivots[i], 0x18);                         \
            store64(ranks + step * i, _mm512_mask_sub_##epi(above, infinite, above, one));         \
        }                                                                                          \
    }
DEFINE_SCORE_OPERATIONS(f32, float, int32_t, __m512, ps, epi32, __mmask16)
DEFINE_SCORE_OPERATIONS(f64, double, int64_t, __m512d, pd, epi64, __mmask8)

/* pivot - score for the kept ones of 64 scores, else 1, saturated to bytes as in avx2.c. */
INLINE __m512i gaps_f32(const float *scores, uint64_t keep, float pivot)
{
    __m512i wide[4];
    FOUR(i) {
        __mmask16 own = (__mmask16)(keep >> 16 * i);
        wide[i] = (__m512i)_mm512_mask_sub_ps(_mm512_set1_ps(1), own, _mm512_set1_ps(pivot),
                                              _mm512_maskz_loadu_ps(own, scores + 16 * i));
    }
    return _mm512_packs_epi16(_mm512_packs_epi32(wide[0], wide[1]),
                              _mm512_packs_epi32(wide[2], wide[3]));
}

/* The negative bytes, plus 2**32 times those that are zero. */
INLINE uint64_t count_gaps(__m512i bytes)
{
    return (uint64_t)popcount(_mm512_movepi8_mask(bytes)) +
           ((uint64_t)popcount(_mm512_testn_epi8_mask(bytes, bytes)) << 32);
}

INLINE void compare_f32(const float *row, int64_t n, float pivot, int32_t *above, int32_t *tied,
                        uintptr_t *ahead, uintptr_t stride)
{
    if (n <= 32 || !can_subtract(pivot)) {
        compare_plainly_f32(row, n, pivot, above, tied, ahead, stride);
        return;
    }
    uint64_t counts = 0;
    for (int64_t i = 0;; i += 64) {
        for (int half = 0; ahead && half < 2; half++)
            prefetch(*ahead += stride);
        if (i + 64 >= n) {
            counts += count_gaps(gaps_f32(row + i, lowest(n - i), pivot));
            break;
        }
        counts += count_gaps(gaps_f32(row + i, ~(uint64_t)0, pivot));
    }
    *above = (int32_t)(counts & 0xFFFFFFFF);
    *tied = (int32_t)(counts >> 32);
}

#define compare_f64 compare_plainly_f64

#define HAS_ROOT

/* A binary search in registers, a pivot to a lane. */
INLINE void above_in_root_f32(const float *root, const float *pivots, int64_t n, int32_t *above)
{
    const __m512 low = _mm512_loadu_ps(root), high = _mm512_loadu_ps(root + 16);
    for (int64_t i = 0; i < n; i += 16) {
        __m512i places = _mm512_setzero_si512();
#pragma GCC unroll 5
        for (int step = 16; step; step /= 2) {
            __m512i next = _mm512_add_epi32(places, _mm512_set1_epi32(step));
            __m512 met = _mm512_permutex2var_ps(low, next, high);
            __mmask16 moves = _mm512_cmp_ps_mask(met, _mm512_loadu_ps(pivots + i), _CMP_LE_OQ);
            places = _mm512_mask_mov_epi32(places, moves, next);
        }
        store64(above + i, _mm512_sub_epi32(_mm512_set1_epi32(31), places));
    }
}

INLINE void above_in_root_f64(const double *root, const double *pivots, int64_t n, int32_t *above)
{
    int32_t tied;
    for (int64_t i = 0; i < n; i++)
        compare_f64(root, 32, pivots[i], above + i, &tied, NULL, 0);
}

#include "avx512_keys.h"
#include "avx512_order.h"
#include "table.h"
