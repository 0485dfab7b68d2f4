/* x86-64 with AVX-512 F, BW, DQ, VL, VBMI2 and VPOPCNTDQ: from Ice Lake and Zen 4 on.
 *
 * A masked load does not touch what it leaves out, so rows need no special ends.
 */
#include "x86.h"

#define TABLE mlf_avx512
#define NAME "avx512"
#define COUNT_LIMIT 12
#define FEW 8

INLINE __m512i load64(const void *p) { return _mm512_loadu_si512(p); }
INLINE void store64(void *p, __m512i v) { _mm512_storeu_si512(p, v); }

/* The lowest n bits, for n from 0 to 255. */
INLINE uint64_t first(int64_t n) { return _bzhi_u64(~(uint64_t)0, (unsigned)n); }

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
    uint64_t keep = first(n), bits = 0;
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
            mask keep = (mask)first(least(n - i, step));                                           \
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
    if (n <= 32 || !(fabsf(pivot) < INFINITY)) {
        compare_plainly_f32(row, n, pivot, above, tied, ahead, stride);
        return;
    }
    uint64_t counts = 0;
    for (int64_t i = 0;; i += 64) {
        for (int half = 0; ahead && half < 2; half++)
            prefetch(*ahead += stride);
        if (i + 64 >= n) {
            counts += count_gaps(gaps_f32(row + i, first(n - i), pivot));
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
            places = _mm512_mask_mov_epi32(places, _mm512_cmp_ps_mask(met, _mm512_loadu_ps(pivots + i), _CMP_LE_OQ), next);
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

#define HAS_CLIMB_MANY

/* Two scores to a comparison. The masks are counted afterwards, sixteen at a time. */
INLINE void climb_many_f32(const float *levels, const uint32_t *places, const float *scores,
                           int64_t n, uint32_t *steps)
{
    __mmask16 reached[128], passed[128];
    UNROLL
    for (int64_t i = 0; i < n / 2; i++) {
        __m512 v = _mm512_castps256_ps512(_mm256_loadu_ps(levels + places[2 * i]));
        v = _mm512_insertf32x8(v, _mm256_loadu_ps(levels + places[2 * i + 1]), 1);
        __m512 two = _mm512_castps128_ps512((__m128)_mm_loadu_si64(scores + 2 * i));
        two = _mm512_permutexvar_ps(_mm512_srli_epi32(lanes16(), 3), two);
        reached[i] = _mm512_cmp_ps_mask(v, two, _CMP_LE_OQ);
        passed[i] = _mm512_cmp_ps_mask(v, two, _CMP_LT_OQ);
    }
    for (int64_t i = 0; i < n; i += 16) {
        __m512i low = _mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)(reached + i / 2)));
        __m512i high = _mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)(passed + i / 2)));
        __m512i both = _mm512_or_si512(low, _mm512_slli_epi32(high, 16));
        __m512i carried = _mm512_add_epi32(both, _mm512_set1_epi16(1));
        store64(steps + i, _mm512_popcnt_epi32(_mm512_andnot_si512(carried, both)));
    }
    if (n % 2)
        steps[n - 1] = climb_f32(levels + places[n - 1], scores[n - 1]);
}

INLINE void climb_many_f64(const double *levels, const uint32_t *places, const double *scores,
                           int64_t n, uint32_t *steps)
{
    UNROLL
    for (int64_t i = 0; i < n; i++) {
        __m512d v = _mm512_loadu_pd(levels + places[i]), x = _mm512_set1_pd(scores[i]);
        steps[i] = _tzcnt_u32(~(uint32_t)_mm512_cmp_pd_mask(v, x, _CMP_LE_OQ)) +
                   _tzcnt_u32(~(uint32_t)_mm512_cmp_pd_mask(v, x, _CMP_LT_OQ));
    }
}

#define HAS_KEYS
#define GROUP 8

/* Converting gives the lowest integer for NaN and for overflow, so only the top needs a limit. */
INLINE __m512i scale16_f32(const float *scores, uint32_t keep, float centre, float scale)
{
    __m512 v = _mm512_maskz_loadu_ps((__mmask16)keep, scores);
    __m512 key = _mm512_fmsub_ps(v, _mm512_set1_ps(scale), _mm512_set1_ps(centre * scale));
    return _mm512_cvttps_epi32(_mm512_min_ps(_mm512_set1_ps(32767), key));
}

