/* The operations that avx2.c and avx512.c share. */
#include "common.h"

#include <immintrin.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 4")
#define FOUR(i) UNROLL for (int i = 0; i < 4; i++)
#define LEADING 8

INLINE __m256i load(const void *p) { return _mm256_loadu_si256(p); }
INLINE __m128i load16(intptr_t address) { return _mm_loadu_si128((const void *)address); }
INLINE void store(void *p, __m256i v) { _mm256_storeu_si256(p, v); }
INLINE uint32_t signs8(__m256i v) { return (uint32_t)_mm256_movemask_epi8(v); }
INLINE uint32_t signs32(__m256 v) { return (uint32_t)_mm256_movemask_ps(v); }
INLINE uint32_t signs64(__m256d v) { return (uint32_t)_mm256_movemask_pd(v); }
INLINE __m256i as_ints(__m256 v) { return _mm256_castps_si256(v); }
INLINE __m256i lanes(void) { return _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7); }

INLINE void prefetch(uintptr_t address) { _mm_prefetch((const char *)address, _MM_HINT_T0); }
INLINE int64_t popcount(uint64_t word) { return (int64_t)_mm_popcnt_u64(word); }
INLINE int64_t lowest_bit(uint64_t word) { return (int64_t)_tzcnt_u64(word); }
INLINE uint32_t power_of_two(int32_t exponent) { return 1u << exponent; }

/* Whether pivot - score tells which is higher. An infinity less itself is NaN, and a process may
 * have asked for tiny differences to be flushed to zero. */
INLINE int can_subtract(float pivot)
{
    return fabsf(pivot) >= 0x1p-100f && fabsf(pivot) < INFINITY;
}

INLINE void spread_bits(uint64_t sums[4], uint64_t word)
{
    __m256i shifted =
        _mm256_srlv_epi64(_mm256_set1_epi64x((int64_t)word), _mm256_setr_epi64x(0, 1, 2, 3));
    store(sums, _mm256_add_epi64(load(sums), _mm256_and_si256(shifted, _mm256_set1_epi8(0x11))));
}

INLINE void add4(double sums[4], __m256d terms)
{
    _mm256_storeu_pd(sums, _mm256_add_pd(_mm256_loadu_pd(sums), terms));
}

INLINE void add_scaled(double sums[4], const double values[4], double factor)
{
    add4(sums, _mm256_mul_pd(_mm256_loadu_pd(values), _mm256_set1_pd(factor)));
}

INLINE void add_defined(double sums[4][4], const double values[4], const double weights[4])
{
    __m256d v = _mm256_loadu_pd(values), w = _mm256_loadu_pd(weights);
    __m256d undefined = _mm256_cmp_pd(v, v, _CMP_UNORD_Q);
    add4(sums[0], _mm256_andnot_pd(undefined, _mm256_mul_pd(v, w)));
    add4(sums[1], _mm256_andnot_pd(undefined, w));
    add4(sums[2], _mm256_and_pd(undefined, w));
    add4(sums[3], _mm256_and_pd(undefined, _mm256_set1_pd(1)));
}

INLINE uint32_t leading_bin_f32(const float *items, float score)
{
    __m256 v = _mm256_loadu_ps(items), x = _mm256_set1_ps(score);
    __m256 reached = _mm256_cmp_ps(v, x, _CMP_LE_OQ), passed = _mm256_cmp_ps(v, x, _CMP_LT_OQ);
    /* Each level gets four bits of the mask, two from each comparison. */
    return _tzcnt_u32(~signs8(_mm256_blend_epi16(as_ints(reached), as_ints(passed), 0xAA))) / 2;
}

INLINE uint32_t leading_bin_f64(const double *items, double score)
{
    uint32_t bits = 0;
    for (int i = 0; i < 8; i += 4) {
        __m256d v = _mm256_loadu_pd(items + i), x = _mm256_set1_pd(score);
        __m256 reached = _mm256_castpd_ps(_mm256_cmp_pd(v, x, _CMP_LE_OQ));
        __m256 passed = _mm256_castpd_ps(_mm256_cmp_pd(v, x, _CMP_LT_OQ));
        bits |= signs32(_mm256_blend_ps(reached, passed, 0xAA)) << 2 * i;
    }
    return _tzcnt_u32(~bits);
}

#define HAS_READ_BITMAP

