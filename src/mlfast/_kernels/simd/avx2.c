/* x86-64 with AVX2, BMI2, F16C and POPCNT. */
#include "x86.h"

#define TABLE mlf_avx2
#define NAME "avx2"
#define COUNT_LIMIT 12
#define FEW 8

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

INLINE uint32_t greater_f64(const double *scores, const double *cuts)
{
    uint32_t bits = 0;
    for (int i = 0; i < 32; i += 4) {
        __m256d cut = _mm256_loadu_pd(cuts + i);
        bits |= signs64(_mm256_cmp_pd(_mm256_loadu_pd(scores + i), cut, _CMP_GT_OQ)) << i;
    }
    return bits;
}

/* One subtraction answers both questions: pivot - score is negative above the pivot and zero at
 * it. That fails for an infinite pivot, and relies on unknown cells holding +NaN. */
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
    if (__builtin_expect(fabsf(pivot) < INFINITY, 1)) {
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

#define HAS_KEYS
#define GROUP 4

/* Converting gives the lowest integer for NaN and for overflow, so only the top needs a limit. */
INLINE __m256i scale8_f32(const float *scores, float centre, float scale)
{
    __m256 gap = _mm256_sub_ps(_mm256_loadu_ps(scores), _mm256_set1_ps(centre));
    __m256 key = _mm256_mul_ps(gap, _mm256_set1_ps(scale));
    return _mm256_cvttps_epi32(_mm256_min_ps(_mm256_set1_ps(32767), key));
}

INLINE __m256i scale8_f64(const double *scores, double centre, double scale)
{
    __m128i halves[2];
    for (int i = 0; i < 2; i++) {
        __m256d gap = _mm256_sub_pd(_mm256_loadu_pd(scores + 4 * i), _mm256_set1_pd(centre));
        __m256d key = _mm256_mul_pd(gap, _mm256_set1_pd(scale));
        halves[i] = _mm256_cvttpd_epi32(_mm256_min_pd(_mm256_set1_pd(32767), key));
    }
    return _mm256_setr_m128i(halves[0], halves[1]);
}

#define DEFINE_QUANTISE(suffix, real)                                                              \
    INLINE void quantise16_##suffix(const real *scores, real centre, real scale, int16_t *keys)    \
    {                                                                                              \
        __m256i both = _mm256_packs_epi32(scale8_##suffix(scores, centre, scale),                  \
                                          scale8_##suffix(scores + 8, centre, scale));             \
        store(keys, _mm256_permute4x64_epi64(both, 0xD8));                                         \
    }                                                                                              \
    INLINE void quantise_##suffix(const real *scores, int64_t n, real centre, real scale,          \
                                  int16_t *keys)                                                   \
    {                                                                                              \
        real few[16] = {0};                                                                        \
        for (int64_t i = 0; i + 16 < n; i += 16)                                                   \
            quantise16_##suffix(scores + i, centre, scale, keys + i);                              \
        if (n < 16)                                                                                \
            memcpy(few, scores, (size_t)n * sizeof *few);                                          \
        quantise16_##suffix(n < 16 ? few : scores + n - 16, centre, scale,                         \
                            n < 16 ? keys : keys + n - 16);                                        \
    }
DEFINE_QUANTISE(f32, float)
DEFINE_QUANTISE(f64, double)

/* pivot - key for 32 keys, saturated to bytes, which keeps its sign and whether it is zero. */
INLINE __m256i key_gaps(const int16_t *keys, __m256i pivot)
{
    return _mm256_packs_epi16(_mm256_subs_epi16(pivot, load(keys)),
                              _mm256_subs_epi16(pivot, load(keys + 16)));
}