INLINE __m512i scale16_f64(const double *scores, uint32_t keep, double centre, double scale)
{
    __m256i halves[2];
    for (int i = 0; i < 2; i++) {
        __m512d v = _mm512_maskz_loadu_pd((__mmask8)(keep >> 8 * i), scores + 8 * i);
        __m512d key = _mm512_fmsub_pd(v, _mm512_set1_pd(scale), _mm512_set1_pd(centre * scale));
        halves[i] = _mm512_cvttpd_epi32(_mm512_min_pd(_mm512_set1_pd(32767), key));
    }
    return _mm512_inserti64x4(_mm512_castsi256_si512(halves[0]), halves[1], 1);
}

#define DEFINE_QUANTISE(suffix, real)                                                              \
    INLINE void quantise_##suffix(const real *scores, int64_t n, real centre, real scale,          \
                                  int16_t *keys)                                                   \
    {                                                                                              \
        const __m512i back = _mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7);                            \
        for (int64_t i = 0; i < n; i += 32) {                                                      \
            uint32_t keep = i + 32 <= n ? ~0u : (uint32_t)first(n - i);                            \
            __m512i low = scale16_##suffix(scores + i, keep, centre, scale);                       \
            __m512i high = scale16_##suffix(scores + i + 16, keep >> 16, centre, scale);           \
            _mm512_mask_storeu_epi16(keys + i, keep,                                               \
                                     _mm512_permutexvar_epi64(back, _mm512_packs_epi32(low, high))); \
        }                                                                                          \
    }
DEFINE_QUANTISE(f32, float)
DEFINE_QUANTISE(f64, double)

/* pivot - key for 32 keys, or for 64 if `both`, saturated to bytes. The rest are negative. */
INLINE __m512i key_gaps(const int16_t *keys, int both, __m512i pivot)
{
    return _mm512_packs_epi16(_mm512_subs_epi16(pivot, load64(keys)),
                              both ? _mm512_subs_epi16(pivot, load64(keys + 32))
                                   : _mm512_set1_epi16(1));
}

INLINE uint32_t compare_keys(const int16_t *keys, int64_t n, int16_t pivot)
{
    const __m512i p = _mm512_set1_epi16(pivot);
    int64_t above = 0, equal = 0, i = 0;
#pragma GCC unroll 4
    for (; i + 32 < n; i += 64) {
        __m512i bytes = key_gaps(keys + i, 1, p);
        above += popcount(_mm512_movepi8_mask(bytes));
        equal += popcount(_mm512_testn_epi8_mask(bytes, bytes));
    }
    if (i < n) {
        above += popcount(_mm512_cmpgt_epi16_mask(load64(keys + i), p));
        equal += popcount(_mm512_cmpeq_epi16_mask(load64(keys + i), p));
    }
    return (uint32_t)(above + (equal << 16));
}

/* Adds the even and the odd quarters of two vectors, which halves the room that each takes. */
INLINE __m512i fold(__m512i a, __m512i b)
{
    return _mm512_add_epi8(_mm512_shuffle_i64x2(a, b, 0x88), _mm512_shuffle_i64x2(a, b, 0xDD));
}

/* Tallies as in avx2.c. */
INLINE int compare_group(const int16_t *const rows[GROUP], const int16_t pivots[GROUP], int64_t n,
                         int32_t *above, int32_t *tied)
{
    const __m512i zero = _mm512_setzero_si512();
    const __m512i worth = _mm512_broadcast_i32x4(_mm_set_epi64x(0x0101010101010101, 0x0101010101010110));
    const __m512i places = _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 4, 1, 5, 2, 6, 3, 7), lanes64());
    const __mmask64 inside = _mm512_cmplt_epi8_mask(places, _mm512_set1_epi8((char)(n & 63)));
    __m512i tallies[8];
#pragma GCC unroll 8
    for (int cell = 0; cell < 8; cell++) {
        const __m512i p = _mm512_set1_epi16(pivots[cell]);
        __m512i last = key_gaps(rows[cell] + (n & 64), n & 32, p);
        tallies[cell] = _mm512_maskz_shuffle_epi8(inside, worth, last);
        if (n & 64)
            tallies[cell] += _mm512_shuffle_epi8(worth, key_gaps(rows[cell], 1, p));
    }
    __m512i even = fold(fold(tallies[0], tallies[2]), fold(tallies[4], tallies[6]));
    __m512i odd = fold(fold(tallies[1], tallies[3]), fold(tallies[5], tallies[7]));
    /* A byte may now overflow, but that only adds to the equal keys, and so to the doubts. */
    __m512i all = _mm512_adds_epu8(_mm512_unpacklo_epi64(even, odd), _mm512_unpackhi_epi64(even, odd));
    __m512i below = _mm512_sad_epu8(_mm512_and_si512(all, _mm512_set1_epi8(15)), zero);
    __m512i both = _mm512_sad_epu8(all, zero);
    store(above, _mm512_cvtepi64_epi32(n - 1 - below));
    store(tied, _mm256_set1_epi32(1));
    return _mm512_cmpneq_epi64_mask(both, below + 16);
}