/* One load serves two neighbours, since loads are what a gather runs short of. */
INLINE uint32_t place_at(const uint32_t *places, int i)
{
    uint64_t pair;
    memcpy(&pair, places + (i & ~1), sizeof pair);
    return (uint32_t)(pair >> 32 * (i & 1));
}

/* The gather instructions are no faster than this, and on some processors far slower. */
INLINE __m256i gather32(const uint32_t *table, const uint32_t at[8])
{
    __m256i v[8];
    EACH(i, 8) v[i] = _mm256_set1_epi32((int)table[place_at(at, i)]);
    EACH(i, 4) v[i] = _mm256_blend_epi32(v[2 * i], v[2 * i + 1], 0xAA);
    EACH(i, 2) v[i] = _mm256_blend_epi32(v[2 * i], v[2 * i + 1], 0xCC);
    return _mm256_blend_epi32(v[0], v[1], 0xF0);
}

/* Items 0, 1, 4 and 5. */
INLINE __m256 gather64(const char *table, const uint32_t at[6])
{
    __m256i v[4];
    EACH(i, 4) {
        int64_t item;
        memcpy(&item, table + sizeof item * place_at(at, i + (i & 2)), sizeof item);
        v[i] = _mm256_set1_epi64x(item);
    }
    EACH(i, 2) v[i] = _mm256_blend_epi32(v[2 * i], v[2 * i + 1], 0xCC);
    return _mm256_castsi256_ps(_mm256_blend_epi32(v[0], v[1], 0xF0));
}

INLINE __m256i popcounts(__m256i v)
{
    const __m256i table = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const __m256i nibble = _mm256_set1_epi8(15);
    __m256i low = _mm256_shuffle_epi8(table, _mm256_and_si256(v, nibble));
    __m256i high = _mm256_shuffle_epi8(table, _mm256_and_si256(_mm256_srli_epi32(v, 4), nibble));
    __m256i pairs = _mm256_maddubs_epi16(_mm256_add_epi8(low, high), _mm256_set1_epi8(1));
    return _mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
}

INLINE void read_bitmap(const uint32_t *entries, const void *words, int64_t n, uint32_t *segments,
                        uint32_t *fractions, uint64_t *unsettled, uintptr_t upcoming)
{
    const __m256i low = _mm256_set1_epi32(31);
    for (int64_t i = 0; i < n; i += 8) {
        prefetch(upcoming + 4 * (uintptr_t)i);
        __m256i entry = gather32(entries, segments + i);
        __m256i within = _mm256_srlv_epi32(load(fractions + i), _mm256_and_si256(entry, low));
        __m256i bit = _mm256_add_epi32(_mm256_andnot_si256(low, entry), within);
        store(segments + i, _mm256_srli_epi32(bit, 5));
        store(fractions + i, _mm256_andnot_si256(bit, low));
    }
    for (int64_t i = 0; i < n; i += 8) {
        __m256 a = gather64(words, segments + i), b = gather64(words, segments + i + 2);
        __m256i bitmap = as_ints(_mm256_shuffle_ps(a, b, 0x88));
        __m256i upto = _mm256_sllv_epi32(bitmap, load(fractions + i));
        __m256i first = as_ints(_mm256_shuffle_ps(a, b, 0xDD));
        store(fractions + i, _mm256_add_epi32(first, popcounts(upto)));
        ((uint8_t *)unsettled)[i / 8] = (uint8_t)signs32(_mm256_castsi256_ps(upto));
    }
}

#define HAS_SUM_EIGHTS

INLINE int32_t sum_eights(const uint8_t *bytes, int64_t n, int32_t *before)
{
    __m256i zero = _mm256_setzero_si256(), total = zero;
    for (int64_t i = 0; i < n; i += 8) {
        __m256i low = _mm256_sad_epu8(load(bytes + 8 * i), zero);
        __m256i high = _mm256_sad_epu8(load(bytes + 8 * i + 32), zero);
        __m256i own = _mm256_permute4x64_epi64(_mm256_packs_epi32(low, high), 0xD8);
        own = _mm256_srli_epi32(own, 3);
        __m256i upto = _mm256_add_epi32(own, _mm256_slli_si256(own, 4));
        upto = _mm256_add_epi32(upto, _mm256_slli_si256(upto, 8));
        __m256i halves = _mm256_shuffle_epi32(upto, 0xFF);
        __m256i swapped = _mm256_permute2x128_si256(halves, halves, 1);
        upto = _mm256_add_epi32(upto, _mm256_blend_epi32(zero, swapped, 0xF0));
        store(before + i, _mm256_add_epi32(total, _mm256_sub_epi32(upto, own)));
        total = _mm256_add_epi32(total, _mm256_add_epi32(halves, swapped));
    }
    return _mm_cvtsi128_si32(_mm256_castsi256_si128(total));
}

