/* The operations of keys.h, for AVX2. */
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

/* Two rows' byte counts as pairs of 32-bit counts (below, equal), a row to each half. */
INLINE __m256i sum_bytes(__m256i a, __m256i b)
{
    const __m256i zero = _mm256_setzero_si256();
    __m256i both =
        _mm256_add_epi8(_mm256_blend_epi32(a, b, 0xF0), _mm256_permute2x128_si256(a, b, 0x21));
    __m256i below = _mm256_and_si256(both, _mm256_set1_epi8(15));
    __m256i equal = _mm256_sad_epu8(_mm256_xor_si256(both, below), zero);
    return _mm256_or_si256(_mm256_sad_epu8(below, zero), _mm256_slli_epi64(equal, 28));
}

/* Each byte counts 1 for a key below the pivot and 16 for an equal one, by a shuffle that gives 0
 * for a negative gap. It sees only a gap's low four bits, so it takes a few more for equal. */
INLINE int compare_group(const int16_t *const rows[GROUP], const int16_t pivots[GROUP], int64_t n,
                         int32_t *above, int32_t *tied)
{
    const __m256i worth = _mm256_setr_epi64x(0x0101010101010110, 0x0101010101010101,
                                             0x0101010101010110, 0x0101010101010101);
    const __m256i places = _mm256_setr_epi64x(0x0706050403020100, 0x1716151413121110,
                                              0x0F0E0D0C0B0A0908, 0x1F1E1D1C1B1A1918);
    const __m256i outside = _mm256_cmpgt_epi8(places, _mm256_set1_epi8((char)((n & 31) - 1)));
    __m256i totals[4];
#pragma GCC unroll 4
    for (int cell = 0; cell < 4; cell++) {
        const int16_t *keys = rows[cell];
        __m256i p = _mm256_set1_epi16(pivots[cell]);
        __m256i last = _mm256_or_si256(key_gaps(keys + (n & ~31), p), outside);
        totals[cell] = _mm256_shuffle_epi8(worth, last);
#pragma GCC unroll 3
        for (int64_t i = 0; i < (n & ~31); i += 32)
            totals[cell] =
                _mm256_add_epi8(totals[cell], _mm256_shuffle_epi8(worth, key_gaps(keys + i, p)));
    }
    __m256i a = sum_bytes(totals[0], totals[1]), b = sum_bytes(totals[2], totals[3]);
    __m256i sums = _mm256_add_epi32(_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));
    sums = _mm256_permutevar8x32_epi32(sums, _mm256_setr_epi32(0, 4, 2, 6, 1, 5, 3, 7));
    __m128i equal = _mm256_extracti128_si256(sums, 1);
    __m128i rest = _mm_add_epi32(_mm256_castsi256_si128(sums), equal);
    _mm_storeu_si128((void *)above, _mm_sub_epi32(_mm_set1_epi32((int)n), rest));
    _mm_storeu_si128((void *)tied, equal);
    return _mm_movemask_ps(_mm_castsi128_ps(_mm_cmpgt_epi32(equal, _mm_set1_epi32(1))));
}
