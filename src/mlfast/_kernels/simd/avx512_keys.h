/* The operations of keys.h, for AVX-512. */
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
            uint32_t keep = i + 32 <= n ? ~0u : (uint32_t)lowest(n - i);                           \
            __m512i low = scale16_##suffix(scores + i, keep, centre, scale);                       \
            __m512i high = scale16_##suffix(scores + i + 16, keep >> 16, centre, scale);           \
            __m512i both = _mm512_permutexvar_epi64(back, _mm512_packs_epi32(low, high));          \
            _mm512_mask_storeu_epi16(keys + i, keep, both);                                        \
        }                                                                                          \
    }
DEFINE_QUANTISE(f32, float)
DEFINE_QUANTISE(f64, double)

/* pivot - key for 32 keys, or for 64 if `both`, saturated to bytes. The rest are 1. */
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

/* Tallies as in avx2_keys.h. */
INLINE int compare_group(const int16_t *const rows[GROUP], const int16_t pivots[GROUP], int64_t n,
                         int32_t *above, int32_t *tied)
{
    const __m512i zero = _mm512_setzero_si512();
    const __m512i worth =
        _mm512_broadcast_i32x4(_mm_set_epi64x(0x0101010101010101, 0x0101010101010110));
    const __m512i places =
        _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 4, 1, 5, 2, 6, 3, 7), lanes64());
    const __mmask64 inside = _mm512_cmplt_epi8_mask(places, _mm512_set1_epi8((char)(n & 63)));
    __m512i totals[8];
#pragma GCC unroll 8
    for (int cell = 0; cell < 8; cell++) {
        const __m512i p = _mm512_set1_epi16(pivots[cell]);
        __m512i last = key_gaps(rows[cell] + (n & 64), n & 32, p);
        totals[cell] = _mm512_maskz_shuffle_epi8(inside, worth, last);
        if (n & 64) {
            __m512i whole = _mm512_shuffle_epi8(worth, key_gaps(rows[cell], 1, p));
            totals[cell] = _mm512_add_epi8(totals[cell], whole);
        }
    }
    __m512i even = fold(fold(totals[0], totals[2]), fold(totals[4], totals[6]));
    __m512i odd = fold(fold(totals[1], totals[3]), fold(totals[5], totals[7]));
    /* A byte may now overflow, but that only adds to the equal keys, and so to the doubts. */
    __m512i all =
        _mm512_adds_epu8(_mm512_unpacklo_epi64(even, odd), _mm512_unpackhi_epi64(even, odd));
    __m512i below = _mm512_sad_epu8(_mm512_and_si512(all, _mm512_set1_epi8(15)), zero);
    __m512i both = _mm512_sad_epu8(all, zero);
    store(above, _mm512_cvtepi64_epi32(n - 1 - below));
    store(tied, _mm256_set1_epi32(1));
    return _mm512_cmpneq_epi64_mask(both, below + 16);
}