INLINE void flip8(const intptr_t *lines, int64_t offset, char *out, int64_t stride)
{
    __m128i pairs[4], quads[4];
    for (int j = 0; j < 4; j++)
        pairs[j] = _mm_unpacklo_epi8(_mm_loadu_si64((const void *)(lines[2 * j] + offset)),
                                     _mm_loadu_si64((const void *)(lines[2 * j + 1] + offset)));
    for (int j = 0; j < 2; j++) {
        quads[j] = _mm_unpacklo_epi16(pairs[2 * j], pairs[2 * j + 1]);
        quads[j + 2] = _mm_unpackhi_epi16(pairs[2 * j], pairs[2 * j + 1]);
    }
    for (int i = 0; i < 4; i++) {
        __m128i two = i % 2 ? _mm_unpackhi_epi32(quads[i - 1], quads[i])
                            : _mm_unpacklo_epi32(quads[i], quads[i + 1]);
        _mm_storeu_si64(out + 2 * i * stride, two);
        _mm_storeu_si64(out + (2 * i + 1) * stride, _mm_unpackhi_epi64(two, two));
    }
}

/* Transposes 4 adjacent items of 8 lines. */
INLINE void flip_quads(const intptr_t *lines, int64_t offset, __m256i out[4])
{
    __m256i v[4];
    EACH(j, 4) v[j] = _mm256_inserti128_si256(_mm256_castsi128_si256(load16(lines[j] + offset)),
                                              load16(lines[j + 4] + offset), 1);
    __m256i low01 = _mm256_unpacklo_epi32(v[0], v[1]), low23 = _mm256_unpacklo_epi32(v[2], v[3]);
    __m256i top01 = _mm256_unpackhi_epi32(v[0], v[1]), top23 = _mm256_unpackhi_epi32(v[2], v[3]);
    out[0] = _mm256_unpacklo_epi64(low01, low23);
    out[1] = _mm256_unpackhi_epi64(low01, low23);
    out[2] = _mm256_unpacklo_epi64(top01, top23);
    out[3] = _mm256_unpackhi_epi64(top01, top23);
}

INLINE void flip32(const intptr_t *lines, int64_t offset, char *out, int64_t stride)
{
    EACH(half, 2) {
        __m256i v[4];
        flip_quads(lines, offset + 16 * half, v);
        EACH(j, 4) store(out + (4 * half + j) * stride, v[j]);
    }
}

#define HAS_STREAM_COLUMNS

/* Does what `transpose_columns` does, but writes whole cache lines without reading them first.
 * Ordinary stores would wait behind those, so everything stays in registers. */
INLINE void stream_columns(const float *scores, int64_t width, const uint32_t bits[16], int shift,
                           int64_t n, char *out, int64_t stride)
{
    intptr_t rows[8];
    EACH(i, 8) rows[i] = (intptr_t)(scores + i * width);
    for (int first = 0; first < n; first += 4) {
        __m256i v[2][4], signs[2];
        EACH(half, 2) {
            flip_quads(rows, 4 * (first + 8 * half * width), v[half]);
            signs[half] = _mm256_sllv_epi32(load(bits + 8 * half),
                                            _mm256_set1_epi32(28 - shift - first));
        }
        EACH(j, 4) if (first + j < n) EACH(half, 2) {
            __m256i hidden = _mm256_srai_epi32(_mm256_slli_epi32(signs[half], 3 - j), 31);
            _mm256_stream_si256((__m256i *)(out + (first + j) * stride) + half,
                                _mm256_or_si256(v[half][j], hidden));
        }
    }
}

INLINE void finish_streams(void) { _mm_sfence(); }

INLINE void flip(const intptr_t *lines, int64_t offset, int itemsize, char *out, int64_t stride)
{
    if (itemsize == 1)
        flip8(lines, offset, out, stride);
    else if (itemsize == 4)
        flip32(lines, offset, out, stride);
    else
        flip_plainly(lines, offset, itemsize, out, stride);
}

INLINE void widen8(const uint16_t *halves, float *out)
{
    _mm256_storeu_ps(out, _mm256_cvtph_ps(_mm_loadu_si128((const void *)halves)));
}
