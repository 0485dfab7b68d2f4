/* Included before avx512.c, lets a processor with AVX2 alone run it. SIMDe has most instructions.
 * The rest are written here from Intel's descriptions, a lane at a time. */
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#include <math.h>
#include <string.h>

/* Sets out[lane] to `statement`, which reads the two operands as arrays a and b. */
#define LANES(in_type, out_type, n, first, second, statement, result)                              \
    ({                                                                                             \
        __auto_type first_ = first;                                                                \
        __auto_type second_ = second;                                                              \
        in_type a[64 / sizeof(in_type)], b[64 / sizeof(in_type)];                                  \
        out_type out[64] = {0};                                                                    \
        memcpy(a, &first_, sizeof first_), memcpy(b, &second_, sizeof second_);                    \
        for (int lane = 0; lane < (n); lane++)                                                     \
            out[lane] = (statement);                                                               \
        result;                                                                                    \
    })
#define AS(vector) ({ vector v_; memcpy(&v_, out, sizeof v_); v_; })
#define BITS ({ uint64_t m_ = 0; for (int k_ = 0; k_ < 64; k_++) m_ |= out[k_] << k_; m_; })
#define MAP(from, to, vector, x, y, value)                                                         \
    LANES(from, to, (int)(sizeof(vector) / sizeof(to)), x, y, value, AS(vector))
#define TEST(type, x, y, holds) LANES(type, uint64_t, (int)(64 / sizeof(type)), x, y, holds, BITS)
#define KEPT(mask) ((uint64_t)(mask) >> lane & 1)

/* What a mask leaves out is not touched, as on the real processor. */
static inline void move_kept(void *to, const void *from, uint64_t mask, int size)
{
    for (int lane = 0; lane < 64 / size; lane++)
        if (KEPT(mask))
            memcpy((char *)to + lane * size, (const char *)from + lane * size, (size_t)size);
}
#define LOAD(vector, size, mask, p) ({ vector v_ = {0}; move_kept(&v_, p, mask, size); v_; })
#define STORE(size, p, mask, v) ({ __m512i v_ = v; move_kept(p, &v_, mask, size); })

#define _mm512_maskz_loadu_epi8(mask, p) LOAD(__m512i, 1, mask, p)
#define _mm512_maskz_loadu_epi16(mask, p) LOAD(__m512i, 2, mask, p)
#define _mm512_maskz_loadu_epi32(mask, p) LOAD(__m512i, 4, mask, p)
#define _mm512_maskz_loadu_epi64(mask, p) LOAD(__m512i, 8, mask, p)
#define _mm512_maskz_loadu_ps(mask, p) LOAD(__m512, 4, mask, p)
#define _mm512_maskz_loadu_pd(mask, p) LOAD(__m512d, 8, mask, p)
#define _mm512_mask_storeu_epi16(p, mask, v) STORE(2, p, mask, v)
#define _mm512_mask_storeu_epi32(p, mask, v) STORE(4, p, mask, v)

#define _mm512_cmpeq_epi16_mask(x, y) TEST(int16_t, x, y, a[lane] == b[lane])
#define _mm512_cmpgt_epi16_mask(x, y) TEST(int16_t, x, y, a[lane] > b[lane])
#define _mm512_cmpneq_epi64_mask(x, y) TEST(int64_t, x, y, a[lane] != b[lane])
#define _mm512_testn_epi8_mask(x, y) TEST(int8_t, x, y, !(a[lane] & b[lane]))
#define _mm512_mask_cmp_ps_mask(mask, x, y, how) ((mask) & _mm512_cmp_ps_mask(x, y, how))
#define _mm512_mask_cmp_pd_mask(mask, x, y, how) ((mask) & _mm512_cmp_pd_mask(x, y, how))
#undef _mm256_mask_cmpneq_epi32_mask /* SIMDe's leaves out an argument */
#define _mm256_mask_cmpneq_epi32_mask(mask, x, y)                                                  \
    ((mask) & LANES(int32_t, uint64_t, 8, x, y, a[lane] != b[lane], BITS))
#define _mm512_fpclass_ps_mask(x, kinds) TEST(float, x, x, kinds == 0x18 && isinf(a[lane]))
#define _mm512_fpclass_pd_mask(x, kinds) TEST(double, x, x, kinds == 0x18 && isinf(a[lane]))

#define TRUNCATED (fabs(a[lane]) < 0x1p31 ? (int32_t)a[lane] : INT32_MIN)
#define _mm512_cvttps_epi32(x) MAP(float, int32_t, __m512i, x, 0, TRUNCATED)
#define _mm512_cvttpd_epi32(x) MAP(double, int32_t, __m256i, x, 0, TRUNCATED)
#define _mm512_cvtepu8_epi64(x) MAP(uint8_t, int64_t, __m512i, x, 0, a[lane])
#define _mm512_maskz_cvtepi32_pd(mask, x)                                                          \
    MAP(int32_t, double, __m512d, x, 0, KEPT(mask) ? a[lane] : 0)

#define MIX(type, vector, x, y, value) MAP(type, type, vector, x, y, value)
#define SHIFTED(n) a[lane] << n | b[lane] >> (8 * sizeof *a - n)
#define QUARTER(how) (lane < 4 ? a : b)[2 * (how >> (lane & 6) & 3) + lane % 2]
#define _mm512_shldi_epi32(x, y, n) MIX(uint32_t, __m512i, x, y, SHIFTED(n))
#define _mm512_shldi_epi64(x, y, n) MIX(uint64_t, __m512i, x, y, SHIFTED(n))
#define _mm512_shuffle_i64x2(x, y, how) MIX(int64_t, __m512i, x, y, QUARTER(how))
#define _mm512_shuffle_f64x2(x, y, how) MIX(double, __m512d, x, y, QUARTER(how))
#define _mm512_shuffle_epi32(x, how)                                                               \
    MIX(int32_t, __m512i, x, 0, a[(lane & 12) + (how >> 2 * (lane & 3) & 3)])
#define _mm512_alignr_epi64(x, y, n)                                                               \
    MIX(int64_t, __m512i, x, y, (lane + n < 8 ? b : a)[(lane + n) % 8])
#define _mm512_mask_compress_epi8(rest, mask, x)                                                   \
    MIX(int8_t, __m512i, x, rest,                                                                  \
        lane < _mm_popcnt_u64(mask) ? a[_tzcnt_u64(_pdep_u64(1ull << lane, mask))] : b[lane])