#define HAS_ORDER_FOUR

/* As in avx2.c, for n vectors. */
INLINE void exchange(__m512i *keys, int n, int apart)
{
    const __m512i partners = _mm512_xor_si512(lanes16(), _mm512_set1_epi32(apart));
    const __mmask16 later = apart & 8 ? 0xFF00 : apart & 4 ? 0xF0F0 : apart & 2 ? 0xCCCC : 0xAAAA;
    for (int i = 0; i < n; i++) {
        __m512i own = keys[i];
        __m512i met = apart == 1   ? _mm512_shuffle_epi32(own, 0xB1)
                      : apart == 2 ? _mm512_shuffle_epi32(own, 0x4E)
                      : apart == 3 ? _mm512_shuffle_epi32(own, 0x1B)
                                   : _mm512_permutexvar_epi32(partners, own);
        keys[i] = _mm512_mask_max_epi32(_mm512_min_epi32(own, met), later, own, met);
    }
}

INLINE void sort_eights(__m512i *keys, int n)
{
    exchange(keys, n, 1);
    exchange(keys, n, 3), exchange(keys, n, 1);
    exchange(keys, n, 7), exchange(keys, n, 2), exchange(keys, n, 1);
}

INLINE __m512i keys_to_order(__m512i counts, __mmask16 used)
{
    return _mm512_mask_or_epi32(_mm512_set1_epi32(INT32_MAX), used, _mm512_slli_epi32(counts, 4),
                                lanes16());
}

INLINE __m512i load_two(const int32_t *cells, const int64_t starts[2])
{
    return _mm512_inserti64x4(_mm512_castsi256_si512(load(cells + starts[0])),
                              load(cells + starts[1]), 1);
}

INLINE void store_two(int32_t *cells, const int64_t starts[2], __m512i both)
{
    store(cells + starts[0], _mm512_castsi512_si256(both));
    store(cells + starts[1], _mm512_extracti64x4_epi64(both, 1));
}

INLINE void order_four(const int64_t starts[5], const int32_t *above_in, const int32_t *tied_in,
                       int32_t *above, int32_t *tied, int32_t *source)
{
    int64_t at[5];
    __m512i keys[2];
    memcpy(at, starts, sizeof at);
    for (int i = 0; i < 2; i++) {
        const int64_t *own = at + 2 * i;
        uint64_t used = (first(own[1] - own[0]) & 0xFF) | first(own[2] - own[1]) << 8;
        keys[i] = keys_to_order(load_two(above_in, own), (__mmask16)used);
    }
    sort_eights(keys, 2);
    for (int i = 0; i < 2; i++) {
        const int64_t *own = at + 2 * i;
        store_two(tied, own, _mm512_permutexvar_epi32(keys[i], load_two(tied_in, own)));
        store_two(above, own, _mm512_srli_epi32(keys[i], 4));
        store_two(source, own, _mm512_and_si512(keys[i], _mm512_set1_epi32(7)));
    }
}

/* Up to 16 cells go through the network. More are each placed by counting the keys below. */
INLINE void order_many(const int32_t *above_in, const int32_t *tied_in, int32_t n, int32_t *above,
                       int32_t *tied, int32_t *source)
{
    if (n <= 16) {
        __mmask16 used = (__mmask16)first(n);
        __m512i keys = keys_to_order(load64(above_in), used);
        sort_eights(&keys, 1);
        exchange(&keys, 1, 15), exchange(&keys, 1, 4), exchange(&keys, 1, 2), exchange(&keys, 1, 1);
        _mm512_mask_storeu_epi32(tied, used, _mm512_permutexvar_epi32(keys, load64(tied_in)));
        _mm512_mask_storeu_epi32(above, used, _mm512_srli_epi32(keys, 4));
        _mm512_mask_storeu_epi32(source, used, _mm512_and_si512(keys, _mm512_set1_epi32(15)));
        return;
    }
    for (int32_t start = 0; start < n; start += 16) {
        __m512i own = _mm512_add_epi32(_mm512_slli_epi32(load64(above_in + start), 9),
                                       _mm512_add_epi32(lanes16(), _mm512_set1_epi32(start)));
        __m512i places = _mm512_setzero_si512();
        int32_t place[16];
        for (int32_t j = 0; j < n; j++) {
            __mmask16 after = _mm512_cmpgt_epi32_mask(own, _mm512_set1_epi32(above_in[j] << 9 | j));
            places = _mm512_mask_add_epi32(places, after, places, _mm512_set1_epi32(1));
        }
        store64(place, places);
        for (int32_t i = start; i < least(n, start + 16); i++) {
            above[place[i - start]] = above_in[i];
            tied[place[i - start]] = tied_in[i];
            source[place[i - start]] = i;
        }
    }
}