INLINE uint32_t compare_keys(const int16_t *keys, int64_t n, int16_t pivot)
{
    const __m256i p = _mm256_set1_epi16(pivot), zero = _mm256_setzero_si256();
    __m256i equal = zero;
    int64_t above = 0;
#pragma GCC unroll 4
    for (int64_t i = 0; i < n; i += 32) {
        __m256i bytes = key_gaps(keys + i, p);
        above += popcount(signs8(bytes));
        equal = _mm256_sub_epi8(equal, _mm256_cmpeq_epi8(bytes, zero));
    }
    __m256i sums = _mm256_sad_epu8(equal, zero);
    __m128i two = _mm_add_epi64(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
    two = _mm_add_epi64(two, _mm_unpackhi_epi64(two, two));
    return (uint32_t)above + ((uint32_t)_mm_cvtsi128_si32(two) << 16);
}

/* Two rows' tallies as pairs of 32-bit counts (below, equal), a row to each half. */
INLINE __m256i sum_tallies(__m256i a, __m256i b)
{
    const __m256i zero = _mm256_setzero_si256();
    __m256i both =
        _mm256_add_epi8(_mm256_blend_epi32(a, b, 0xF0), _mm256_permute2x128_si256(a, b, 0x21));
    __m256i below = _mm256_and_si256(both, _mm256_set1_epi8(15));
    __m256i equal = _mm256_sad_epu8(_mm256_xor_si256(both, below), zero);
    return _mm256_or_si256(_mm256_sad_epu8(below, zero), _mm256_slli_epi64(equal, 28));
}

/* Each byte tallies 1 for a key below the pivot and 16 for an equal one, by a shuffle that gives 0
 * for a negative gap. It sees only a gap's low four bits, so it takes a few more for equal. */
INLINE int compare_group(const int16_t *const rows[GROUP], const int16_t pivots[GROUP], int64_t n,
                         int32_t *above, int32_t *tied)
{
    const __m256i worth = _mm256_setr_epi64x(0x0101010101010110, 0x0101010101010101,
                                             0x0101010101010110, 0x0101010101010101);
    const __m256i places = _mm256_setr_epi64x(0x0706050403020100, 0x1716151413121110,
                                              0x0F0E0D0C0B0A0908, 0x1F1E1D1C1B1A1918);
    const __m256i outside = _mm256_cmpgt_epi8(places, _mm256_set1_epi8((char)((n & 31) - 1)));
    __m256i tallies[4];
#pragma GCC unroll 4
    for (int cell = 0; cell < 4; cell++) {
        const int16_t *keys = rows[cell];
        __m256i p = _mm256_set1_epi16(pivots[cell]);
        __m256i last = _mm256_or_si256(key_gaps(keys + (n & ~31), p), outside);
        tallies[cell] = _mm256_shuffle_epi8(worth, last);
#pragma GCC unroll 3
        for (int64_t i = 0; i < (n & ~31); i += 32)
            tallies[cell] =
                _mm256_add_epi8(tallies[cell], _mm256_shuffle_epi8(worth, key_gaps(keys + i, p)));
    }
    __m256i a = sum_tallies(tallies[0], tallies[1]), b = sum_tallies(tallies[2], tallies[3]);
    __m256i sums = _mm256_add_epi32(_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));
    sums = _mm256_permutevar8x32_epi32(sums, _mm256_setr_epi32(0, 4, 2, 6, 1, 5, 3, 7));
    __m128i equal = _mm256_extracti128_si256(sums, 1);
    __m128i rest = _mm_add_epi32(_mm256_castsi256_si128(sums), equal);
    _mm_storeu_si128((void *)above, _mm_sub_epi32(_mm_set1_epi32((int)n), rest));
    _mm_storeu_si128((void *)tied, equal);
    return _mm_movemask_ps(_mm_castsi128_ps(_mm_cmpgt_epi32(equal, _mm_set1_epi32(1))));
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

#define HAS_ORDER_FOUR

/* Each lane meets the one whose number differs in the bits `apart`, and the later one keeps the
 * larger key. The steps of four rows take turns, which hides how long each takes. */
INLINE void exchange(__m256i keys[4], int apart)
{
    FOUR(row) {
        __m256i own = keys[row], met = apart == 7 ? _mm256_permute2x128_si256(own, own, 1) : own;
        met = apart == 1   ? _mm256_shuffle_epi32(met, 0xB1)
              : apart == 2 ? _mm256_shuffle_epi32(met, 0x4E)
                           : _mm256_shuffle_epi32(met, 0x1B);
        __m256i low = _mm256_min_epi32(own, met), high = _mm256_max_epi32(own, met);
        keys[row] = apart & 4   ? _mm256_blend_epi32(low, high, 0xF0)
                    : apart & 2 ? _mm256_blend_epi32(low, high, 0xCC)
                                : _mm256_blend_epi32(low, high, 0xAA);
    }
}

/* A bitonic network on keys made of the count and the cell's place. */
INLINE void order_four(const int64_t starts[5], const int32_t *above_in, const int32_t *tied_in,
                       int32_t *above, int32_t *tied, int32_t *source)
{
    __m256i keys[4];
    FOUR(row) {
        __m256i last = _mm256_set1_epi32((int32_t)(starts[row + 1] - starts[row] - 1));
        __m256i unused = _mm256_srli_epi32(_mm256_cmpgt_epi32(lanes(), last), 1);
        __m256i counts = _mm256_slli_epi32(load(above_in + starts[row]), 3);
        keys[row] = _mm256_max_epi32(_mm256_or_si256(counts, lanes()), unused);
    }
    exchange(keys, 1);
    exchange(keys, 3), exchange(keys, 1);
    exchange(keys, 7), exchange(keys, 2), exchange(keys, 1);
    FOUR(row) {
        int64_t at = starts[row];
        store(above + at, _mm256_srli_epi32(keys[row], 3));
        store(tied + at, _mm256_permutevar8x32_epi32(load(tied_in + at), keys[row]));
        store(source + at, _mm256_and_si256(keys[row], _mm256_set1_epi32(7)));
    }
}

/* Any number of cells, each placed by counting the keys below its own. */
INLINE void order_many(const int32_t *above_in, const int32_t *tied_in, int32_t n, int32_t *above,
                       int32_t *tied, int32_t *source)
{
    for (int32_t first = 0; first < n; first += 16) {
        __m256i own[2], places[2] = {0};
        int32_t place[16];
        for (int half = 0; half < 2; half++)
            own[half] = _mm256_add_epi32(_mm256_slli_epi32(load(above_in + first + 8 * half), 9),
                                         _mm256_add_epi32(lanes(), _mm256_set1_epi32(first + 8 * half)));
        for (int32_t j = 0; j < n; j++) {
            __m256i other = _mm256_set1_epi32(above_in[j] << 9 | j);
            for (int half = 0; half < 2; half++)
                places[half] = _mm256_sub_epi32(places[half], _mm256_cmpgt_epi32(own[half], other));
        }
        store(place, places[0]);
        store(place + 8, places[1]);
        for (int32_t i = first; i < least(n, first + 16); i++) {
            above[place[i - first]] = above_in[i];
            tied[place[i - first]] = tied_in[i];
            source[place[i - first]] = i;
        }
    }
}

#define HAS_SUM_ROW

/* Eight cells at a time, masked: where each row ends could not be guessed. */
INLINE void sum_row(const int32_t *above, const int32_t *tied, int32_t n, double *total,
                    double *quotients)
{
    const __m256i one = _mm256_set1_epi32(1);
    const __m256d unit = _mm256_set1_pd(1);
    __m256i places = lanes(), odd = _mm256_setzero_si256();
    __m256d sums = _mm256_setzero_pd(), shares = sums, numbers = _mm256_setr_pd(1, 2, 3, 4);
    int32_t done = 0;
    do {
        __m256i keep = _mm256_cmpgt_epi32(_mm256_set1_epi32(n), places);
        __m256i counts = _mm256_and_si256(load(above + done), keep);
        odd = _mm256_or_si256(odd, _mm256_and_si256(_mm256_xor_si256(load(tied + done), one), keep));
        for (int half = 0; half < 2; half++) {
            __m256d count = _mm256_cvtepi32_pd(half ? _mm256_extracti128_si256(counts, 1)
                                                    : _mm256_castsi256_si128(counts));
            __m256d kept = _mm256_cmp_pd(numbers, _mm256_set1_pd(n), _CMP_LE_OQ);
            __m256d share = _mm256_div_pd(_mm256_and_pd(numbers, kept), _mm256_add_pd(count, unit));
            shares = _mm256_add_pd(shares, share);
            sums = _mm256_add_pd(sums, count);
            numbers = _mm256_add_pd(numbers, _mm256_set1_pd(4));
        }
        places = _mm256_add_epi32(places, _mm256_set1_epi32(8));
    } while ((done += 8) < n);
    __m256d pairs = _mm256_hadd_pd(sums, shares);
    __m128d both = _mm_add_pd(_mm256_castpd256_pd128(pairs), _mm256_extractf128_pd(pairs, 1));
    *total = _mm256_testz_si256(odd, odd) ? _mm_cvtsd_f64(both) : -1;
    _mm_storeh_pd(quotients, both);
}

#include "table.h"