#define HAS_LIST_TAKEN

INLINE void list_taken(const int32_t *slots, int32_t n, int32_t *places, int32_t *held)
{
    for (int32_t i = 0; i < n; i += 16) {
        __m512i some = _mm512_maskz_loadu_epi32((__mmask16)first(least(n - i, 16)), slots + i);
        __m512i at = _mm512_add_epi32(lanes16(), _mm512_set1_epi32(i));
        __mmask16 taken = _mm512_test_epi32_mask(some, some), kept = (__mmask16)first(popcount(taken));
        some = _mm512_sub_epi32(some, _mm512_set1_epi32(1));
        _mm512_mask_storeu_epi32(places, kept, _mm512_mask_compress_epi32(at, taken, at));
        _mm512_mask_storeu_epi32(held, kept, _mm512_mask_compress_epi32(some, taken, some));
        places += popcount(taken), held += popcount(taken);
    }
}

#define HAS_SUM_ROW

INLINE void sum_row(const int32_t *above, const int32_t *tied, int32_t n, double *total,
                    double *quotients)
{
    __m512d numbers = _mm512_setr_pd(1, 2, 3, 4, 5, 6, 7, 8), sums = _mm512_setzero_pd();
    __m256d shares = _mm256_setzero_pd();
    __mmask8 odd = 0;
    int32_t done = 0;
    do {
        __mmask8 keep = (__mmask8)first(least(n - done, 8));
        __m512d counts = _mm512_maskz_cvtepi32_pd(keep, load(above + done));
        __m512d share = _mm512_maskz_div_pd(keep, numbers, _mm512_add_pd(counts, _mm512_set1_pd(1)));
        odd |= _mm256_mask_cmpneq_epi32_mask(keep, load(tied + done), _mm256_set1_epi32(1));
        shares = _mm256_add_pd(shares, _mm512_castpd512_pd256(share));
        shares = _mm256_add_pd(shares, _mm512_extractf64x4_pd(share, 1));
        sums = _mm512_add_pd(sums, counts);
        numbers = _mm512_add_pd(numbers, _mm512_set1_pd(8));
    } while ((done += 8) < n);
    __m256d pairs = _mm256_hadd_pd(_mm256_add_pd(_mm512_castpd512_pd256(sums), _mm512_extractf64x4_pd(sums, 1)), shares);
    __m128d both = _mm_add_pd(_mm256_castpd256_pd128(pairs), _mm256_extractf128_pd(pairs, 1));
    *total = odd ? -1 : _mm_cvtsd_f64(both);
    _mm_storeh_pd(quotients, both);
}

/* Adds up each of four vectors, in the order of `sum_row`. */
INLINE __m256d add_across(const __m512d v[4])
{
    __m512d even = _mm512_shuffle_f64x2(v[0], v[2], 0x44) + _mm512_shuffle_f64x2(v[0], v[2], 0xEE);
    __m512d odd = _mm512_shuffle_f64x2(v[1], v[3], 0x44) + _mm512_shuffle_f64x2(v[1], v[3], 0xEE);
    __m512d pairs = _mm512_unpacklo_pd(even, odd) + _mm512_unpackhi_pd(even, odd);
    pairs = _mm512_shuffle_f64x2(pairs, pairs, 0xD8);
    return _mm512_castpd512_pd256(pairs) + _mm512_extractf64x4_pd(pairs, 1);
}

#define HAS_SUM_FOUR

INLINE void sum_four(const int64_t starts[5], const int32_t *above, const int32_t *tied,
                     double *totals, double *quotients)
{
    __m512d counts[4], shares[4];
    FOUR(row) {
        __mmask8 keep = (__mmask8)first(starts[row + 1] - starts[row]);
        __mmask8 odd = _mm256_mask_cmpneq_epi32_mask(keep, load(tied + starts[row]), _mm256_set1_epi32(1));
        __m512d own = _mm512_maskz_cvtepi32_pd(keep, load(above + starts[row]));
        shares[row] = _mm512_maskz_div_pd(keep, _mm512_setr_pd(1, 2, 3, 4, 5, 6, 7, 8), own + 1);
        counts[row] = _mm512_mask_mov_pd(own, odd, _mm512_set1_pd(-INFINITY));
    }
    _mm256_storeu_pd(totals, _mm256_max_pd(add_across(counts), _mm256_set1_pd(-1)));
    _mm256_storeu_pd(quotients, add_across(shares));
}

#include "table.h"
